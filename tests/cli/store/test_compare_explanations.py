"""Each explanation appears when the data shows it, and only then."""

import itertools
import re

import numpy as np
import pytest
from harness import real_data, run
from launches import MIB, Machine, answer, compare, counts, findings, gemms, sizes

KEYS = sizes(12)
COLLECTIVES = sizes(18) + sizes(18, primitive="all_gather") + sizes(18, primitive="broadcast")
SERIAL, RING = "serial;backend=nccl;order=AG_before", "ring;backend=nccl"
GEMM, COMMUNICATION = "compute_only;size=unsharded", "comm_only;backend=nccl;order=AG_before"
SCHEDULES = [key for impl in (SERIAL, RING, GEMM, COMMUNICATION) for key in gemms(impl)]


def slowed(keys, chosen, **about):
    machine = Machine()
    candidate = machine.launches(3, keys, lambda key: 1.5 if chosen(key) else 1, **about)
    return compare(machine.launches(3, keys), candidate)


@pytest.mark.parametrize(
    ("keys", "chosen", "description"),
    [
        (
            COLLECTIVES,
            lambda key: key.primitive == "all_gather" and key.bytes >= 8 * MIB,
            "every all_gather from 8 MiB up",
        ),
        (COLLECTIVES, lambda key: key.primitive == "broadcast", "every broadcast"),
        (COLLECTIVES, lambda key: key.bytes <= 4096, "every case up to 4 KiB"),
        (
            COLLECTIVES,
            lambda key: MIB <= key.bytes <= 4 * MIB,
            "every case from 1 MiB to 4 MiB",
        ),
        (
            COLLECTIVES,
            lambda key: key == KEYS[0] or key.primitive == "broadcast" and key.bytes >= MIB,
            "every broadcast from 1 MiB up and 1 other case",
        ),
        (
            gemms(GEMM) + gemms(SERIAL) + gemms(RING),
            lambda key: "nccl" in key.impl and key.m >= 4096,
            "every tp_columnwise with backend=nccl and m from 4096 up",
        ),
        (SCHEDULES, lambda key: key.impl == RING, "every tp_columnwise ring case"),
        (KEYS + sizes(12, nodes=2), lambda key: key.nodes == 2, "every all_reduce with nodes = 2"),
    ],
)
def test_what_the_regressed_cases_share(keys, chosen, description):
    assert findings(slowed(keys, chosen), "pattern") == f"What regressed: {description}."


def test_scattered_regressions_get_no_pattern():
    comparison = slowed(COLLECTIVES, lambda key: COLLECTIVES.index(key) in (1, 14, 25, 39, 52))
    assert comparison["counts"]["regressed"] == 5
    assert findings(comparison, "pattern") == ""


def test_missing_cases_get_a_pattern_too():
    machine = Machine()
    comparison = compare([machine.launch(COLLECTIVES)], [machine.launch(COLLECTIVES[:36])])
    assert findings(comparison, "pattern") == "What is missing: every broadcast."


@pytest.mark.parametrize(
    ("impls", "sentence"),
    [
        ((SERIAL, RING, COMMUNICATION), "The communication slowed, not the GEMM"),
        ((SERIAL, RING, GEMM), "The GEMM slowed, not the communication"),
        ((SERIAL, GEMM, COMMUNICATION), "The communication slowed, and the GEMM did too"),
        ((RING,), "Neither the GEMM nor the communication slowed"),
    ],
)
def test_the_reference_cases_tell_gemm_from_communication(impls, sentence):
    assert findings(slowed(SCHEDULES, lambda key: key.impl in impls), "component").startswith(
        sentence
    )


def test_each_back_end_is_held_against_its_own_references():
    keys = (
        SCHEDULES
        + gemms(SERIAL.replace("nccl", "mpi"))
        + gemms(COMMUNICATION.replace("nccl", "mpi"))
    )
    text = findings(slowed(keys, lambda key: "mpi" in key.impl), "component")
    assert text.startswith("With backend=mpi, the communication slowed, not the GEMM")
    assert re.search(r"comm_only is at \+(49|50)\.", text) and "nccl" not in text


def test_a_pattern_has_no_bound_beside_cases_that_are_open():
    machine = Machine()
    candidate = [
        machine.launch(
            KEYS, lambda key, f=factor: 1.5 if key.bytes >= 65536 else f if key == KEYS[5] else 1
        )
        for factor in (1, 1.2, 0.9)
    ]
    text = findings(compare(machine.launches(3, KEYS), candidate), "pattern")
    assert "6 all_reduce cases, at least" in text and "KiB" not in text


def test_a_slow_rank_is_on_the_host_of_the_launches_that_lagged():
    machine, keys = Machine(), gemms(GEMM, ranks=2)
    candidate = machine.launches(2, keys, np.array([1, 1.2]), hosts=("n1", "bad"))
    candidate.append(machine.launch(keys, np.ones(2), hosts=("n1", "good"), started="2026-01-01"))
    comparison = compare(machine.launches(5, keys, np.ones(2)), candidate)
    assert findings(comparison, "slow_rank").startswith("Rank 1 on bad takes")


