"""Prints the tables of docs/decision-rule.md: the rule's false alarms and power.

The measured launches come from DDLB_TEST_DATA; without it, only synthetic noise is tried. To
calibrate on your own launches, run build/tests/bin/calibrate on them.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from common import measure, print_table

NETWORKS = ("networks", "repeats/networks.csv.gz", "--every-split")
BARE_METAL = ("bare metal", "repeats/bare-metal.csv.gz", "--trials", "40")
SUITES = [
    (f"GPU suite, window {number}", "repeats/gpu-suite.csv.gz", "--since", first, "--until", last)
    for number, first, last in [
        (1, "2025-01-19", "2025-03-10"),
        (2, "2025-07-02", "2025-08-10"),
        (3, "2025-10-03", "2025-11-27"),
    ]
]
FLEET = ("ten 8×H100 nodes", "public/fleet")
H100 = ("one H100", "repeats/h100.csv.gz")
H100_ROUND = ("one H100, one round", H100[1], "--one-round")
CPU = ("noisy shared CPU", "repeats/cpu.csv.gz")
CPU_ROUND = ("noisy shared CPU, one round", CPU[1], "--one-round")
CPU_MANY = ("noisy shared CPU, 10,000 cases", CPU[1], "--cases", "10000", "--trials", "50")

MEASURED = [
    (NETWORKS, "1,1", "all", 100),
    (NETWORKS, "1,1", "six-largest", 50),
    (NETWORKS, "4,1", "all", 100),
    (NETWORKS, "2,2", "all", 100),
    (NETWORKS, "3,2", "all", 100),
    *((BARE_METAL, each, "larger-half", 25) for each in ("1,1", "3,1", "2,2", "3,3")),
    *((suite, each, "tenth", 25) for suite in SUITES for each in ("1,1", "3,1", "2,2", "3,3")),
    (FLEET, "1,1", "five-neighbours", 25),
    (FLEET, "1,1", "larger-half", 25),
    (FLEET, "1,1", "tenth", 10),
    (H100, "1,1", "tenth", 25),
    (H100, "1,1", "larger-half", 25),
    (H100_ROUND, "1,1", "tenth", 25),
    (H100, "5,1", "tenth", 25),
    (H100, "1,5", "tenth", 25),
    (H100, "3,3", "tenth", 10),
    (H100, "5,5", "tenth", 10),
    *((H100, each, half, 5) for each in ("3,3", "5,5") for half in ("larger-half", "half")),
    (CPU, "1,1", "tenth", 25),
    (CPU_ROUND, "1,1", "tenth", 25),
    (CPU_MANY, "1,1", "tenth", 25),
    (CPU, "5,1", "tenth", 25),
    (CPU_MANY, "5,1", "tenth", 25),
    (CPU, "3,3", "tenth", 25),
    (CPU, "5,5", "tenth", 25),
]

LAUNCHES, CASES, ROUNDS = 100, 100, 3

# Each gives the logarithm of every launch's error in every case. Rounds add a further 1%.
NOISES = {
    "normal, 2%": lambda random: random.normal(0, 0.02, (LAUNCHES, CASES)),
    "heavy tails: 1.5% times Student's t(3)": lambda random: (
        0.015 * random.standard_t(3, (LAUNCHES, CASES))
    ),
    "one-sided: exponential, 3%": lambda random: random.exponential(0.03, (LAUNCHES, CASES)),
    "uneven: 0.5% to 5% by case": lambda random: (
        random.normal(0, 1, (LAUNCHES, CASES))
        * random.permutation(np.geomspace(0.005, 0.05, CASES))
    ),
    "whole launches: 4%, and 1% by case": lambda random: (
        random.normal(0, 0.04, (LAUNCHES, 1)) + random.normal(0, 0.01, (LAUNCHES, CASES))
    ),
}
SYNTHETIC_LAUNCHES = ["1,1", "5,1", "3,3", "5,5"]


def rates(path, launches, slowdown, options=()):
    """Unchanged: exit 1, exit 0, PASS. Slowed: exit 1, exit 1 or 3, PASS, cases that regressed."""
    output = measure("calibrate", path, "--launches", launches, "--slowdown", slowdown, *options)
    cells = output.stdout.replace("%", "").splitlines()[-1].split()
    return [cells[column] for column in (2, 3, 8, 4, 5, 9, 6)]


def print_measured(folder):
    rows = []
    for (name, path, *options), launches, plant, slowdown in MEASURED:
        figures = rates(folder / path, launches, slowdown, [*options, "--plant", plant])
        planted = f"{plant.replace('-', ' ')} +{slowdown}%"
        rows.append([name, launches.replace(",", ":"), *figures[:3], planted, *figures[3:]])
    unchanged = ["Unchanged: exit 1", "Exit 0", "`PASS`"]
    slowed = ["Exit 1", "Exit 1 or 3", "`PASS`", "Cases"]
    print_table(["Data", "Launches", *unchanged, "Planted", *slowed], rows)


def write_launches(path, noise):
    random = np.random.default_rng(1)
    errors = noise(random)[:, :, None] + random.normal(0, 0.01, (LAUNCHES, CASES, ROUNDS))
    with path.open("w") as file:
        file.write("run,primitive,bytes,round,time_us\n")
        for (launch, case, round_), error in np.ndenumerate(errors):
            time_us = 10 * np.exp(case / 10 + error)
            file.write(f"{launch},all_reduce,{1024 * (case + 1)},{round_},{time_us:.3f}\n")


def print_synthetic(scratch):
    rows, path = [], scratch / "launches.csv"
    for name, noise in NOISES.items():
        write_launches(path, noise)
        results = [rates(path, each, 25, ["--trials", 400]) for each in SYNTHETIC_LAUNCHES]
        rows.append([name, *(f"{each[0]} / {each[4]} / {each[6]}" for each in results)])
    print_table(["Noise", *(each.replace(",", " and ") for each in SYNTHETIC_LAUNCHES)], rows)


if __name__ == "__main__":
    if os.environ.get("DDLB_TEST_DATA"):
        print_measured(Path(os.environ["DDLB_TEST_DATA"]))
        print()
    with tempfile.TemporaryDirectory() as scratch:
        print_synthetic(Path(scratch))
