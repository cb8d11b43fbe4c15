"""--format hosts lists a host only when the evidence points at it, and as it is now."""

import itertools
import tarfile
from pathlib import Path

import numpy as np
import pytest
from fleets import (
    LAYOUTS,
    all_pairs,
    drained,
    instant,
    pair_log,
    some_pairs,
    write_devices,
    write_topology,
)
from harness import SOURCE, exported, real_data, run
from launches import Key, Launch, answer, findings, refusal, save

OUTLIERS = ("--outliers", "host")
RULE = ("--expect", "busbw_gbs>=40 where bytes>=1G")


@pytest.fixture
def random():
    return np.random.default_rng(1)


def write(name, logs):
    Path(name).write_text("".join(logs))
    return name


def diagnose(*arguments, status=None):
    [fleet] = answer(*OUTLIERS, *arguments, status=status)["fleets"]
    return fleet


def week(random, number, factors, pairs=None):
    """`factors` has the bad hosts'; None is a crash."""
    logs = []
    for pair in pairs or some_pairs(random, 12):
        factor = next((factors[host] for host in pair if host in factors), 1)
        logs.append(pair_log(random, pair, factor, started=instant(7 * number)))
    return write(f"week{number}.log", logs)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("hosts", [1, 2, 6])
def test_what_all_hosts_share_is_their_layout(random, layout, hosts):
    chips = np.zeros((hosts, 4))
    assert diagnose(write_devices("a.csv", random, chips, 3, layout), status=0)["suspects"] == []
    chips[0, 2] = 0.2
    assert drained(*OUTLIERS, write_devices("a.csv", random, chips, 3, layout)) == ["n0"]


def test_more_launches_do_not_accuse_healthy_chips(random):
    chips = np.clip(random.normal(0, 0.033, (32, 4)), -0.09, 0.09)
    assert drained(*OUTLIERS, write_devices("a.csv", random, chips, 5)) == []


@pytest.mark.parametrize("placed", [True, False])
def test_a_further_hop_blames_nothing(random, placed):
    switches = [0] * 4 + [1] * 4 + [2]
    topology = ["--topology", write_topology("t.csv", switches)] * placed

    def survey(slow=None):
        return write(
            "a.log",
            (
                pair_log(random, (a, b), 1.25 if slow in (a, b) else 1, switches[a] != switches[b])
                for a, b in all_pairs(9) * 2
            ),
        )

    assert diagnose(*topology, survey(), status=0)["outcome"] == ("PASS" if placed else "UNCLEAR")
    assert drained(*OUTLIERS, *topology, survey(slow=3)) == ["n3"]
    if placed:
        assert "n8 or the uplink" in diagnose(*topology, survey(slow=8), status=1)["headline"]
        assert drained(*OUTLIERS, *topology, "a.log") == []


