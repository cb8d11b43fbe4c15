"""--outliers and --scan, on 8 to 1,024 hosts with up to three parts at +20%."""

import itertools
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from score import Score
from simulator import FULL, Noise, ask

PLAIN = Noise(case=0, launch=0.01)
SLOW = 1.2


@dataclass(frozen=True)
class Part:
    kind: str
    hosts: tuple = ()
    device: int | None = None

    def slows(self, a, b, a_device=0, b_device=0):
        """For arrays of the two ends of teams. A GEMM has one end twice."""
        here, there = np.isin(a, self.hosts), np.isin(b, self.hosts)
        return {
            "host": here | there,
            "device": here & (a_device == self.device) | there & (b_device == self.device),
            "rail": (a != b) & (a_device == self.device),
            "link": here & there & (a != b),
            "group": here != there,
        }[self.kind]


def suspects_of(document):
    """Each Part, and whether it is firm."""
    return {
        Part(s["kind"], tuple(sorted(int(host[1:]) for host in s["hosts"])), s["device"]): not s[
            "provisional"
        ]
        for s in document["fleets"][0]["suspects"]
    }


class Fleet:
    def __init__(self, random, noise, hosts, parts):
        self.random, self.noise, self.parts = random, noise, parts
        fast = np.triu(random.random((hosts, hosts)) < noise.fast_pairs, 1)
        gain = fast * np.log(random.uniform(0.9, 0.93, (hosts, hosts)))
        self.gain = gain + gain.T

    def times(self, a, b, *devices):
        """The teams of one pair of hosts share a launch."""
        pairs, launch = np.unique(np.minimum(a, b) * 10**6 + np.maximum(a, b), return_inverse=True)
        logs = self.noise.of_launches(self.random, len(pairs))[launch] + self.gain[a, b]
        slow = np.any([part.slows(a, b, *devices) for part in self.parts], axis=0)
        return 1000 * np.exp(logs + self.noise.of_cases(self.random, len(a))) * SLOW**slow


def in_jobs(pairs_of):
    """One launch of nccl-tests for each pair."""

    def diagnose(fleet, hosts):
        a, b = np.array(pairs_of(hosts)).T
        with open("pairs.log", "w") as file:
            for ends, time in zip(zip(a, b, strict=True), fleet.times(a, b), strict=True):
                file.write("# Collective test starting: sendrecv_perf\n# Using devices\n")
                for rank, host in enumerate(ends):
                    file.write(f"#  Rank {rank} Group 0 Pid 1 on n{host} device 0 [0x01] GPU\n")
                file.write("# size count type redop root time algbw busbw #wrong\n")
                rate = 2**24 / time / 1e3
                file.write(f"{2**24} {2**22} float sum -1 {time:.1f} {rate:.2f} {rate:.2f} 0\n")
                file.write("# Out of bounds values : 0 OK\n# Avg bus bandwidth : 1\n")
        return ask("--outliers", "host", "pairs.log")[1]

    return diagnose


def ring(hosts):
    return [(i, (i + 1) % hosts) for i in range(hosts)]


def all_pairs(hosts):
    return list(itertools.combinations(range(hosts), 2))


