"""ddlb-experiment, with sides that print launches which were simulated or measured before."""

import json
from pathlib import Path

import numpy as np
from common import real_launches
from harness import run
from score import Score
from simulator import FULL, Noise, ask, write_nights

CASES = 50
MOST = 20
PLAIN = Noise()


def experiment(logs, *options):
    """Exit status, JSON and launches a side, for log times by [side, launch, case]."""
    sides = []
    for side, launches in enumerate(logs):
        Path(f"count{side}").write_text("0\n")
        for number, launch in enumerate(launches):
            write_nights(f"{side}-{number}.csv", launch[None, None])
        replay = f"read n <count{side}; echo $((n + 1)) >count{side}; exec cat {side}-$n.csv"
        sides += ["--side", f"v{side}={replay}"]
    command = ["ddlb-experiment", "-o", "e.h5", "--force", "--format", "json"]
    result = run(*command, "--max-launches", logs.shape[1], *sides, *options, status=None)
    assert result.returncode != 2, result.stderr
    counts = [int(Path(f"count{side}").read_text()) for side in range(len(logs))]
    return result.returncode, json.loads(result.stdout), counts


def simulate(random, noise, sides=2, launches=MOST, cases=CASES):
    shape = (sides, launches)
    return noise.of_launches(random, (*shape, 1)) + noise.of_cases(random, (*shape, cases))


def with_one_slow_case(random, launches=MOST):
    logs = simulate(random, PLAIN, launches=launches)
    logs[1, :, 7] += np.log(1.06)
    return logs


def is_found(document):
    return document["comparisons"][0]["cases"][7]["verdict"] == "regressed"


def fixed_count_with_power(random, trials):
    for count in range(3, MOST):
        found = 0
        for _ in range(trials):
            logs = with_one_slow_case(random, count)
            paths = [write_nights(f"{side}.csv", logs[side][None]) for side in range(2)]
            found += is_found(ask(*paths)[1])
        if found >= 0.95 * trials:
            return count
    return MOST


def unchanged(random, trials):
    draws = {
        "1% noise": lambda: simulate(random, PLAIN),
        "all noise": lambda: simulate(random, FULL),
    }
    for name in ("h100", "cpu"):
        if (real := real_launches(name)) is not None:
            half = min(len(real) // 2, MOST)
            draws[f"real {name} launches"] = lambda real=real, half=half: (
                random.permutation(real)[: 2 * half].reshape(2, half, -1) - real.mean()
            )
    for name, draw in draws.items():
        score = Score(f"Unchanged; {name}", "the experiment fails the gate", at_most=0.05)
        for _ in range(trials):
            score.add(experiment(draw())[0] == 1)
        yield score


def scores(random, trials):
    trials = max(trials // 2, 1)
    yield from unchanged(random, trials)
    found = Score("One of 50 cases at +6%; 1% noise", "", at_least=0.95)
    doubled = Score("All cases at 2x; all noise", "FAIL after 3 launches", at_least=0.95)
    sole = Score("3 equal sides; all noise", "a case has a sole winner", at_most=0.05)
    dropped = Score("A side at +20%; all noise", "it is dropped after 3 launches")
    cycles = []
    for _ in range(trials):
        _, document, counts = experiment(with_one_slow_case(random))
        found.add(is_found(document))
        cycles.append(counts[1])
        status, _, counts = experiment(simulate(random, FULL) + np.log([1, 2])[:, None, None])
        doubled.add(status == 1 and counts == [3, 3])
        logs = simulate(random, FULL, sides=4, cases=10) + np.log([1, 1, 1, 1.2])[:, None, None]
        _, document, counts = experiment(logs, "--best")
        dropped.add(counts[3] == 3)
        for case in document["rankings"][0]["cases"]:
            sole.add(len(case["best"]) == 1)
    fixed = fixed_count_with_power(random, trials)
    found.claim = f"found, in {np.mean(cycles):.1f} launches where a fixed count needs {fixed}"
    yield from [found, doubled, sole, dropped]
