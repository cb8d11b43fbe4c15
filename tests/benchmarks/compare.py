"""ddlb-compare against an h5py and SciPy script that reaches the same verdicts, and its growth.

Each side is one launch of 10,000 cases, with one round of 50 iterations unless the row says
otherwise. A tenth of the candidate's cases are 25% slower.
"""

import csv
import io
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import measure, print_table

SCRIPT = Path(__file__).resolve().parents[1] / "cli/store/scipy_rule.py"
CASES, ITERATIONS, REPEATS = 10_000, 50, 5


def write_side(path, cases, rounds, seed):
    random = np.random.default_rng(seed)
    text = path.with_suffix(".csv")
    with text.open("w") as file:
        file.write("run,primitive,bytes,round,time_us\n")
        for case in range(cases):
            typical = (20 + case / 10) * (1.25 if seed and case % 10 == 0 else 1)
            typical *= random.lognormal(0, 0.01)
            for round_ in range(rounds):
                start = f"side{seed},all_reduce,{1024 * (case + 1)},{round_},"
                times = typical * random.lognormal(0, 0.02, ITERATIONS)
                file.writelines(f"{start}{time:.3f}\n" for time in times.tolist())
    measure("ddlb-store", "import", "-o", path, text)
    text.unlink()
    return path


def write_sides(folder, cases, rounds=1):
    return [write_side(folder / f"{cases}-{rounds}-{s}.h5", cases, rounds, s) for s in (0, 1)]


def in_turn(*commands):
    """Each command's median seconds and peak memory."""
    turns = [[measure(*each, statuses=(0, 1, 3)) for each in commands] for _ in range(REPEATS)]
    return [
        (statistics.median(cost.seconds for cost in costs), max(cost.peak_mib for cost in costs))
        for costs in zip(*turns, strict=True)
    ]


def check_same_verdicts(paths):
    ours = measure("ddlb-compare", "--format", "csv", *paths, statuses=(1, 3)).stdout
    theirs = measure(sys.executable, SCRIPT, *paths).stdout
    verdicts = [row["verdict"] for row in csv.DictReader(io.StringIO(ours))]
    if verdicts != [line.split()[0] for line in theirs.splitlines()]:
        sys.exit("the verdicts differ")


def row(what, ours, baseline, target):
    costs = [f"{seconds:.3f} s, {mib:.0f} MiB" for seconds, mib in (ours, baseline)]
    ratio = ours[0] / baseline[0]
    return [what, *costs, f"{ratio:.1f}×" if ratio > 1 else f"1/{1 / ratio:.0f}", target]


def against_script(what, paths):
    check_same_verdicts(paths)
    costs = in_turn(["ddlb-compare", *paths], [sys.executable, SCRIPT, *paths])
    return row(what, *costs, "1/20, under 63 MiB")


def against_fewer_cases(form, large, usual):
    costs = in_turn(*(["ddlb-compare", "--format", form, *paths] for paths in (large, usual)))
    return row(f"100,000 cases against 10,000, as {form}", *costs, "12×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        usual, large = (write_sides(Path(scratch), cases) for cases in (CASES, 10 * CASES))
        rows = [
            against_script("10,000 cases against the script", usual),
            against_script("The same with three rounds", write_sides(Path(scratch), CASES, 3)),
            against_fewer_cases("table", large, usual),
            against_fewer_cases("json", large, usual),
        ]
    print_table(["What", "ddlb-compare", "Baseline", "Ratio", "Target"], rows)