def scan(fleet, hosts, devices=4, met=None):
    """The diagnosis, with the seconds and rounds that it took."""
    words = ["scan_rig", str(hosts), str(devices), *["all-pairs"] * (hosts <= 8)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    ranks, rounds = np.arange(hosts * devices), 0
    with subprocess.Popen(words, **pipes) as rig:
        while data := rig.stdout.read(4 * len(ranks)):
            peers = np.frombuffer(data, np.int32)
            peers = np.where(peers < 0, ranks, peers)
            a, b = ranks // devices, peers // devices
            if met is not None:
                met.update(zip(a[a < b].tolist(), b[a < b].tolist(), strict=True))
            rig.stdin.write(fleet.times(a, b, ranks % devices, peers % devices).tobytes())
            rig.stdin.flush()
            rounds += 1
        seconds = [float(word) for word in rig.stderr.read().split()]
    return json.loads(Path("scan.json").read_text()) | {"seconds": seconds, "rounds": rounds}


def measured_pairs(layout, hosts):
    if layout != "scan":
        return {"ring": ring, "all pairs": all_pairs}[layout](hosts)
    met = set()
    scan(Fleet(np.random.default_rng(0), Noise(0), hosts, []), hosts, 1, met)
    return sorted(met)


def plant(random, kind, hosts, pairs):
    count = random.integers(1, 4)
    chosen = random.permutation(hosts)[:count].tolist()
    if kind == "host":
        return [Part(kind, (host,)) for host in chosen]
    if kind == "device":
        return [Part(kind, (host,), int(random.integers(4))) for host in chosen]
    if kind == "rail":
        return [Part(kind, (), rail) for rail in random.permutation(4)[: min(count, 2)].tolist()]
    if kind == "link":
        return [Part(kind, tuple(sorted(pairs[i]))) for i in random.permutation(len(pairs))[:count]]
    size = max(hosts // 16, 2) + (hosts < 64)
    racks = random.permutation(hosts // size)[: 1 if hosts < 16 else count].tolist()
    return [Part(kind, tuple(range(rack * size, (rack + 1) * size))) for rack in racks]


def is_the_smallest_explanation(parts, pairs):
    """On a ring, by trying every set of as few hosts and links. Elsewhere that holds unless a host
    has mostly bad links, or too few good teams are left."""
    a, b = np.array(pairs).T
    bad = np.any([part.slows(a, b) for part in parts], axis=0)
    if len(pairs) > a.max() + 2:
        ends = np.bincount([*a[bad], *b[bad]])
        return parts[0].kind != "link" or ends.max() < 2
    others = [Part("link", tuple(sorted(pair))) for pair in np.array(pairs)[bad].tolist()]
    others += [Part("host", (host,)) for host in {*a[bad].tolist(), *b[bad].tolist()}]
    masks = [part.slows(a, b) for part in others]
    sets = (itertools.combinations(masks, count) for count in range(1, len(parts) + 1))
    fits = sum(np.array_equal(np.any(some, axis=0), bad) for some in itertools.chain(*sets))
    return fits == 1 and (~bad).sum() > 1


LAYOUTS = {
    "ring": (in_jobs(ring), [8, 32, 128, 1024], ["host", "link"]),
    "all pairs": (in_jobs(all_pairs), [8, 16, 64], ["host", "link", "group"]),
    "scan": (scan, [8, 32, 128, 1024], ["host", "device", "rail", "link", "group"]),
}


def score_layout(random, trials, layout, noise):
    diagnose, sizes, kinds = LAYOUTS[layout]
    pairs = {hosts: measured_pairs(layout, hosts) for hosts in sizes}
    title = f"{layout.capitalize()}, {'all noise' if noise is FULL else '1% noise'}"
    alarm = Score(f"{title}: healthy", "has a suspect", at_most=0.05)
    for hosts in np.resize(sizes, trials).tolist():
        alarm.add(suspects_of(diagnose(Fleet(random, noise, hosts, []), hosts)))
    yield alarm
    innocent = Score(f"{title}: any fault", "an innocent host is accused", at_most=0.02)
    for kind in kinds:
        exact = Score(f"{title}: {kind}s", "named exactly", at_least=0.95)
        for hosts in np.resize(sizes, trials).tolist():
            parts = plant(random, kind, hosts, pairs[hosts])
            while kind in "host link" and not is_the_smallest_explanation(parts, pairs[hosts]):
                parts = plant(random, kind, hosts, pairs[hosts])
            named = suspects_of(diagnose(Fleet(random, noise, hosts, parts), hosts))
            exact.add(set(named) == set(parts))
            guilty = {part.hosts for part in parts}
            innocent.add(any(len(part.hosts) == 1 and part.hosts not in guilty for part in named))
        yield exact
    yield innocent


def scores(random, trials):
    for layout in LAYOUTS:
        yield from score_layout(random, trials, layout, PLAIN)
    yield from score_layout(random, trials, "scan", FULL)
