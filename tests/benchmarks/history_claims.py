"""--history, on 50 cases over 100 nights."""

import numpy as np
from common import real_launches
from score import Score
from simulator import FULL, Noise, ask, night_of, simulate_nights, write_nights

NIGHTS, CASES = 100, 50
UNCHANGED = {
    "2% a launch": (Noise(launch=0.02), 1),
    "three launches a night that share 1.5%": (Noise(night=0.015), 3),
    "one launch in twenty 5% to 30% slow": (Noise(slow_launches=0.05), 1),
    "all noise": (FULL, 1),
}


def follow(logs):
    """The exit status, and the firm slower changes that stand."""
    status, document = ask("--history", write_nights("nights.csv", logs))
    changes = document["histories"][0]["changes"]
    return status, [
        c for c in changes if c["ratio"] > 1 and not c["ended"] and not c["provisional"]
    ]


def unchanged(truth, histories):
    fails, stops = Score(truth, "exit 1", at_most=0.05), Score(truth, "exit 3")
    for logs in histories:
        status, _ = follow(logs)
        fails.add(status == 1)
        stops.add(status == 3)
    return fails, stops


def planted(random, trials, kind, share, size, noise):
    which = "Every case" if share == 1 else "A tenth"
    truth = f"{which}: a {kind} of {size:.0%}, {noise.launch:.0%} a launch"
    found = Score(truth, f"found, as a {kind}", at_least=0.9)
    dated = Score(truth, "dated within a night", at_least=0.85)
    wrong = Score(truth, "an unchanged case is named", at_most=0.05)
    nights = np.arange(NIGHTS)
    for _ in range(trials):
        start = random.integers(10, 91)
        moved = random.permutation(CASES) < share * CASES
        course = nights >= start if kind == "step" else nights / (NIGHTS - 1)
        _, changes = follow(
            simulate_nights(random, noise, np.outer(course, moved) * np.log1p(size))
        )
        named = {case["bytes"] // 1024 - 1 for change in changes for case in change["cases"]}
        right = [c for c in changes if c["kind"] == kind and len(c["cases"]) > moved.sum() / 2]
        found.add(right)
        dated.add(right and abs(night_of(right[0]["started"]) - start) <= 1)
        wrong.add(not moved[list(named)].all())
    return [found, *[dated] * (kind == "step"), *[wrong] * (share < 1)]


def scores(random, trials):
    flat = np.zeros((NIGHTS, CASES))
    for name, (noise, launches) in UNCHANGED.items():
        histories = (simulate_nights(random, noise, flat, launches) for _ in range(trials))
        yield from unchanged(f"Unchanged: {name}", histories)
    short = (simulate_nights(random, FULL, flat[:10]) for _ in range(trials))
    yield from unchanged("Unchanged: all noise, ten nights", short)
    for name, title in {"h100": "ten H100 launches", "cpu": "30 launches on a shared CPU"}.items():
        if (logs := real_launches(name)) is not None:
            orders = (random.permutation(logs)[:, None, :] for _ in range(trials))
            yield from unchanged(f"Real: {title}, shuffled", orders)
    yield from planted(random, trials, "step", 1, 0.05, Noise(launch=0.02))
    yield from planted(random, trials, "step", 0.1, 0.1, Noise(launch=0.01))
    yield from planted(random, trials, "drift", 0.1, 0.1, Noise(launch=0.01))
