"""--outliers and --expect: the faulty part, and only that one."""

import csv
import io
import itertools
import re
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import SOURCE, real_data, run
from launches import Key, Launch, Machine, answer, findings, refusal, save, sizes
from logs import NcclTest, write

KEYS = sizes(12) + sizes(12, primitive="all_gather")
LARGE = sizes(22)[10:] + sizes(22, primitive="all_gather")[10:]
HOSTS = [f"node{number}" for number in range(1, 11)]
ALONE = [(host,) for host in HOSTS]
RING = list(zip(HOSTS, HOSTS[1:] + HOSTS[:1], strict=True))


def all_pairs(count):
    return list(itertools.combinations(HOSTS[:count], 2))


def survey(teams, slow=(), crashing=(), factor=1.15, noise=0.01):
    machine = Machine(noise=noise, rounds=1)
    keys = KEYS if len(teams[0]) == 1 else LARGE  # between hosts, small messages blame nothing
    launches = [
        Launch({Key(): ["failed"]}, hosts=team)
        if {*team, team} & set(crashing)
        else machine.launch(keys, factor if {*team, team} & set(slow) else 1, hosts=team)
        for team in teams
    ]
    return diagnose(save("fleet.h5", launches))


def diagnose(*inputs, status=None):
    [fleet] = answer("--outliers", "host", *inputs, status=status)["fleets"]
    return fleet


def named(fleet):
    return sorted(" ".join([each["kind"], *each["hosts"]]) for each in fleet["suspects"])


def drained(*arguments):
    result = run("ddlb-compare", "--format", "hosts", *arguments, status=None)
    return [line.split("\t")[0] for line in result.stdout.splitlines()]


@pytest.mark.parametrize("teams", [ALONE, ALONE[:3], RING, *map(all_pairs, (4, 10))])
def test_one_bad_host_is_named_and_its_partners_are_not(teams):
    assert survey(teams)["outcome"] == "PASS"
    assert named(survey(teams, crashing=["node2"])) == ["host node2"]
    [suspect] = survey(teams, slow=["node2"])["suspects"]
    assert (suspect["hosts"], suspect["failed"]) == (["node2"], False)
    assert suspect["ratio"] == pytest.approx(1.15, abs=0.015)


def test_what_one_launch_accuses_is_never_drained():
    assert survey(ALONE, slow=["node2"])["outcome"] == "RERUN"
    assert drained("--outliers", "host", "fleet.h5") == []
    assert survey(ALONE * 2, slow=["node2"])["outcome"] == "FAIL"
    assert drained("--outliers", "host", "fleet.h5") == ["node2"]


def test_a_host_between_two_bad_ones_is_cleared():
    for fault in ("slow", "crashing"):
        assert named(survey(RING, **{fault: ["node2", "node4"]})) == ["host node2", "host node4"]


def test_slow_and_crashing_hosts_are_told_apart():
    suspects = survey(all_pairs(6), slow=["node1"], crashing=["node5"])["suspects"]
    assert [(s["hosts"], s["ratio"] is None) for s in suspects] == [
        (["node1"], False),
        (["node5"], True),
    ]


def test_hosts_that_never_ran_apart_are_not_told_apart():
    fleet = survey(RING[::2] * 2, slow=["node3"])
    assert named(fleet) == []
    assert "cannot tell apart host node3 and host node4" in findings(fleet, "pattern")
    assert [team["hosts"] for team in fleet["bad_teams"]] == [["node3", "node4"]]


@pytest.mark.parametrize("fault", ["slow", "crashing"])
def test_a_bad_link_blames_no_host(fault):
    fleet = survey(all_pairs(6), factor=1.5, **{fault: [("node2", "node5")]})
    assert named(fleet) == ["link node2 node5"]
    assert fleet["suspects"][0]["provisional"]


@pytest.mark.parametrize(
    "text",
    [
        "SwitchName=top Switches=s[1-2]\nswitchname=s1 Nodes=node[1-3]\n"
        "SwitchName=s2 Nodes=node[4-9]",
        "Racks\n\nHost;Switch\n" + "".join(f"node{i};s{1 + (i > 3)}\n" for i in range(1, 10)),
    ],
)
def test_a_slow_boundary_is_one_suspect_and_a_topology_names_it(text):
    crossings = list(itertools.product(HOSTS[:3], HOSTS[3:]))
    assert named(survey(all_pairs(10), slow=crossings)) == ["group node1 node2 node3"]
    Path("topology").write_text(text)
    fleet = diagnose("fleet.h5", "--topology", "topology")
    assert fleet["suspects"][0]["switch"] == "s1"
    assert "lacks node10" in findings(fleet, "warning")
    Path("topology").write_text("SwitchName=a Nodes=n1\nSwitchName=b Nodes=n[2-\n")
    assert "line 2" in refusal("--outliers", "host", "fleet.h5", "--topology", "topology")


