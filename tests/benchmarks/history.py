"""The cost of a history of 50 cases, against the number of nights. It should grow in proportion."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
from common import measure, print_table
from simulator import FULL, simulate_nights, write_nights


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for nights in (100, 1000, 10000):
            truth = np.outer(np.arange(nights) > nights / 2, np.arange(50) < 5) * 0.1
            write_nights("a.csv", simulate_nights(np.random.default_rng(1), FULL, truth))
            measure("ddlb-store", "import", "--force", "-o", "a.h5", "a.csv")
            verdict = measure("ddlb-compare", "--history", "a.h5", statuses=(1,))
            report = measure("ddlb-report", "--history", "a.h5", "-o", "a.pdf")
            size = Path("a.pdf").stat().st_size / 2**20
            figures = (verdict.seconds, report.seconds, report.peak_mib, size)
            rows.append([f"{nights:,}", *(f"{figure:.3g}" for figure in figures)])
    print_table(["Nights", "ddlb-compare s", "ddlb-report s", "Peak MiB", "PDF MiB"], rows)


if __name__ == "__main__":
    main()
