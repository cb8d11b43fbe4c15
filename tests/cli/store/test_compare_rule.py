"""The verdicts: against SciPy, under changes that must not matter, and on known traps."""

import dataclasses

import numpy as np
import pytest
import scipy_rule
from harness import real_data, run
from launches import (
    Key,
    Launch,
    Machine,
    answer,
    compare,
    counts,
    findings,
    save,
    sides,
    sizes,
    verdicts,
)

SWEEP = sizes(14) + sizes(14, primitive="all_gather") + sizes(2, primitive="broadcast")
NETWORKS, H100, CPU = (f"repeats/{name}.csv.gz" for name in ("networks", "h100", "cpu"))
SUITE, BARE_METAL = (f"repeats/{name}.csv.gz" for name in ("gpu-suite", "bare-metal"))
QUIET = [
    f"--since 2025-{first} --until 2025-{last}"
    for first, last in [("01-19", "03-10"), ("07-02", "08-10"), ("10-03", "11-27")]
]
LAUNCH_COUNTS = [(1, 1), (2, 1), (5, 1), (1, 4), (2, 2), (3, 5)]


def rough_sides(seed, launch_counts, keys=SWEEP, rounds=3):
    """Launches with every kind of change and disturbance that the rule tells apart."""
    machine = Machine(seed, noise=[0.003, 0.012, 0.025][seed % 3], rounds=rounds)
    random = machine.random
    changes = {key: random.choice([1, 1, 1, 1, 1, 1.05, 1.1, 1.6, 0.6]) for key in keys}
    baseline = machine.launches(launch_counts[0], keys)
    candidate = machine.launches(launch_counts[1], keys, changes.get)
    for launch in baseline + candidate:
        for times in launch.cases.values():
            times[0] *= random.choice([1, 1.7], p=[0.95, 0.05])
            for each in times if random.random() < 0.1 else []:
                each[5:] *= 1.3
    if seed % 2:
        for times in (baseline + candidate)[-(seed // 2 % 2)].cases.values():
            times[:] = [each * 1.5 for each in times]
    return baseline, candidate


def assert_agrees_with_scipy(baseline_path, candidate_path):
    expected = scipy_rule.compare(baseline_path, candidate_path)
    [comparison] = answer(baseline_path, candidate_path)["comparisons"]
    assert len(comparison["cases"]) == len(expected)
    for key, (verdict, rerun, *numbers) in expected.items():
        parts = [part.decode() or None if isinstance(part, bytes) else part for part in key]
        wanted = {k: None if v == -1 else v for k, v in zip(Key._fields, parts, strict=True)}
        [case] = [case for case in comparison["cases"] if wanted.items() <= case.items()]
        assert (case["verdict"], case["rerun"]) == (verdict, rerun)
        actual = [case[name] for name in ("ratio", "ratio_low", "ratio_high", "p_slower")]
        assert actual == pytest.approx(numbers, rel=1e-6)


@pytest.mark.parametrize("launch_counts", LAUNCH_COUNTS)
@pytest.mark.parametrize("rounds", [1, 2, 3])
def test_scipy_reaches_the_same_statistics_and_verdicts(launch_counts, rounds):
    for seed in range(rounds, rounds + 3):
        assert_agrees_with_scipy(*sides(*rough_sides(seed, launch_counts, rounds=rounds)))


@pytest.mark.parametrize("launch_counts", LAUNCH_COUNTS)
@pytest.mark.parametrize("cases", [1, 2, 9])
def test_scipy_agrees_on_small_sweeps(launch_counts, cases):
    assert_agrees_with_scipy(*sides(*rough_sides(cases, launch_counts, sizes(cases))))


@pytest.mark.parametrize("baseline", ["launch03", "launch00,launch01,launch02,launch03,launch04"])
def test_scipy_agrees_on_measured_launches(baseline):
    for name, runs in [("a", baseline), ("b", "launch06")]:
        source = real_data("repeats/cpu.csv.gz")
        rows = run("ddlb-store", "export", "--raw", "--where", f"run={runs}", source).stdout
        run("ddlb-store", "import", "-o", f"{name}.h5", "-", input=rows)
    assert_agrees_with_scipy("a.h5", "b.h5")


@pytest.mark.parametrize("seed", range(12))
def test_swapping_the_sides_inverts_ratios_and_verdicts(seed):
    paths = sides(*rough_sides(seed, LAUNCH_COUNTS[seed // 2]))
    [forward], [backward] = (answer(*order)["comparisons"] for order in (paths, paths[::-1]))
    for there, back in zip(forward["cases"], backward["cases"], strict=True):
        assert there["ratio"] * back["ratio"] == pytest.approx(1)
        assert there["ratio_low"] * back["ratio_high"] == pytest.approx(1)
        for one, other in [(there, back), (back, there)]:
            if not other["rerun"]:
                assert (one["verdict"] == "regressed") == (other["verdict"] == "improved")


@pytest.mark.parametrize("seed", range(12))
def test_slowing_the_candidate_never_improves_a_verdict(seed):
    order = ["improved", "not_slower", "inconclusive", "suspect", "regressed"]
    baseline, candidate = rough_sides(seed, LAUNCH_COUNTS[seed // 2])
    ranks = []
    for factor in (0.6, 0.9, 1, 1.07, 1.2, 2):
        slowed = [
            Launch(
                {key: [each * factor for each in rounds] for key, rounds in launch.cases.items()}
            )
            for launch in candidate
        ]
        comparison = compare(baseline, slowed)
        gate = {"RERUN": 1, "FAIL": 2}.get(comparison["outcome"], 0)
        ranks.append([gate, *map(order.index, verdicts(comparison))])
    assert (np.diff(ranks, axis=0) >= 0).all()


@pytest.mark.parametrize("seed", range(6))
def test_the_order_of_launches_changes_no_verdict(seed):
    both = rough_sides(seed, LAUNCH_COUNTS[seed])

    def in_order(step):
        return [
            [dataclasses.replace(each, name=f"r{i}") for i, each in enumerate(side[::step])]
            for side in both
        ]

    forward, backward = compare(*in_order(1)), compare(*in_order(-1))
    assert (forward["outcome"], verdicts(forward)) == (backward["outcome"], verdicts(backward))


@pytest.mark.parametrize("seed", range(6))
def test_the_order_of_inputs_changes_nothing(seed):
    baseline, candidate = rough_sides(seed, LAUNCH_COUNTS[seed])
    paths = [
        save(f"{side}{i}.h5", [dataclasses.replace(launch, labels={"side": side})])
        for side, launches in [("old", baseline), ("new", candidate)]
        for i, launch in enumerate(launches)
    ]
    shuffled = np.random.default_rng(seed).permutation(paths)
    options = ["--by", "side", "--baseline", "old"]
    assert answer(*paths, *options) == answer(*shuffled, *options) == answer(*paths[::-1], *options)


@pytest.mark.parametrize("seed", range(6))
def test_the_unit_of_time_changes_nothing(seed):
    def scaled(launch, unit):
        cases = {key: [each.round(3) * unit for each in r] for key, r in launch.cases.items()}
        return dataclasses.replace(launch, cases=cases)

    both = rough_sides(seed, LAUNCH_COUNTS[seed])
    small, large = (
        compare(*([scaled(launch, unit) for launch in side] for side in both)) for unit in (1, 1000)
    )
    assert verdicts(small) == verdicts(large)
    for name in ("ratio", "ratio_low", "ratio_high", "unstable"):
        assert [c[name] for c in small["cases"]] == pytest.approx([c[name] for c in large["cases"]])


def test_each_speed_verdict_and_the_threshold():
    machine, keys = Machine(noise=0.002), sizes(12)
    changes = dict(zip(keys, [1.2, 0.8, 1.03] + [1] * 9, strict=True))
    baseline, candidate = machine.launches(4, keys), machine.launches(4, keys, changes.get)
    comparison = compare(baseline, candidate, status=1)
    assert verdicts(comparison)[:4] == ["regressed", "improved", "inconclusive", "not_slower"]
    assert comparison["cases"][0]["ratio"] == pytest.approx(1.2, rel=0.01)
    assert not comparison["provisional"]
    assert counts(compare(baseline, candidate, "--threshold", "30", status=0)) == {"not_slower": 12}


def test_the_detectable_ratio_is_where_a_lone_case_turns_regressed():
    launches = Machine(noise=0.02).launches(3, sizes(12))
    first = sizes(1)[0]
    twins = [Launch(each.cases) for each in launches]
    detectable = compare(launches, twins)["cases"][0]["detectable_ratio"]
    for factor, verdict in [(detectable * 1.002, "regressed"), (detectable / 1.002, "suspect")]:
        slowed = [Launch(e.cases | {first: [t * factor for t in e.cases[first]]}) for e in launches]
        assert verdicts(compare(launches, slowed))[0] == verdict


def test_a_log_in_which_every_size_slowed_together_regresses():
    logs = [real_data(f"public/nccl-tests/cscs_{speed}.log") for speed in ("fast", "slow")]
    [comparison] = answer(*logs, status=1)["comparisons"]
    assert comparison["counts"]["regressed"] >= 30
    assert set(counts(comparison)) <= {"regressed", "suspect"}
    assert comparison["provisional"]


def test_two_small_osu_tables_settle_nothing_and_say_what_to_run(tmp_path):
    ratios = [0.93, 1.03, 0.97, 1.0, 0.95, 1.02, 0.94, 0.99]
    for name, factors in [("a.txt", [1] * 8), ("b.txt", ratios)]:
        rows = [f"{4 << i:<10}{(10 + i) * factor:>18.2f}" for i, factor in enumerate(factors)]
        title = ["# OSU MPI Allreduce Latency Test v7.4", "# Size       Avg Latency(us)"]
        (tmp_path / name).write_text("\n".join(title + rows) + "\n")
    [comparison] = answer("a.txt", "b.txt", "--ranks", 4, status=0)["comparisons"]
    assert counts(comparison) == {"inconclusive": 8}
    assert "2 more launches a side to measure the noise" in findings(comparison, "next_step")
    assert "more launches" in run("ddlb-compare", "a.txt", "b.txt", "--ranks", 4).stdout


@pytest.mark.parametrize("candidates", [1, 3])
def test_a_baseline_launch_at_half_speed_hides_no_slowdown(candidates):
    machine = Machine(noise=0.02)
    baseline = [*machine.launches(2, SWEEP), machine.launch(SWEEP, 2, name="crowded")]
    comparison = compare(baseline, machine.launches(candidates, SWEEP, 2), status=1)
    assert counts(comparison) == {"regressed": len(SWEEP)}
    assert "crowded of the baseline was left out" in findings(comparison, "warning")


def test_a_disturbed_job_is_left_out_when_each_case_is_a_job():
    machine = Machine()
    baseline = [machine.launch([key], factor) for key in sizes(4) for factor in (1, 2, 1)]
    candidate = [machine.launch([key], 2) for key in sizes(4) for _ in range(3)]
    assert counts(compare(baseline, candidate)) == {"regressed": 4}


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ((1, 2), (2, 2), "regressed"),
        ((2, 1), (2,), "regressed"),
        ((2, 2), (1, 2), "improved"),
        ((1, 1), (1.5, 3), "regressed"),
        ((1, 1), (1, 2), "inconclusive"),
        ((1, 2), (1, 1), "inconclusive"),
    ],
)
def test_the_slower_of_two_launches_that_disagree_is_left_out(before, after, verdict):
    machine = Machine(noise=0.002)
    both = ([machine.launch(SWEEP, factor) for factor in side] for side in (before, after))
    comparison = compare(*both)
    assert counts(comparison) == {verdict: len(SWEEP)}
    assert comparison["cases"][0]["ratio"] == pytest.approx(min(after) / min(before), rel=0.02)
    assert "was left out: it took 2.00 times as long" in findings(comparison, "warning")


@pytest.mark.parametrize("cases", [1, 2, 12])
def test_two_launches_that_disagree_in_one_case_both_count(cases):
    machine, keys = Machine(), sizes(cases)
    baseline = [machine.launch(keys), machine.launch(keys, lambda key: 2 if key == keys[0] else 1)]
    comparison = compare(baseline, machine.launches(2, keys))
    assert comparison["cases"][0]["ratio"] == pytest.approx(0.5**0.5, rel=0.02)
    assert "left out" not in findings(comparison, "warning")
    assert ("can hide a change" in findings(comparison, "warning")) == (cases < 3)


@pytest.mark.parametrize("cases", [1, 8, 200])
@pytest.mark.parametrize("launches", [1, 3])
def test_a_baseline_round_at_half_speed_hides_no_slowdown(cases, launches):
    machine, keys = Machine(noise=0.01), [Key(bytes=size + 1) for size in range(cases)]
    baseline = machine.launches(launches, keys)
    for rounds in baseline[0].cases.values():
        rounds[1] *= 2
    candidate = machine.launches(launches, keys, lambda key: 2 if key == keys[0] else 1)
    comparison = compare(baseline, candidate, status=3 if launches == 1 else 1)
    assert verdicts(comparison)[0] == ("suspect" if launches == 1 else "regressed")
    assert comparison["counts"]["regressed"] == (launches > 1)


def test_a_single_launch_whose_fastest_iterations_did_not_slow_is_only_suspect():
    machine = Machine()
    baseline, candidate = machine.launches(2, SWEEP)
    for key in sizes(5):
        for times in candidate.cases[key]:
            times[5:] *= 1.5
    assert counts(compare([baseline], [candidate], status=3))["suspect"] == 5


@pytest.mark.parametrize(
    ("slowed", "factor", "outcome"),
    [
        ([3, 4, 5], 1.25, "FAIL"),
        ([3, 4], 1.25, "RERUN"),
        ([3, 5, 7], 1.25, "RERUN"),
        ([3], 9, "RERUN"),
        ([3], 12, "FAIL"),
        (range(14), 1.12, "RERUN"),
        ([3], 1.08, "UNCLEAR"),
    ],
)
def test_one_launch_proves_only_what_neighbouring_sizes_share(slowed, factor, outcome):
    machine, keys = Machine(noise=0.002), sizes(14)
    both = machine.launch(keys), machine.launch(keys, lambda k: factor ** (keys.index(k) in slowed))
    comparison = compare([both[0]], [both[1]])
    assert comparison["outcome"] == outcome
    assert ("more launches" in findings(comparison, "next_step")) or outcome == "UNCLEAR"


def test_rounds_that_overlap_the_other_side_prove_nothing():
    machine = Machine()
    baseline, candidate = machine.launch(SWEEP), machine.launch(SWEEP, 1.4)
    for rounds in candidate.cases.values():
        rounds[1] /= 1.5
    assert counts(compare([baseline], [candidate], status=3)) == {"suspect": len(SWEEP)}


@pytest.mark.parametrize("launches", [1, 3])
def test_a_noisy_test_hides_no_quiet_regression(launches):
    noisy, quiet = Machine(1, noise=0.2), Machine(2)
    rough, calm = sizes(40, primitive="reduce"), sizes(10, primitive="send_recv")

    def side(factor):
        parts = zip(
            noisy.launches(launches, rough), quiet.launches(launches, calm, factor), strict=True
        )
        return [Launch(first.cases | second.cases) for first, second in parts]

    cases = compare(side(1), side(1.25), status=1)["cases"]
    assert [case["primitive"] for case in cases if case["verdict"] == "regressed"] == [
        "send_recv"
    ] * 10


@pytest.mark.parametrize(
    ("before", "after"), [((1, 1.35, 1.35), (1.2,) * 3), ((1,) * 3, (1, 2, 2))]
)
def test_the_fastest_launch_is_never_left_out(before, after):
    machine = Machine()
    comparison = compare(
        *([machine.launch(SWEEP, f) for f in side] for side in (before, after)), status=3
    )
    assert "left out" not in findings(comparison, "warning")


def test_rows_that_move_no_data_do_not_gate():
    machine, keys = Machine(), [Key(bytes=0), *sizes(5)]
    both = machine.launches(3, keys), machine.launches(3, keys, lambda key: 1 if key.bytes else 20)
    comparison = compare(*both, status=0)
    assert (comparison["outcome"], verdicts(comparison)[0]) == ("PASS", "skipped")


@pytest.mark.parametrize(("impl", "status"), [("osu;bw", 0), ("mine", 1)])
def test_a_step_in_the_last_printed_digit_does_not_gate(impl, status):
    def side(megabytes_a_second):
        return [Launch({Key(impl=impl, bytes=1): [1 / megabytes_a_second]}) for _ in range(3)]

    compare(side(0.06), side(0.05), status=status)


def test_means_are_compared_only_with_means():
    skewed = np.array([10.0] * 15 + [50.0] * 5)
    native, log = (Launch({key: [times] for key in sizes(12)}) for times in (skewed, 20.0))
    comparison = compare([native], [log], status=0)
    assert {(c["statistic"], c["baseline_us"], c["ratio"]) for c in comparison["cases"]} == {
        ("mean", 20, 1)
    }


OK, FAST = np.full(5, 100.0), np.full(5, 10.0)


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict"),
    [
        ([OK], [FAST, "invalid", FAST], "failed"),
        ([OK], [FAST, "failed"], "failed"),
        ([OK], ["timeout"], "failed"),
        ([OK], ["from_a_later_release"], "failed"),
        (None, ["failed"], "failed"),
        ([OK], ["timeout", FAST], "improved"),
        ([OK], None, "missing"),
        ([OK], [], "missing"),
        ([OK], ["unsupported"], "missing"),
        (None, [OK], "new"),
        (["failed"], [OK], "new"),
        ([OK, "invalid"], [FAST], "new"),
        (["unsupported"], ["unsupported"], "skipped"),
        (["failed"], None, "skipped"),
    ],
)
def test_statuses_decide_before_times(baseline, candidate, verdict):
    key, common = sizes(2)
    both = [
        [Launch({common: [OK]} | ({} if rounds is None else {key: rounds}))]
        for rounds in (baseline, candidate)
    ]
    case = compare(*both, status=int(verdict in ("failed", "missing")))["cases"][0]
    assert case["verdict"] == verdict
    assert (case["ratio"] is None) == (case["reason"] is not None) == (verdict != "improved")
    if verdict == "failed":
        assert case["candidate_us"] is None


@pytest.mark.parametrize(
    ("first", "second"), [("failed", OK), ("timeout", OK), (OK, "failed"), ("invalid", OK)]
)
def test_no_launch_mends_the_failure_of_another(first, second):
    key = sizes(1)[0]
    candidate = [
        Launch({key: [times]}, started=f"2026-03-0{day}T00:00:00Z")
        for day, times in [(1, first), (2, second)]
    ]
    assert verdicts(compare([Launch({key: [OK]})], candidate, status=1)) == ["failed"]


def test_ranks_that_shared_a_gpu_get_no_verdict_on_speed():
    machine = Machine()
    shared = machine.launches(3, SWEEP, 5, shared_gpu=True)
    comparison = compare(machine.launches(3, SWEEP), shared, status=0)
    assert counts(comparison) == {"inconclusive": len(SWEEP)}
    assert "shared a GPU" in comparison["headline"]


@pytest.mark.parametrize("launches", [1, 2, 4])
@pytest.mark.parametrize("cases", [1, 12])
@pytest.mark.parametrize(("before", "after"), [(5, 5), (0, 0), (0, 5), (5, 0)])
def test_one_iteration_equal_times_and_zeros_give_plain_numbers(launches, cases, before, after):
    def side(time):
        return [Launch({key: [np.array([time])] for key in sizes(cases)}) for _ in range(launches)]

    comparison = compare(side(before), side(after), status=0)
    assert set(counts(comparison)) <= {"not_slower", "inconclusive"}
    assert {case["ratio"] for case in comparison["cases"]} == {1 if before == after == 5 else None}
    for form in ("table", "csv", "markdown", "junit"):
        output = run("ddlb-compare", "a.h5", "b.h5", "--format", form).stdout.lower()
        assert "nan" not in output and "inf" not in output


@pytest.mark.parametrize(
    ("data", "options", "most", "least"),
    [
        (NETWORKS, "1,1 --every-split --plant all --slowdown 100", 4, {"clear": 70, "failed": 90}),
        (NETWORKS, "1,1 --every-split --plant six-largest --slowdown 50", 4, {"stopped": 90}),
        *((NETWORKS, f"{each} --every-split", 5, {"clear": 70}) for each in ("4,1", "2,2", "3,2")),
        ("public/fleet", "1,1 --plant five-neighbours", 0, {"clear": 97, "failed": 95}),
        *((H100, each, 1, {"clear": 95, "stopped": 93}) for each in ("1,1", "5,1", "1,5")),
        (H100, "1,1 --plant larger-half", 1, {"failed": 95}),
        (H100, "5,5 --slowdown 10", 1, {"caught": 90.5}),
        (CPU, "1,1 --one-round", 5, {}),
        (CPU, "3,3", 5, {"caught": 67.7}),
        (CPU, "5,5", 5, {"caught": 81.8}),
        *((SUITE, f"{each} {window}", 5, {}) for each in ("1,1", "3,1", "2,2") for window in QUIET),
        *((SUITE, f"3,3 {window}", 5, {"clear": 80, "stopped": 95}) for window in QUIET),
        *((BARE_METAL, f"{each} --trials 10", 5, {}) for each in ("1,1", "3,1", "2,2", "3,3")),
        *(
            (H100, f"{each} --plant {half} --slowdown 5", 1, least)
            for each, least in [
                ("3,3", {"passed": 40, "stopped": 45}),
                ("5,5", {"passed": 85, "stopped": 90}),
            ]
            for half in ("half", "larger-half")
        ),
    ],
)
def test_calibration_on_measured_launches(data, options, most, least):
    output = run("calibrate", real_data(data), "--launches", *options.split()).stdout
    alarms, *figures = map(float, output.replace("%", "").splitlines()[-1].split()[2:])
    rates = dict(
        zip(
            ["clear", "failed", "stopped", "caught", "noticed", "passed", "missed"],
            figures,
            strict=True,
        )
    )
    assert alarms <= most and (data != H100 or rates["missed"] == 0)
    assert {name: rates[name] for name in least if rates[name] < least[name]} == {}


def test_calibration_takes_any_input_and_counts_alarms():
    machine = Machine()
    path = save("a.h5", [machine.launch(SWEEP), machine.launch(SWEEP, 2)])
    [_, row] = run("calibrate", path, "--every-split").stdout.splitlines()
    assert row.split()[:4] == ["1,1", "2", "50.0%", "50.0%"]
    assert "enough launches" in run("calibrate", path, "--launches", "5,5", status=2).stderr