def test_the_launch_that_leaves_a_verdict_open_is_named():
    machine = Machine()
    baseline = [*machine.launches(2, KEYS), machine.launch(KEYS, 1.2, name="odd")]
    text = findings(compare(baseline, machine.launches(3, KEYS, 1.2)), "warning")
    assert "Launch odd of the baseline stands apart" in text


def test_an_open_verdict_says_what_is_proven():
    machine = Machine(noise=0.04)
    comparison = compare(machine.launches(3, KEYS), machine.launches(3, KEYS), status=0)
    said = float(re.match(r"No case is more than ([\d.]+)% slower", comparison["headline"])[1])
    assert 0 <= said - 100 * (max(case["ratio_high"] for case in comparison["cases"]) - 1) < 0.1


def test_one_changed_variable_is_one_change():
    machine = Machine()
    sides = [
        [machine.launch(KEYS, requested={"NCCL_PROTO": v, "extra_env_vars": f"NCCL_PROTO={v}"})]
        for v in "AB"
    ]
    assert [change["key"] for change in compare(*sides)["environment_changes"]] == ["NCCL_PROTO"]


def test_equal_methods_draw_no_warning_and_a_foreign_impl_is_no_reference():
    machine = Machine()
    candidate = machine.launches(3, gemms("theirs"), 1.5, origin="raw-csv")
    comparison = compare(machine.launches(3, gemms(COMMUNICATION)), candidate, "--ignore", "impl")
    assert "methods" not in findings(comparison, "warning") and not findings(
        comparison, "component"
    )


def test_ignoring_ranks_pools_no_job_sizes():
    machine = Machine()
    sides = [[machine.launch(sizes(4, ranks=r), r) for r in (32, 64, 256)] for _ in "ab"]
    comparison = compare(*sides, "--ignore", "ranks", status=0)
    assert [case["baseline_launches"] for case in comparison["cases"]] == [1] * 12


def test_without_reference_cases_nothing_is_blamed():
    comparison = slowed(gemms(SERIAL), lambda key: True)
    assert findings(comparison, "component") == ""
    assert "--impl compute_only" in findings(comparison, "next_step")


def by_rank(impl, before, after):
    machine, keys = Machine(), gemms(impl, ranks=4)
    hosts = ("n1", "n1", "n2", "n2")
    return compare(*(machine.launches(3, keys, np.array(f), hosts=hosts) for f in (before, after)))


@pytest.mark.parametrize(
    ("impl", "before", "after", "ranks"),
    [
        (GEMM, [1, 1, 1, 1], [1, 1, 1, 1.3], [3]),
        (GEMM, [1, 1, 1, 1], [1, 1, 1.3, 1.3], [2, 3]),
        (GEMM, [1, 1, 1, 1], [1.3, 1.3, 1.3, 1.3], []),
        (GEMM, [1, 1, 1, 1.3], [1.3, 1.3, 1.3, 1.69], []),
        (SERIAL, [1, 1, 1, 1], [1, 1, 1, 1.3], []),
    ],
)
def test_a_slow_rank_is_named_only_from_the_gemm_alone(impl, before, after, ranks):
    comparison = by_rank(impl, before, after)
    assert counts(comparison) == {"regressed": 6}
    assert [case["slow_ranks"] for case in comparison["cases"]] == [ranks] * 6
    assert ("3 on n2" in findings(comparison, "slow_rank")) == bool(ranks)


def test_environment_changes_leave_out_noise():
    machine, jobs = Machine(), itertools.count()

    def side(host, driver, plugin, requested):
        return [
            machine.launch(
                KEYS,
                hosts=(host,),
                labels={"build": f"b{job}"},
                requested=requested,
                observed={
                    "driver_version": driver,
                    "nccl_version": "2.28.9",
                    "slurm_job": str(job),
                    "gpu_uuid": host,
                    "library": ["liba", "libb", "libc", "libd", plugin],
                },
            )
            for job in itertools.islice(jobs, 2)
        ]

    baseline = side("n1", "550.54", "libnet.1", {})
    comparison = compare(baseline, side("n2", "560.28", "libnet.2", {"NCCL_P2P_DISABLE": "1"}))
    assert [tuple(change.values()) for change in comparison["environment_changes"]] == [
        ("driver_version", "550.54", "560.28", False),
        ("NCCL_P2P_DISABLE", None, "1", True),
        ("library", "libnet.1 (and 4 in common)", "libnet.2 (and 4 in common)", False),
        ("host", "n1", "n2", False),
    ]
    assert "NCCL_P2P_DISABLE (not set) -> 1" in findings(comparison, "environment")
    assert compare(baseline, side("n1", "550.54", "libnet.1", {}))["environment_changes"] == []


def test_a_warning_that_only_the_candidate_drew_is_quoted():
    machine, old = Machine(), {"governor": "slow governor"}
    candidate = machine.launch(KEYS, warnings=old | {"sockets": "NCCL fell back to sockets"})
    text = findings(compare([machine.launch(KEYS, warnings=old)], [candidate]), "environment")
    assert "fell back to sockets" in text and "governor" not in text