def test_a_fault_that_slows_only_some_cases_is_found():
    def large_gathers(key):
        return 1.4 if key.primitive == "all_gather" and key.bytes >= 64 * 1024 else 1

    [suspect] = survey(ALONE, slow=["node7"], factor=large_gathers)["suspects"]
    assert suspect["ratio"] == pytest.approx(1.4, abs=0.02)
    assert "all_gather, 8 ranks, 64 KiB to 2 MiB" in suspect["text"]


def test_a_fast_host_is_no_suspect_and_unlike_hardware_is_judged_apart():
    assert named(survey(ALONE, slow=["node7"], factor=0.7)) == []
    machine = Machine()
    launches = [
        machine.launch(
            KEYS, [1, 2][i % 2] * (1.3 if i == 2 else 1), hosts=team, observed={"gpu": "HA"[i % 2]}
        )
        for i, team in enumerate(ALONE)
    ]
    assert named(diagnose(save("fleet.h5", launches))) == ["host node3"]


def test_a_slow_group_of_one_job_is_named():
    keys = sizes(6, ranks=2, params="groups=5")
    hosts = [host for host in HOSTS[:5] for _ in range(2)]
    launches = Machine().launches(
        2, keys, [1.3 if host == "node4" else 1 for host in hosts], hosts=hosts
    )
    assert named(diagnose(save("fleet.h5", launches), status=1)) == ["host node4"]


def test_a_case_that_runs_nowhere_counts_against_nobody():
    machine = Machine()
    launches = [machine.launch(KEYS, hosts=team) for team in ALONE]
    for launch in launches:
        launch.cases[KEYS[0]] = ["failed"]
    launches[4].cases[KEYS[5]][1] = "invalid"
    fleet = diagnose(save("fleet.h5", launches), status=1)
    assert named(fleet) == ["host node5"]
    assert "1 case failed in every run" in findings(fleet, "warning")


def junit_failures(*inputs):
    result = run("ddlb-compare", "--outliers", "host", "--format", "junit", *inputs, status=1)
    suites = ElementTree.fromstring(result.stdout)
    names = [test.get("name") for test in suites.findall(".//testcase[failure]")]
    assert suites.get("failures") == str(len(names))
    return names


def test_wrong_results_fail_even_if_all_pairs_have_them():
    machine = Machine()
    launches = [machine.launch(KEYS, hosts=team) for team in RING]
    launches[1].cases[KEYS[5]][1] = "invalid"
    assert junit_failures(save("fleet.h5", launches)) == ["the link between node2 and node3"]
    for launch in launches:
        launch.cases[KEYS[5]][1] = "invalid"
    answer("--outliers", "host", save("fleet.h5", launches), status=1)


@pytest.mark.parametrize(
    ("last_words", "blamed"),
    [(["node4: Test CUDA failure common.cu:1000 'unknown error'"], "node4"), ([], "crash.log")],
)
def test_a_run_that_dies_before_its_ranks_are_listed_fails(last_words, blamed):
    logs = [write(f"{team[0]}.log", NcclTest(hosts=team).lines()) for team in ALONE[:3]]
    crash = write("crash.log", NcclTest().opening()[:5] + last_words)
    assert junit_failures(*logs, crash) == [blamed]


def test_each_cluster_is_a_fleet_of_its_own():
    machine = Machine()
    launches = [
        machine.launch(KEYS, 2 if i < 3 else 1, hosts=team, cluster="old" if i < 3 else "new")
        for i, team in enumerate(ALONE)
    ]
    path = save("fleet.h5", launches)
    fleets = answer("--outliers", "host", path, status=0)["fleets"]
    assert [fleet["within"] for fleet in fleets] == ["cluster=new", "cluster=old"]
    assert len(named(diagnose(path, "--ignore", "cluster"))) == 3


def test_too_few_hosts_or_too_much_noise_is_unclear():
    assert survey(ALONE[:2])["outcome"] == "UNCLEAR"
    machine = Machine()
    launches = [machine.launch(KEYS, 1.06**i, hosts=team) for i, team in enumerate(ALONE)]
    assert diagnose(save("fleet.h5", launches))["outcome"] == "UNCLEAR"


