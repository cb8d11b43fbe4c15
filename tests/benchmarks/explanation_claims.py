"""The explanations of a comparison, on a mix of seven truths."""

import re
from dataclasses import dataclass, field

import common
import numpy as np
from harness import run
from launches import gemms, save, sizes
from score import Score
from simulator import Noise, ask, simulate_launch

THRESHOLD = 1.03
GEMM = "compute_only;size=unsharded"
COLLECTIVES = sizes(10, ranks=4) + sizes(10, primitive="all_gather", ranks=4)
IMPLS = [
    f"{name};backend={end};order=AG_before"
    for name in ("serial", "comm_only")
    for end in ("nccl", "cuda")
]
PRODUCTS = [key for impl in (GEMM, *IMPLS) for key in gemms(impl, 5, ranks=4)]
HOSTS = ("n0", "n1", "n2", "n3")
UNITS = {"KiB": 2**10, "MiB": 2**20}


@dataclass
class Truth:
    keys: list
    slow: dict = field(default_factory=dict)  # a factor by key, or one for each rank
    tails: set = field(default_factory=set)
    parts: set = field(default_factory=set)  # "GEMM", or a back end
    rank: int | None = None
    odd: float = 0  # the first baseline launch's own offset
    due: str = ""  # the kind of claim that should be made


def large_sizes(random, effect):
    first = random.integers(11, 17)
    return Truth(COLLECTIVES, dict.fromkeys(COLLECTIVES[first:], effect), due="pattern")


def one_back_end(_random, effect):
    slow = {
        key: effect if "comm" in key.impl else (1 + effect) / 2
        for key in PRODUCTS
        if "nccl" in key.impl
    }
    return Truth(PRODUCTS, slow, parts={"nccl"}, due="cause")


def one_rank(random, effect):
    rank = random.integers(4)
    slow = {key: (1 + effect) / 2 for key in PRODUCTS if "serial" in key.impl}
    slow |= {key: np.where(np.arange(4) == rank, effect, 1) for key in PRODUCTS if key.impl == GEMM}
    return Truth(PRODUCTS, slow, parts={"GEMM"}, rank=rank, due="slow rank")


SCENARIOS = [
    lambda random, effect: Truth(COLLECTIVES + PRODUCTS),
    lambda random, effect: Truth(COLLECTIVES, dict.fromkeys(COLLECTIVES, 1.04)),
    large_sizes,
    one_back_end,
    one_rank,
    lambda random, effect: Truth(COLLECTIVES, tails=set(COLLECTIVES[10:]), due="unstable"),
    lambda random, effect: Truth(
        COLLECTIVES, dict.fromkeys(COLLECTIVES, 1.2), odd=np.log(1.2), due="odd launch"
    ),
]


def described(text, keys):
    """The keys that one clause of a pattern covers."""
    for word in re.findall(r"all_\w+|tp_\w+|serial|comm_only|compute_only|\w+=\w+", text):
        keys = [key for key in keys if word in (key.primitive, *key.impl.split(";"))]
    for word, number, unit in re.findall(r"(from|to|at|=) (\d+) ?([KM]iB)?", text):
        bound = int(number) * UNITS.get(unit, 1)
        low, high = bound if word != "to" else 0, bound if word != "from" else np.inf
        keys = [key for key in keys if low <= (key.bytes if unit else key.m) <= high]
    return set(keys)


def pattern_is_true(text, truth, ratios):
    slower = {key for key in truth.keys if ratios[key] > THRESHOLD}
    if "at least" in text:
        return int(re.search(r"\d+", text)[0]) <= len(slower)
    if text.startswith("Every case that"):
        return slower == set(truth.keys)
    covered = described(text, truth.keys)
    return covered == slower if ": every" in text else covered >= slower


def cause_is_true(text, truth):
    backend = re.search(r"backend=(\w+)", text)
    slowed = {
        "GEMM": "GEMM" in truth.parts,
        "communication": bool(backend) and backend[1] in truth.parts,
    }
    said = dict.fromkeys(re.findall(r"[Tt]he (\w+) (?:slowed|did too)", text), True)
    said |= dict.fromkeys(re.findall(r"(?:not|either|nor) the (\w+)", text), False)
    said |= dict.fromkeys(re.findall(r"he (\w+) did not", text), False)
    return all(slowed[part] == claim for part, claim in said.items())


