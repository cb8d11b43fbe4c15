"""Clusters and nights whose truth is known. All noise is a standard deviation of log time."""

import datetime
import json
from dataclasses import dataclass

import numpy as np
from harness import run
from launches import Launch

FIRST_NIGHT = datetime.datetime(2026, 1, 1, 2, tzinfo=datetime.UTC)


@dataclass(frozen=True)
class Noise:
    case: float = 0.01  # for each case in each launch
    launch: float = 0  # shared by a launch's cases
    night: float = 0  # shared by a night's launches
    heavy: bool = False  # Student's t with four degrees of freedom, in place of the normal
    slow_launches: float = 0  # the share that is 5% to 30% slow as a whole
    fast_pairs: float = 0  # the share of pairs of hosts that is 7% to 10% faster

    def of_cases(self, random, shape):
        if self.heavy:
            return self.case * random.standard_t(4, shape) / np.sqrt(2)
        return random.normal(0, self.case, shape)

    def of_launches(self, random, shape=()):
        slow = (random.random(shape) < self.slow_launches) * np.log(
            random.uniform(1.05, 1.3, shape)
        )
        return random.normal(0, self.launch, shape) + slow


FULL = Noise(0.01, 0.01, 0.01, heavy=True, slow_launches=0.05, fast_pairs=0.2)


def ask(*arguments):
    """ddlb-compare's exit status and JSON."""
    result = run("ddlb-compare", "--format", "json", *arguments, status=None)
    assert result.returncode != 2, result.stderr
    return result.returncode, json.loads(result.stdout)


def start_of(night, launch=0):
    start = FIRST_NIGHT + datetime.timedelta(days=int(night), minutes=15 * launch)
    return start.strftime("%Y-%m-%dT%H:%M:%SZ")


def night_of(started):
    return (datetime.datetime.fromisoformat(started) - FIRST_NIGHT).days


def simulate_nights(random, noise, truth, launches=1):
    """Log times by [night, launch, case], for a truth by [night, case]."""
    nights, cases = truth.shape
    return (
        truth[:, None, :]
        + random.normal(0, noise.night, (nights, 1, 1))
        + noise.of_launches(random, (nights, launches, 1))
        + noise.of_cases(random, (nights, launches, cases))
    )


def write_nights(path, logs, hosts=None):
    """Case i has i + 1 KiB."""
    with open(path, "w") as file:
        file.write("run,started,label.host,primitive,bytes,time_us\n")
        for night, launch in np.ndindex(logs.shape[:2]):
            host = "n" if hosts is None else f"n{hosts[night]}"
            head = f"{night}-{launch},{start_of(night, launch)},{host},all_reduce"
            times = enumerate(100 * np.exp(logs[night, launch]), 1)
            file.writelines(f"{head},{1024 * case},{time:.3f}\n" for case, time in times)
    return path


def simulate_launch(random, noise, keys, slow=None, tail=None, offset=0, **about):
    """Three rounds of 30 iterations on four ranks. `slow(key)` is a factor, or one for each rank,
    and `tail(key)` the share of iterations that take four times as long. Others may stall."""
    whole = noise.of_launches(random) + offset
    cases = {}
    for key in keys:
        level = np.log(20 + max(key.bytes, key.m * 64) / 1000) + whole + noise.of_cases(random, ())
        logs = (
            level + random.normal(0, noise.case / 2, (3, 1, 1)) + random.normal(0, 0.01, (3, 30, 4))
        )
        stalls = random.random((3, 30, 1)) < 0.002 + (tail(key) if tail else 0)
        cases[key] = list(np.exp(logs) * (1 + 3 * stalls) * (slow(key) if slow else 1))
    return Launch(cases, **about), whole