@pytest.mark.parametrize(
    ("requested", "observed", "words"),
    [
        ({"NCCL_COLLNET_ENABLE": "1"}, {"collnet": "off"}, "collnet was off"),
        ({"NCCL_COLLNET_ENABLE": "1"}, {}, "collnet was not recorded"),
        ({"NCCL_COLLNET_ENABLE": "1"}, {"collnet": "on"}, None),
        ({"NCCL_COLLNET_ENABLE": "0"}, {"collnet": "off"}, None),
        ({"NCCL_NET": "IB"}, {"network": "Socket"}, "network was Socket"),
        ({"NCCL_NET": "IB"}, {"network": "IBext_v8"}, None),
        ({"NCCL_ALGO": "Tree"}, {"nccl_algorithm": "RING"}, "nccl_algorithm was RING"),
        ({"NCCL_ALGO": "Tree,CollnetDirect"}, {"nccl_algorithm": "COLLNET_DIRECT"}, None),
        ({"NCCL_ALGO": "^Tree"}, {"nccl_algorithm": "RING"}, None),
    ],
)
def test_a_setting_that_was_asked_for_but_not_observed(requested, observed, words):
    machine = Machine()
    candidate = machine.launch(KEYS, requested=requested, observed=observed)
    text = findings(compare([machine.launch(KEYS)], [candidate]), "not_observed")
    assert words in text and "=".join(*requested.items()) in text if words else text == ""


def test_the_advised_launches_settle_most_suspect_cases():
    machine, keys = Machine(noise=0.03), COLLECTIVES
    slow = {key: 1.12 if key.primitive == "broadcast" else 1 for key in keys}
    baseline, candidate = machine.launches(30, keys), machine.launches(30, keys, slow.get)
    first = compare(baseline[:2], candidate[:2])
    assert "smallest detectable slowdown is about" in findings(first, "trust")
    more = int(re.search(r"about (\d+) more launch", findings(first, "next_step"))[1])
    second = compare(baseline[: 2 + more], candidate[: 2 + more])
    assert second["counts"]["suspect"] < first["counts"]["suspect"] / 2


def unstable(disturb, launches=3, both_sides=False):
    """The first case's iterations go through `disturb`."""
    machine = Machine(iterations=50)
    baseline, candidate = machine.launches(launches, KEYS), machine.launches(launches, KEYS)
    for number, launch in [*enumerate(candidate), *enumerate(baseline if both_sides else [])]:
        for times in launch.cases[KEYS[0]]:
            disturb(times, number)
    comparison = compare(baseline, candidate, status=0)
    assert not any(case["unstable"] for case in comparison["cases"][1:])
    return comparison["cases"][0]


def stall(times, _):
    times[17] *= 50


def two_speeds(times, _):
    times[::4] *= 1.6


@pytest.mark.parametrize(
    ("disturb", "launches", "words"),
    [(stall, 1, "the mean at +9"), (stall, 3, "the mean at +9"), (two_speeds, 1, "the mean at +1")],
)
def test_instability_is_reported_though_the_medians_agree(disturb, launches, words):
    case = unstable(disturb, launches)
    assert case["ratio"] == pytest.approx(1, abs=0.02)
    assert case["unstable"] and words in case["instability"]
    assert "unstable" in run("ddlb-compare", "a.h5", "b.h5", "--fail-on=unstable", status=1).stdout
    assert not unstable(disturb, launches, both_sides=True)["unstable"]


def test_a_wide_scatter_is_not_two_speeds():
    def widen(times, _):
        times *= np.exp(np.linspace(-0.3, 0.3, len(times)))[:, None]

    assert not unstable(widen)["unstable"]


def test_noisy_launches_are_not_two_speeds():
    machine = Machine(noise=0.15, rounds=1)
    comparison = compare(machine.launches(3, COLLECTIVES), machine.launches(3, COLLECTIVES))
    assert comparison["unstable_count"] == 0


def test_measured_launches_are_stable_until_stalls_are_planted(tmp_path):
    source = real_data("repeats/h100.csv.gz")
    for baseline in ("launch00", "launch03", "launch07"):
        document = answer(source, "--by", "run", "--baseline", baseline, "--fail-on", "unstable")
        assert [each["unstable_count"] for each in document["comparisons"]] == [0] * 9

    for name, runs in [("a", "01234"), ("b", "56789")]:
        where = "run=" + ",".join(f"launch0{digit}" for digit in runs)
        rows = run("ddlb-store", "export", "--raw", "--where", where, source).stdout
        (tmp_path / f"{name}.csv").write_text(rows)
    assert answer("a.csv", "b.csv", status=0)["comparisons"][0]["unstable_count"] == 0

    header, *rows = (line.split(",") for line in rows.splitlines())
    time = header.index("time_us")
    for index in np.random.default_rng(1).choice(len(rows), len(rows) // 50, replace=False):
        rows[index][time] = str(float(rows[index][time]) * 50)
    (tmp_path / "b.csv").write_text("\n".join(",".join(row) for row in [header, *rows]))
    assert answer("a.csv", "b.csv", status=0)["comparisons"][0]["unstable_count"] == 36
