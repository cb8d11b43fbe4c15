"""The figure for a whole sweep, and hosts that are compared with themselves."""

import numpy as np
from common import real_launches
from score import Score
from simulator import FULL, ask

CASES = 24


def compare(logs, by_host=False):
    """For each side's log times, by [launch, case]. Launch i is on the baseline's host i."""
    with open("sides.csv", "w") as file:
        file.write("run,label.side,label.host,primitive,bytes,time_us\n")
        for side, launches in enumerate(logs):
            for launch, times in enumerate(100 * np.exp(launches)):
                host = f"n{launch % len(logs[0]) if by_host else 0}"
                head = f"{side}-{launch},{side},{host},all_reduce"
                file.writelines(f"{head},{1024 * i},{t:.4f}\n" for i, t in enumerate(times, 1))
    return ask("--by", "side", "--baseline", "0", "sides.csv")[1]["comparisons"][0]


def sources(random):
    """A name, the most launches that there are, and a function that draws so many."""

    def simulate(count):
        return FULL.of_launches(random, (count, 1)) + FULL.of_cases(random, (count, CASES))

    yield "All noise", 300, simulate
    for name in ("h100", "cpu"):
        if (real := real_launches(name)) is not None:
            yield (
                f"Real {name} launches",
                len(real),
                lambda n, r=real: random.permutation(r - r.mean())[:n],
            )


def score_hosts(random, trials, title, hosts, draw):
    named = Score(f"{title} as {hosts} unchanged hosts", "one is named")
    firm = Score(named.truth, "one is named firmly", at_most=0.02)
    found = Score(f"{title}, with one of {hosts} hosts at +50%", "it is named", at_least=0.95)
    for _ in range(trials):
        logs = draw(3 * hosts) + np.tile(random.normal(0, 0.03, (hosts, 1)), (3, 1))
        named.add(compare([logs[:hosts], logs[hosts : 2 * hosts]], True)["slow_hosts"])
        slow = compare([logs[:hosts], logs[hosts:]], True)["slow_hosts"]
        firm.add(any(not each["provisional"] for each in slow))
        logs[hosts] += np.log(1.5)
        slow = compare([logs[:hosts], logs[hosts : 2 * hosts]], True)["slow_hosts"]
        found.add("n0" in [each["hosts"] for each in slow])
    return [named, firm, found]


def scores(random, trials):
    for title, most, draw in sources(random):
        for launches in (1, 3, 5):
            target = 0.85 if launches > 1 else None
            held = Score(
                f"{title}, {launches} a side",
                "the overall interval holds the truth",
                at_least=target,
            )
            for _ in range(trials):
                overall = compare(np.split(draw(2 * launches), 2))["overall"]
                held.add(overall["ratio_low"] <= 1 <= overall["ratio_high"])
            yield held
        for hosts in {min(count, most // 3) for count in (10, 100)}:
            yield from score_hosts(random, trials, title, hosts, draw)