def judge(comparison, truth, offsets):
    """For each kind of claim that was made, whether all of them are true."""
    ratios = {key: np.max(truth.slow.get(key, 1)) for key in truth.keys}
    claims = {}
    for finding in comparison["findings"]:
        text = finding["text"]
        if finding["kind"] == "pattern":
            claims["pattern"] = pattern_is_true(text, truth, ratios)
        elif finding["kind"] == "component":
            claims["cause"] = claims.get("cause", True) and cause_is_true(text, truth)
        elif finding["kind"] == "slow_rank":
            claims["slow rank"] = text.startswith(f"Rank {truth.rank} on n{truth.rank} takes")
        elif name := re.match(r"Launch (\w+) .* stands apart", text):
            others = [
                value for key, value in offsets.items() if key[0] == name[1][0] and key != name[1]
            ]
            claims["odd launch"] = abs(offsets[name[1]] - np.mean(others)) > np.log(THRESHOLD) / 2
    unstable = {
        (case["primitive"], case["bytes"]) for case in comparison["cases"] if case["unstable"]
    }
    if unstable:
        claims["unstable"] = unstable <= {(key.primitive, key.bytes) for key in truth.tails}
    if comparison["headline"].startswith("No case is more than"):
        claims["bound"] = max(ratios.values()) <= comparison["proven_ratio"]
    return claims


def trial(random):
    """The claims, and the one that is due if the effect is five errors past the threshold."""
    effect, launches = random.choice([1.1, 1.25, 1.6]), random.choice([1, 3, 5])
    spread = random.choice([0.005, 0.01, 0.02])
    noise = Noise(spread, spread / 2, heavy=True, slow_launches=0.02)
    truth = SCENARIOS[random.integers(len(SCENARIOS))](random, effect)
    changes = {
        "slow": lambda key: truth.slow.get(key, 1),
        "tail": lambda key: (key in truth.tails) * (effect - 1) / 3,
    }
    offsets = {}
    for side, change in {"a": {}, "b": changes}.items():
        made = []
        for name in (f"{side}{number}" for number in range(launches)):
            offset = truth.odd * (name == "a0" and launches > 1)
            launch, offsets[name] = simulate_launch(
                random, noise, truth.keys, **change, offset=offset, name=name, hosts=HOSTS
            )
            made.append(launch)
        save(f"{side}.h5", made)
    [comparison] = ask("a.h5", "b.h5")[1]["comparisons"]
    error = np.sqrt(2.7 / launches) * spread
    if truth.tails:
        error = np.hypot(error, np.sqrt(3 * (effect - 1) / (90 * launches)) / effect)
    is_clear = launches > 1 and np.log(effect / THRESHOLD) > 5 * error
    if truth.odd:
        is_clear = launches > 1 and 2 * comparison["counts"]["regressed"] < len(truth.keys)
    return judge(comparison, truth, offsets), truth.due if is_clear else ""


def cliffs(random, trials):
    wrong = Score("Times that only grow, all noise", "a summary names a cliff", at_most=0.05)
    found = Score("Two sizes take four times as long", "a summary names them", at_least=0.8)
    noise = Noise(0.1, 0.02, heavy=True)
    for score, slow in ((wrong, {}), (found, dict.fromkeys(COLLECTIVES[1:3], 4))):
        for _ in range(trials):
            made = [
                simulate_launch(
                    random, noise, COLLECTIVES, lambda key, slow=slow: slow.get(key, 1)
                )[0]
                for _ in range(random.choice([1, 3]))
            ]
            common.measure("ddlb-report", "-o", "a.pdf", save("a.h5", made))
            page = run("pdftotext", "-l", 1, "a.pdf", "-").stdout
            score.add(("2 KiB to 4 KiB take" if slow else "times as long") in page)
    return wrong, found


def scores(random, trials):
    kinds = ["pattern", "cause", "slow rank", "unstable", "odd launch", "bound"]
    wrong = {kind: Score("The mix", f"{kind}: wrong where said", at_most=0.05) for kind in kinds}
    given = {
        kind: Score("The mix", f"{kind}: said where clear", at_least=0.8) for kind in kinds[:-1]
    }
    for _ in range(4 * trials):
        claims, due = trial(random)
        for kind, is_true in claims.items():
            wrong[kind].add(not is_true)
        if due:
            given[due].add(claims.get(due))
    return [*wrong.values(), *given.values(), *cliffs(random, trials // 4)]
