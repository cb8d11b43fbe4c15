"""--history, on 50 cases over 100 nights."""

import numpy as np
from common import real_launches
from score import Score
from simulator import FULL, Noise, ask, night_of, simulate_nights, write_nights

NIGHTS, CASES = 100, 50
QUIET = {
    "GPU suite, for constants": (18, 68),
    "GPU suite, held out (a)": (182, 221),
    "GPU suite, held out (b)": (275, 330),
}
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


def unchanged(truth, histories, at_most=0.05):
    fails, stops = Score(truth, "exit 1", at_most), Score(truth, "exit 3")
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


def correlated(random, shape, deviation):
    """Noise by [night, ...] in which each night correlates 0.5 with the last."""
    noise = random.normal(0, deviation, shape)
    for night in range(1, len(noise)):
        noise[night] = 0.5 * noise[night - 1] + np.sqrt(0.75) * noise[night]
    return noise


def unsteady(random, trials):
    shape = (NIGHTS, 1, CASES)

    def two_speeds():
        flips = random.random(shape) < random.uniform(0.1, 0.5, CASES)
        return flips * (np.arange(CASES) < CASES / 10) * random.uniform(0.05, 0.3, CASES)

    for name, extra in {
        "a tenth of the cases have two speeds": two_speeds,
        "nights correlate by 0.5, together": lambda: correlated(random, (NIGHTS, 1, 1), 0.03),
    }.items():
        histories = (random.normal(0, 0.01, shape) + extra() for _ in range(trials))
        yield from unchanged(f"Unchanged: {name}", histories, 0.07)
    histories = (correlated(random, shape, 0.03) for _ in range(trials))
    yield from unchanged("Unchanged: nights correlate by 0.5, in each case", histories, 0.07)


def sticky_pool(random, trials):
    """Four nights in five get the last night's host again. Hosts differ by 1.7%, as V100s do."""
    fails = Score("Unchanged: a sticky pool of 16 hosts", "exit 1", at_most=0.07)
    for _ in range(trials):
        moves = np.cumsum(random.random(NIGHTS) < 0.2)
        hosts = random.integers(0, 16, NIGHTS + 1)[moves]
        logs = random.normal(0, 0.017, 16)[hosts, None, None]
        logs = logs + random.normal(0, 0.002, (NIGHTS, 1, CASES))
        fails.add(ask("--history", write_nights("nights.csv", logs, hosts))[0] == 1)
    return fails


def watched(random, trials):
    fails = Score("Unchanged: all noise, looked at every night", "exit 1 at some point", 0.15)
    for _ in range(max(trials // 10, 1)):
        logs = simulate_nights(random, FULL, np.zeros((NIGHTS, CASES)))
        fails.add(any(follow(logs[:night])[0] == 1 for night in range(2, NIGHTS + 1)))
    return fails


def real_suite(random, trials):
    logs = real_launches("gpu-suite")
    for name, (first, last) in QUIET.items() if logs is not None else ():
        window = logs[first : last + 1]
        orders = (random.permutation(window)[:, None, :] for _ in range(trials))
        yield from unchanged(f"Real: {name}, shuffled", orders, 0.03)
        for size, target in ((0.1, 0.85), (0.25, 0.95)):
            found = Score(f"Real: {name}, a tenth +{size:.0%} for five nights", "exit 1")
            found.at_least = target
            for _ in range(trials):
                order = random.permutation(window)
                order[-5:, random.permutation(order.shape[1])[:5]] += np.log1p(size)
                found.add(follow(order[:, None, :])[0] == 1)
            yield found


def true_order(_, trials):
    """A step is clear if ten nights are all slower than the ten before, by 10% in the median. An
    alarm lasts if the ten nights after it was raised keep half of its size."""
    logs = real_launches("gpu-suite")
    if logs is None or trials < NIGHTS:
        return
    lapsed = Score("Real: GPU suite in its order, a case's alarm", "does not last")
    found = Score("Real: GPU suite in its order, a clear step", "found", at_least=0.9)
    alarms = set()
    for night in range(5, len(logs) - 10):
        for change in follow(logs[: night + 1, None, :])[1]:
            start = night_of(change["started"])
            for case in (each["bytes"] // 1024 - 1 for each in change["cases"]):
                if not any((case, start + slip) in alarms for slip in range(-2, 3)):
                    level = np.median(logs[max(start - 10, 0) : start, case])
                    left = np.median(logs[night + 1 : night + 11, case]) - level
                    lapsed.add(left < np.log(change["ratio"]) / 2)
                alarms.add((case, start))
    for start, case in np.ndindex(len(logs) - 30, logs.shape[1]):
        before, after = logs[start : start + 20, case].reshape(2, 10)
        if after.min() > before.max() and np.median(after) - np.median(before) > np.log(1.1):
            found.add(any((case, start + 10 + slip) in alarms for slip in range(-2, 3)))
    yield from (lapsed, found)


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
    yield from unsteady(random, trials)
    yield sticky_pool(random, trials)
    yield watched(random, trials)
    yield from real_suite(random, trials)
    yield from true_order(random, trials)
