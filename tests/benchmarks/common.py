"""What the benchmarks share: the built programs, the cost of a command, and the table."""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))
from harness import BUILD, LOOPBACK_MPI, exported

os.environ["PATH"] = f"{BUILD}/bin:{BUILD}/tests/bin:{os.environ['PATH']}"
for name, value in LOOPBACK_MPI.items():
    os.environ.setdefault(name, value)


@dataclass
class Cost:
    seconds: float
    peak_mib: float
    stdout: str


def measure(*command, statuses=(0,), keep_output=True, **options):
    """Runs a command once. GNU time reads its peak memory, since Python's own would count too."""
    with tempfile.NamedTemporaryFile("r") as usage, tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        result = subprocess.run(
            ["time", "-q", "-f", "%M", "-o", usage.name, *map(str, command)],
            stdout=output if keep_output else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
            **options,
        )
        seconds = time.perf_counter() - start
        if result.returncode not in statuses:
            sys.exit(f"{command[0]} exited with {result.returncode}:\n{result.stderr}")
        output.seek(0)
        return Cost(seconds, int(usage.read()) / 1024, output.read())


def print_table(headings, rows):
    """Prints Markdown that also reads well on a terminal."""
    lines = [[str(cell) for cell in row] for row in [headings, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)


def real_launches(name):
    """Log times by [launch, case] of a file in DDLB_TEST_DATA/repeats; None without that."""
    if not os.environ.get("DDLB_TEST_DATA"):
        return None
    launches = defaultdict(lambda: defaultdict(list))
    for row in exported(Path(os.environ["DDLB_TEST_DATA"], "repeats", f"{name}.csv.gz")):
        case = tuple(row[part] for part in ("primitive", "impl", "dtype", "m", "n", "k", "bytes"))
        launches[row["run_id"]][case].append(np.log(float(row["median_us"])))
    return np.array([[np.median(own[case]) for case in sorted(own)] for own in launches.values()])