@pytest.mark.parametrize("question", [OUTLIERS, RULE, OUTLIERS + RULE])
def test_a_slow_uplink_drains_none_of_its_hosts(random, question):
    pairs = [(a, b) for a, b in some_pairs(random, 32) if b >= 6]
    write("a.log", (pair_log(random, pair, 2 if pair[0] < 6 else 1) for pair in pairs))
    topology = write_topology("t.csv", [host // 6 for host in range(32)])
    assert drained(*question, "--topology", topology, "a.log") == []
    assert drained(*question, "a.log") == []


def test_shorter_routes_do_not_hide_a_slow_uplink_that_most_pairs_cross(random):
    crossing = [(a, b) for a, b in all_pairs(8) if a < 3 <= b]
    inside = [pair for pair in all_pairs(8) if pair not in crossing]
    short = crossing[:10:2] + inside[:8:2]
    factors = {pair: 1.2 if pair in crossing else 1 for pair in all_pairs(8)}
    factors |= {pair: factors[pair] * random.uniform(0.9, 0.93) for pair in short}
    write("a.log", (pair_log(random, *each) for each in list(factors.items()) * 4))
    [suspect] = diagnose("a.log", status=1)["suspects"]
    assert (suspect["kind"], suspect["hosts"]) == ("group", ["n0", "n1", "n2"])


def test_a_missed_rule_stands_in_for_the_threshold(random):
    write("a.log", (pair_log(random, p, 1.17 if 2 in p else 1) for p in all_pairs(6)))
    lenient = (*OUTLIERS, "--threshold", "30")
    assert drained(*lenient, "a.log") == []
    assert drained(*lenient, *RULE, "a.log") == drained(*RULE, "a.log") == ["n2"]
    assert drained("--expect", "busbw_gbs>=30 where bytes>=1G", "a.log") == []


def test_a_rule_within_the_healthy_spread_lists_nobody(random):
    write("a.log", (pair_log(random, pair) for pair in all_pairs(8) * 3))
    rule = ("--expect", "busbw_gbs>=44.9 where bytes>=1G", "a.log")
    assert answer(*rule, status=1)["expectations"][0]["misses"]
    assert drained(*rule) == drained(*OUTLIERS, *rule) == []


@pytest.mark.parametrize("factor", [2, None])
def test_a_fault_that_follows_a_setting_is_the_settings(random, factor):
    logs = [
        pair_log(random, pair, factor if 2 in pair else 1, setting=f"NCCL_CROSS_NIC={2 in pair:d}")
        for pair in all_pairs(6)
    ]
    fleet = diagnose(write("a.log", logs), status=1)
    assert [suspect["kind"] for suspect in fleet["suspects"]] == ["setting"]
    assert "NCCL_CROSS_NIC=1" in findings(fleet, "suspect")
    assert drained(*OUTLIERS, "a.log") == []


@pytest.mark.parametrize(
    "text",
    [
        "srun: error: n{a}: task 0: Killed\nsrun: error: n{b}: task 1: Segmentation fault\n",
        "srun: error: n[{a},{b}]: tasks 0-1: Segmentation fault (core dumped)\n",
        "+ mpirun -H n{a}:1,n{b}:1 sendrecv_perf\nrank 0 on node n{a} exited on signal 9\n",
    ],
)
def test_a_crash_belongs_to_every_host_that_the_log_names(random, text):
    Path("logs").mkdir()
    for (a, b), launch in itertools.product(all_pairs(6), range(2)):
        log = text.format(a=a, b=b) if b == 5 else pair_log(random, (a, b))
        write(f"logs/{a}-{b}.{launch}.log", [log])
    assert drained(*OUTLIERS, "logs") == ["n5"]


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("mpirun -np 2 -host n{a},n{b}", []),
        ("srun -N2 -n2 -w n[{a},{b}]", []),
        ("srun -n 2 --nodelist=n{a},n{b}", []),
        ("srun -n 2", ["--from-path", "{host}_{host}.out"]),
    ],
)
def test_a_launcher_or_a_path_names_a_jobs_hosts(command, options):
    """The times are equal to the last digit, and yet no pair is a copy of another."""
    Path("logs").mkdir()
    for a, b in all_pairs(5):
        rows = (f"{2**p} {(1 + (a > 0)) * (6000 + p)}.25\n" for p in range(16, 24))
        head = "# OSU MPI Bandwidth Test v7.4\n# Size Bandwidth (MB/s)\n"
        write(f"logs/n{a}_n{b}.out", [f"+ {command.format(a=a, b=b)} osu_bw\n", head, *rows])
    assert drained(*OUTLIERS, *options, "logs") == ["n0"]
    assert sum(each["runs"] for each in diagnose(*options, "logs")["members"]) == 20


def test_a_shortened_list_of_ranks_names_no_host(random):
    whole = pair_log(random, (0, 1))
    write("a.log", (line for line in whole.splitlines(True) if "Rank 0" not in line))
    assert "n1" not in run("ddlb-compare", "--expect", "busbw_gbs>=99", "a.log", status=1).stdout
    assert len(exported("a.log")) == 8


def test_names_that_are_unsafe_to_act_on_are_refused():
    def fleet(bad, **about):
        times = {bad: 200.0, "a": 100.0, "b": 100.1, "c": 100.2}
        return [
            Launch({Key(bytes=2**30): [time + take]}, hosts=(host,), **about)
            for host, time in times.items()
            for take in (0, 0.5)
        ]

    hosts = (*OUTLIERS, "--format", "hosts")
    for name in ("ALL", "all", "n[1-6]", "a,b", "-x", "a b"):
        assert "scontrol" in refusal(*hosts, save("a.h5", fleet(name)))
    save("a.h5", fleet("allen", cluster="east") + fleet("d", cluster="west"))
    assert "--where cluster" in refusal(*hosts, "a.h5")
    assert drained(*OUTLIERS, "--where", "cluster=east", "a.h5") == ["allen"]


@pytest.mark.parametrize("fault", [2, None])
def test_the_newest_measurements_of_a_part_decide(random, fault):
    spells = {1: "XX......", 3: ".X...XX.", 5: "......XX", 8: ".......X"}
    weeks = [
        week(random, n, {host: fault for host, days in spells.items() if days[n] == "X"})
        for n in range(8)
    ]
    assert drained(*OUTLIERS, *weeks) == drained(*OUTLIERS, weeks[-1]) == ["n5", "n8"]
    assert diagnose(*weeks[:5], status=0)["outcome"] == "PASS"
    assert answer(*RULE, *weeks[:5], status=0)["outcome"] == "PASS"
    parts = {part["hosts"][0]: part for part in diagnose("--history", *weeks, status=1)["parts"]}
    states = {host: part["state"] for host, part in parts.items()}
    assert states == {"n1": "mended", "n3": "recurring", "n5": "still_faulty", "n8": "new"}
    assert parts["n5"]["faulty_on"] == ["2026-02-12", "2026-02-19"]
    assert len(parts["n5"]["measured_on"]) == 8
    run("ddlb-report", "-o", "a.pdf", *OUTLIERS, "--history", *weeks)
    assert "Hosts against time" in run("pdftotext", "a.pdf", "-").stdout


