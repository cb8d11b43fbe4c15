"""--format hosts and --outliers host --history, on fleets that are not uniform."""

import os
from pathlib import Path

import numpy as np
from fleets import (
    LAYOUTS,
    drained,
    instant,
    pair_log,
    some_pairs,
    write_devices,
    write_topology,
)
from score import Score
from simulator import ask

OUTLIERS = ("--outliers", "host")
REALLY_SLOW = 0.07  # two of the 392


def real_chips():
    """Each V100's log time over the median's; without the data, normal ones as wide."""
    path = Path(os.environ.get("DDLB_TEST_DATA", "absent")) / "repeats/chips.csv.gz"
    if not path.exists():
        return np.random.default_rng(0).normal(0, 0.0165, 392)
    gpus, times = np.loadtxt(path, delimiter=",", skiprows=1).T
    logs = np.array([np.median(np.log(times[gpus == gpu])) for gpu in np.unique(gpus)])
    logs -= np.median(logs)
    return logs[logs < REALLY_SLOW]


def score_chips(random, trials, widths):
    title = "Real chips" + ", twice as far apart" * (widths == 2)
    healthy = Score(f"{title}: healthy", "a host is listed", at_most=0.01)
    found = Score(
        f"{title}: a GPU at +10%", "it alone is listed", at_least=0.95 if widths == 1 else None
    )
    chips = widths * real_chips()
    for trial in range(trials):
        hosts = [4, 8, 16, 32][trial % 4]
        fleet, layout = random.choice(chips, (hosts, 4)), list(LAYOUTS)[trial % 3]
        path = write_devices("fleet.csv", random, fleet, 1 + trial % 5, layout)
        healthy.add(drained(*OUTLIERS, path))
        fleet[2, 1] += np.log(1.1)
        path = write_devices("fleet.csv", random, fleet, 2 + trial % 4, layout)
        found.add(drained(*OUTLIERS, path) == ["n2"])
    return healthy, found


def survey(random, hosts, launches, slow=None, setting=False):
    """Switches of six, whose far pairs may be 9% slower. Gives the options of the question."""
    switches = np.arange(hosts) // 6
    far = random.choice([1, 1.09])
    logs = []
    for pair in some_pairs(random, hosts):
        hops = int(switches[pair[0]] != switches[pair[1]])
        is_set = setting and hosts - 2 in pair
        factor = far**hops * (1.2 if slow in pair else 1) * (1.5 if is_set else 1)
        variable = f"NCCL_CROSS_NIC={int(not is_set)}"
        logs += [pair_log(random, pair, factor, hops, setting=variable) for _ in range(launches)]
    Path("pairs.log").write_text("".join(logs))
    topology = ["--topology", write_topology("t.csv", switches)] * int(random.integers(2))
    rule = ["--expect", f"busbw_gbs>={random.uniform(40, 46):.1f} where bytes>=1G"]
    return [*OUTLIERS, *topology, *rule * int(random.integers(2)), "pairs.log"]


def score_pairs(random, trials):
    title = "Pairs with hops, and half with a contract"
    healthy = Score(f"{title}: healthy", "a host is listed", at_most=0.01)
    setting = Score(
        f"{title}: one host's jobs have a bad setting", "a host is listed", at_most=0.01
    )
    found = Score(f"{title}: a host at +20%", "it alone is listed", at_least=0.95)
    for trial in range(trials):
        hosts, launches = [8, 13, 25, 60][trial % 4], 1 + trial % 5
        healthy.add(drained(*survey(random, hosts, launches)))
        setting.add(drained(*survey(random, hosts, launches, setting=True)))
        found.add(drained(*survey(random, hosts, launches, slow=2)) == ["n2"])
    return healthy, setting, found


def state_of(faulty):
    spells = faulty[0] + np.sum(faulty[1:] & ~faulty[:-1])
    if spells != 1:
        return "recurring" if spells else None
    return "mended" if not faulty[-1] else "still_faulty" if faulty.sum() > 1 else "new"


def score_repairs(random, trials):
    title = "Eight weeks with new partners; two hosts at +30% or dead at times"
    right = Score(title, "every part's state is right", at_least=0.95)
    listed = Score(title, "the list is the last week's", at_least=0.95)
    for trial in range(trials):
        hosts = [12, 24][trial % 2]
        faulty = {host: np.cumsum(random.random(8) < 0.25) % 2 == 1 for host in (1, 7)}
        fault = [1.3, 1.3, None][trial % 3]
        with open("weeks.log", "w") as file:
            for week in range(8):
                for pair in some_pairs(random, hosts):
                    is_bad = any(faulty[host][week] for host in faulty.keys() & pair)
                    file.write(pair_log(random, pair, fault if is_bad else 1, 0, instant(7 * week)))
        parts = ask(*OUTLIERS, "--history", "weeks.log")[1]["fleets"][0]["parts"]
        truth = {(f"n{host}",): state_of(weeks) for host, weeks in faulty.items() if weeks.any()}
        right.add({tuple(part["hosts"]): part["state"] for part in parts} == truth)
        listed.add(drained(*OUTLIERS, "weeks.log") == [f"n{h}" for h in faulty if faulty[h][-1]])
    return right, listed


def scores(random, trials):
    for widths in (1, 2):
        yield from score_chips(random, trials, widths)
    yield from score_pairs(random, trials)
    yield from score_repairs(random, trials // 2)
