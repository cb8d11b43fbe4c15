"""What no single case shows: the sweep as a whole, each host, stray launches, and suites."""

import numpy as np
import pytest
import scipy_rule
from harness import run
from launches import Key, Machine, answer, compare, counts, findings, save, sides, sizes

KEYS = sizes(20) + sizes(20, primitive="all_gather")
SUITE = [Key(impl=f"test{i}", bytes=1024) for i in range(20)]
HOSTS = [f"n{i}" for i in range(10)]


def wobbling(machine, count, keys=KEYS, slow=lambda key: 1, **about):
    """Launches that also differ by 1% as a whole."""
    wholes = np.exp(machine.random.normal(0, 0.01, count))
    return [machine.launch(keys, lambda key, w=w: w * slow(key), **about) for w in wholes]


@pytest.mark.parametrize("launches", [(3, 3), (5, 2), (4, 6)])
def test_the_overall_figure_is_students_on_the_launches_means(launches):
    machine = Machine(noise=0.02)
    paths = sides(*(wobbling(machine, count) for count in launches))
    [comparison] = answer(*paths)["comparisons"]
    assert list(comparison["overall"].values()) == pytest.approx(scipy_rule.overall(*paths))
    figure = f"{comparison['overall']['ratio'] - 1:+.1%}"
    assert f"Overall       {figure}" in run("ddlb-compare", *paths, status=None).stdout
    run("ddlb-report", "-o", "a.pdf", *paths, status=None)
    assert f"Overall: {figure}" in run("pdftotext", "-l", "1", "a.pdf", "-").stdout


def test_noisy_cases_pass_when_the_sweep_is_steady_and_none_could_hide_much():
    machine = Machine(noise=0.018)
    comparison = compare(machine.launches(5, KEYS), machine.launches(5, KEYS))
    assert comparison["outcome"] == "PASS" and comparison["counts"]["inconclusive"] > 0
    assert "no case could hide a slowdown of 10%" in comparison["headline"]
    both = [
        [
            machine.launch(KEYS, lambda key, f=f: f if key == KEYS[0] else 1)
            for f in (0.7, 1, 1, 1.4)
        ]
        for _ in range(2)
    ]
    assert compare(*both)["outcome"] == "UNCLEAR"


@pytest.mark.parametrize(
    ("slowed", "name"),
    [
        (lambda key: True, "as a whole"),
        (lambda key: key.primitive == "all_gather", "primitive=all_gather"),
    ],
)
def test_a_small_slowdown_of_many_cases_fails_where_no_case_is_proven(slowed, name):
    machine = Machine(2, noise=0.05)
    both = machine.launches(4, KEYS), machine.launches(4, KEYS, lambda key: 1 + 0.06 * slowed(key))
    comparison = compare(*both, status=1)
    assert "regressed" not in counts(comparison) and name in comparison["headline"]
    assert (
        'failures="1"'
        in run(
            "ddlb-compare", "a.h5", "b.h5", "--format=junit", "--fail-on=regressed", status=1
        ).stdout
    )
    assert compare(*both, "--fail-on=none")["outcome"] == "WARN"


def on_hosts(machine, slow=(), factor=2, times=1, level=lambda host: 1):
    def launch(host):
        own = factor if callable(factor) else lambda key: factor
        return machine.launch(
            KEYS, lambda key: level(host) * (own(key) if host in slow else 1), hosts=[host]
        )

    return [launch(host) for host in HOSTS * times]


@pytest.mark.parametrize("factor", [2, 1.15, lambda key: 1.5 if key.bytes > 1 << 20 else 1])
@pytest.mark.parametrize(("times", "outcome"), [(1, "RERUN"), (2, "FAIL")])
def test_one_host_that_slowed_is_named(factor, times, outcome):
    machine = Machine()
    comparison = compare(on_hosts(machine), on_hosts(machine, ["n5"], factor, times))
    assert comparison["outcome"] == outcome and "n5" in comparison["headline"]
    assert [each["hosts"] for each in comparison["slow_hosts"]] == ["n5"]


def test_unlike_hosts_hide_no_change_and_are_no_change():
    def level(host):
        return 1 + int(host[1]) / 10

    machine = Machine()
    before = on_hosts(machine, level=level)
    same = compare(before, on_hosts(machine, level=level))
    assert same["outcome"] == "PASS" and "compared with itself" in findings(same, "trust")
    uneven = on_hosts(machine, level=level) + on_hosts(machine, level=level)[7:]
    assert compare(before, uneven)["overall"]["ratio"] == pytest.approx(1, abs=0.005)
    slower = compare(before, on_hosts(machine, HOSTS, 1.05, level=level), status=1)
    assert counts(slower) == {"regressed": len(KEYS)}


def test_a_host_that_was_slow_once_is_cleared_by_another_launch():
    machine = Machine()
    candidate = on_hosts(machine, ["n5"]) + on_hosts(machine)[5:6]
    assert compare(on_hosts(machine), candidate, status=0)["slow_hosts"] == []


@pytest.mark.parametrize("slow", [10, lambda key: 10 if key.bytes > 1 << 24 else 1])
@pytest.mark.parametrize(("others", "status"), [(2, 3), (6, 3), (19, 0)])
def test_a_stray_launch_is_rerun_until_it_is_rare_and_is_always_told(slow, others, status):
    machine = Machine()
    candidate = [*machine.launches(others, KEYS), machine.launch(KEYS, slow, name="odd")]
    headline = compare(machine.launches(3, KEYS), candidate, status=status)["headline"]
    assert f"of the candidate's {others + 1} launches (odd) took up to 10." in headline


@pytest.mark.parametrize(
    ("launches", "slowed", "factor", "outcome"),
    [
        (3, 1, 1.3, "RERUN"),
        (3, 1, 2, "FAIL"),
        (3, 3, 1.3, "FAIL"),
        (2, 3, 1.3, "RERUN"),
        (5, 1, 1.3, "FAIL"),
        (1, 1, 3, "RERUN"),
        (1, 1, 12, "FAIL"),
    ],
)
def test_a_lone_case_needs_more_proof_where_another_flips(launches, slowed, factor, outcome):
    machine = Machine()
    baseline = machine.launches(launches, SUITE)
    baseline[0].cases[SUITE[-1]] = [1.5 * each for each in baseline[0].cases[SUITE[-1]]]
    candidate = machine.launches(
        launches, SUITE, lambda key: factor if key in SUITE[:slowed] else 1
    )
    assert compare(baseline, candidate)["outcome"] == outcome


@pytest.mark.parametrize("seed", range(6))
def test_a_ranking_and_a_comparison_have_the_same_numbers(seed):
    machine = Machine(seed, noise=0.02)
    launches = [
        launch
        for side, factor, count in [("a", 1, 1 + seed), ("b", 1.5, 1 + 2 * seed % 5), ("c", 2, 5)]
        for launch in wobbling(machine, count, slow=lambda key, f=factor: f, labels={"side": side})
    ]
    launches.append(machine.launch(KEYS, 2 * [1.1, 3][seed % 2], labels={"side": "c"}))
    [ranking] = answer(save("a.h5", launches), "--best=side")["rankings"]
    comparisons = answer("a.h5", "--by=side", "--baseline=a")["comparisons"]
    for value, comparison in zip(ranking["values"][1:], comparisons, strict=True):
        assert {name: value[name] for name in comparison["overall"]} == pytest.approx(
            comparison["overall"]
        )
        times = [case["times_us"][value["value"]] for case in ranking["cases"]]
        assert times == [case["candidate_us"] for case in comparison["cases"]]
