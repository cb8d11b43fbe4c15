"""--best, for five values and 20 cases."""

import numpy as np
from common import real_launches
from score import Score
from simulator import FULL, Noise, ask, start_of

CASES = 20


def rank(logs):
    """The best of each case and the document, for log times by [value, launch, case]."""
    with open("ranked.csv", "w") as file:
        file.write("run,started,cluster,primitive,bytes,time_us\n")
        for value, launch in np.ndindex(logs.shape[:2]):
            head = f"{value}-{launch},{start_of(launch, value)},v{value},all_reduce"
            times = enumerate(100 * np.exp(logs[value, launch]), 1)
            file.writelines(f"{head},{1024 * case},{time:.4f}\n" for case, time in times)
    [ranking] = ask("--best", "cluster", "ranked.csv")[1]["rankings"]
    return [case["best"] for case in ranking["cases"]], ranking


def simulate(random, noise, ratios, launches):
    shape = (len(ratios), launches)
    truth = np.log(ratios)[:, None, None]
    return truth + noise.of_launches(random, (*shape, 1)) + noise.of_cases(random, (*shape, CASES))


def among_equals(truth, draw, trials):
    sole = Score(truth, "a case has a sole winner", at_most=0.05)
    overall = Score(truth, "one is the best over all", at_most=0.05)
    for _ in range(trials):
        cases, ranking = rank(draw())
        for best in cases:
            sole.add(len(best) == 1)
        overall.add(sum(value["best"] for value in ranking["values"]) == 1)
    return [sole, overall]


def scores(random, trials):
    for name, noise, launches in [
        ("1% noise, 5 launches", Noise(), 5),
        ("all noise, 3 launches", FULL, 3),
        ("all noise, 1 launch", FULL, 1),
    ]:
        truth = f"Values at +0, 0.5, 1, 3 and 10%; {name}"
        held = Score(truth, "`best` holds the fastest", at_least=0.95)
        slow = Score(truth, "`best` holds the slowest", at_most=0.01 if launches == 5 else None)
        for _ in range(trials):
            for best in rank(simulate(random, noise, [1, 1.005, 1.01, 1.03, 1.1], launches))[0]:
                held.add("v0" in best)
                slow.add("v4" in best)
        yield from [held, slow]
        yield from among_equals(
            f"2 to 5 equal values; {name}",
            lambda n=noise, count=launches: simulate(random, n, [1] * random.integers(2, 6), count),
            trials,
        )
    for name in ("h100", "cpu"):
        if (real := real_launches(name)) is not None:
            yield from among_equals(
                f"Real {name} launches as 3 values of 3",
                lambda real=real: random.permutation(real)[:9].reshape(3, 3, -1) - real.mean(),
                trials,
            )