def test_a_retest_of_only_the_bad_pairs_does_not_clear_them(random):
    first = week(random, 0, {2: 2}, all_pairs(6))
    own = [pair for pair in all_pairs(6) if 2 in pair]
    assert drained(*OUTLIERS, first, week(random, 1, {2: 2}, own)) == ["n2"]
    assert diagnose(first, week(random, 1, {}, own[:2]), status=0)["suspects"] == []


def test_a_bad_link_stands_until_it_is_measured_again(random):
    logs = (pair_log(random, p, 2 if p == (0, 1) else 1, 0, instant(0)) for p in all_pairs(6) * 2)
    later = week(random, 1, {}, all_pairs(6)[1:])
    [suspect] = diagnose(write("a.log", logs), later, status=1)["suspects"]
    assert (suspect["kind"], suspect["hosts"]) == ("link", ["n0", "n1"])


def test_a_topology_may_quote_its_cells(random):
    write("a.log", (pair_log(random, p, 2 if p[0] < 3 <= p[1] else 1) for p in all_pairs(8)))
    write("t.csv", ['"Host","Switch"\n"n0,n[1-2]","rack 1, top"\n"n[3-7]",b\n'])
    assert diagnose("--topology", "t.csv", "a.log")["suspects"][0]["switch"] == "rack 1, top"


def test_no_healthy_real_set_drains_a_host():
    with tarfile.open(real_data("public/pairs/healthy.tar.gz")) as archive:
        archive.extractall("logs")
    logs = sorted(Path("logs").rglob("*.log"))
    run("ddlb-store", "merge", "-o", "all.h5", *logs)
    assert drained(*OUTLIERS, "--expect-from", SOURCE / "samples/contract.rules", "all.h5") == []
    hosts = [member["value"] for member in diagnose("all.h5")["members"]]
    for absent in itertools.combinations_with_replacement(hosts, 2):
        rest = [log for log in logs if not any(host in log.name for host in absent)]
        assert drained(*OUTLIERS, *rest) == [], absent


@pytest.mark.parametrize(
    ("listed", "nodes", "drain", "count"),
    [(1, 4, "1", 1), (2, 19, "1", 0), (2, 20, "1", 2), (2, 4, "all", 2), (1, 4, "", 0)],
)
def test_the_sample_drains_no_large_share_of_an_allocation(listed, nodes, drain, count):
    hosts = "".join(f"n{number}\\tis slow\\n" for number in range(listed))
    Path("bin").mkdir()
    programs = {"srun": "", "ddlb-report": "", "ddlb-compare": f"printf '{hosts}'"}
    for name, text in (programs | {"scontrol": 'echo "$2" >>drained'}).items():
        Path("bin", name).write_text(f"#!/bin/sh\n{text}\n")
        Path("bin", name).chmod(0o755)
    Path("drained").touch()
    job = ["SLURM_JOB_ID=7", f"SLURM_JOB_NUM_NODES={nodes}", f"DRAIN={drain}"]
    script = SOURCE / "samples/slurm/accept.sbatch"
    result = run("env", *job, f"PATH={Path('bin').resolve()}:/usr/bin:/bin", "bash", script, "r")
    assert len(Path("drained").read_text().split()) == count
    assert ("Nothing was drained" in result.stderr) == (drain == "1" and count == 0)


@pytest.mark.parametrize(
    "text",
    [
        'SwitchName = a Nodes = "n[0-1], n2"\nSwitchName=b Nodes=n[3-4],\\\n  n[5-7]\n',
        "SwitchName=a Level=0 LinkSpeed=1 Nodes=n[0-2]\nInclude more/b.conf\n",
        "BlockName=a BlockIndex=0 Nodes=n[0-2] BlockSize=3\nRingName=b Nodes=n[3-7]\n",
    ],
)
def test_a_topology_is_read_as_slurm_reads_and_prints_it(random, text):
    write("a.log", (pair_log(random, p, 2 if p[0] < 3 <= p[1] else 1) for p in all_pairs(8)))
    Path("more").mkdir()
    write("more/b.conf", ["SwitchName=b Nodes=n[3-7]\n"])
    fleet = diagnose("--topology", write("t.conf", [text]), "a.log")
    assert fleet["suspects"][0]["switch"] == "a" and "lacks" not in findings(fleet, "warning")