def test_a_contract_catches_a_fleet_that_is_slow_throughout():
    survey(ALONE, slow=["node4"], factor=1.5)
    Path("rules").write_text("# µs\n\nTIME_US <= 2300 where primitive=all_gather and bytes>=1M\n")
    [rule] = answer("--expect-from", "rules", "fleet.h5", status=1)["expectations"]
    assert [(miss["hosts"], miss["bytes"]) for miss in rule["misses"]] == [(["node4"], 2 << 20)]
    assert drained("--expect-from", "rules", "fleet.h5") == []
    survey(ALONE * 2, slow=["node4"], factor=1.5)
    assert drained("--expect-from", "rules", "fleet.h5") == ["node4"]
    document = answer("--outliers", "host", "--expect", "busbw_gbs>=450", "fleet.h5", status=1)
    assert len(document["expectations"][0]["misses"]) == 10 * len(KEYS)
    answer("--expect", "time_us<=1e4", "fleet.h5", status=0)
    answer("--expect", "busbw_gbs>=450", "--fail-on", "none", "fleet.h5", status=0)


@pytest.mark.parametrize("teams", [ALONE, ALONE[:1], RING, all_pairs(6)])
def test_a_rule_that_most_of_the_fleet_misses_drains_nobody(teams):
    survey(teams, slow=teams[: len(teams) * 4 // 5 + 1], factor=1.5)
    answer("--expect", "time_us<=2300", "fleet.h5", status=1)
    assert drained("--expect", "time_us<=2300", "fleet.h5") == []


def test_a_rule_that_matches_nothing_fails_and_a_bad_one_names_its_line():
    survey(ALONE)
    for rule in (
        "tflops>=1",
        "time_us<=1e9 where bytes>1G",
        "time_us<=1e9 where primitive=broadcast",
    ):
        assert (
            "matches no result"
            in answer("--expect", rule, "fleet.h5", status=1)["expectations"][0]["headline"]
        )
    Path("rules").write_text("time_us<=5\nbusbw>=3\n")
    assert re.search("line 2.*busbw_gbs", refusal("--expect-from", "rules", "fleet.h5"))
    answer("--expect-from", SOURCE / "samples/contract.rules", "fleet.h5", status=1)


def test_the_measured_pairs():
    for name in ("healthy", "faulty"):
        with tarfile.open(real_data(f"public/pairs/{name}.tar.gz")) as archive:
            archive.extractall()
    for where in ([], *(["--where", f"ranks={ranks}"] for ranks in (2, 4, 8, 16))):
        assert diagnose("healthy", *where, status=0)["bad_teams"] == []
    fleet = diagnose("faulty", status=1)
    suspects = [name.replace("cnode2-", "") for name in named(fleet)]
    assert [name for name in suspects if name.startswith("host")] == ["host 003"]
    firm = [s["hosts"] for s in fleet["suspects"] if s["failed"] and s["launches"] == 3]
    assert [[int(host[-3:]) for host in hosts] for hosts in firm] == [
        [2, 8],
        [3, 8],
        [5, 16],
        [7, 16],
        [8, 9],
    ]
    assert sum((team["ratio"] or 0) > 2 for team in fleet["bad_teams"]) >= 36


def test_the_measured_fleet_has_no_outlier_until_a_node_is_slowed(tmp_path):
    logs = sorted(real_data("public/fleet").iterdir())
    assert "No outlier among 10" in run("ddlb-compare", "--outliers", "host", *logs).stdout

    def slow_down(row):
        cells = row[0].split()
        for time in (5, 9):
            cells[time] = f"{float(cells[time]) * 1.15:.2f}"
            for rate in (time + 1, time + 2):
                cells[rate] = f"{float(cells[rate]) / 1.15:.2f}"
        return "  " + "  ".join(cells)

    for log in logs:
        (tmp_path / "slow.log").write_text(re.sub(r"(?m)^ +\d+ .*$", slow_down, log.read_text()))
        others = [each for each in logs if each != log]
        [outlier] = diagnose("slow.log", *others, status=3)["suspects"]
        assert outlier["hosts"][0] in log.name
        assert outlier["ratio"] == pytest.approx(1.15, abs=0.01)


@pytest.mark.parametrize(
    "conditions",
    [
        "primitive=all_reduce, bytes>=1M",
        "bytes>=1M,primitive=all_reduce,broadcast",
        "impl=comm_only;backend=nccl,bytes>=1M , primitive = all_reduce",
    ],
)
def test_a_comma_between_conditions_drops_none(conditions):
    survey(ALONE)
    [rule] = answer("--expect", f"time_us>=1000 where {conditions}", "fleet.h5", status=0)[
        "expectations"
    ]
    assert rule["results"] == 2 * len(ALONE)
    assert (
        diagnose("fleet.h5", "--where", conditions.replace(" = ", "="))["members"][0]["cases"] == 2
    )


def test_a_contract_keeps_stacks_and_values_of_within_apart():
    machine = Machine()
    about = [("Ring", 1)] * 3 + [("Tree", 2)]
    launches = [
        machine.launch(KEYS, slow, hosts=["n1"], requested={"NCCL_ALGO": algo})
        for algo, slow in about
    ]
    words = [save("a.h5", launches), "--expect", "time_us<=2300"]
    [rule] = answer(*words, status=1)["expectations"]
    assert {miss["stack"] for miss in rule["misses"]} == {"NCCL_ALGO=Tree"}
    rules = answer(*words, "--within", "NCCL_ALGO", status=1)["expectations"]
    assert [(each["within"], each["passed"]) for each in rules] == [
        ("NCCL_ALGO=Ring", True),
        ("NCCL_ALGO=Tree", False),
    ]
    answer(*words, "--ignore", "NCCL_ALGO", status=0)
    answer(
        "a.h5",
        "--expect",
        "time_us<=1e4 where primitive=all_gather",
        "--within=primitive",
        status=0,
    )


def test_a_host_that_ran_nothing_under_a_rule_is_named():
    machine = Machine()
    launches = [
        machine.launch(KEYS[: 3 if host == "node3" else None], hosts=[host], observed={"gpu": host})
        for host in HOSTS
    ]
    rule = "time_us<=2300 where bytes>=1M"
    [found] = answer(save("a.h5", launches), "--expect", rule, status=3)["expectations"]
    assert [each["hosts"] for each in found["unjudged"]] == [["node3"]] and "node3" in found[
        "headline"
    ]
    answer("a.h5", "--expect", f"{rule} gpu=node1,node2", status=0)


@pytest.mark.parametrize(("size", "outcome"), [("bytes>=8M", "FAIL"), ("bytes<=1M", "WARN")])
def test_a_crash_counts_against_the_rules_that_it_kept_from_running(size, outcome):
    def log(day, lines):
        return write(f"{day}.log", [f"2026-03-0{day}T02:00:00Z", *lines])

    test = NcclTest(hosts=("n1",))
    crash = [
        *test.opening(),
        *test.header(),
        test.lines()[len(test.opening() + test.header())],
        "n1: Test CUDA failure common.cu:77 'ECC'",
    ]
    words = ["--expect", f"time_us<=1e4 where {size}", log(1, test.lines()), log(2, crash)]
    [found] = answer(*words)["expectations"]
    assert found["outcome"] == outcome and "n1" in found["headline"]
    assert answer(*words, log(3, NcclTest(hosts=("n1",), delay=1).lines()))["outcome"] == "PASS"


def test_csv_has_the_rows_of_every_question_that_was_asked():
    launches = [Machine(i).launch(KEYS, hosts=team) for i, team in enumerate(ALONE)]
    question = [save("a.h5", launches), "--outliers=host", "--expect=time_us<=1", "--health"]
    text = run("ddlb-compare", "--format=csv", *question, status=1).stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert all(None not in row and None not in row.values() for row in rows)
    assert sum(row["key"] == "host" for row in rows) == len(ALONE)
    assert {row["passed"] for row in rows if row["rule"] == "time_us<=1"} == {"false"}
    assert sum(row["verdict"] == "unknown" for row in rows) == 2 * len(ALONE)  # primitives


def test_a_vendors_report_is_short_and_names_no_option():
    run("tar", "xf", real_data("public/pairs/faulty.tar.gz"), "--one-top-level=logs")
    warnings = run("ddlb-report", "-o", "a.pdf", "--outliers=host", "logs").stderr
    assert len(warnings.splitlines()) == 2 and "more like it" in warnings
    pages = run("pdftotext", "a.pdf", "-").stdout.split("\f")[:-1]
    assert len(pages) <= 8 and "--" not in pages[0] and "cnode2-[005,007-008," in pages[0]


@pytest.mark.parametrize(("slow", "outcome"), [(1, "PASS"), (3, "WARN")])
def test_a_host_that_is_far_slower_in_several_launches_does_not_pass(slow, outcome):
    machine = Machine(noise=0.01, rounds=1)
    launches = [
        machine.launch(KEYS, 2 if team == ("node2",) and turn < slow else 1, hosts=team)
        for turn in range(6)
        for team in ALONE
    ]
    fleet = diagnose(save("fleet.h5", launches), status=0)
    assert fleet["outcome"] == outcome
    assert ("node2" in fleet["headline"]) == (outcome == "WARN")
    assert drained("--outliers", "host", "fleet.h5") == []
