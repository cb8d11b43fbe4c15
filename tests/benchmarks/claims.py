"""Prints the table of docs/decision-rule.md: how often each kind of claim is wrong, and how often
what is there is found.

    python3 tests/benchmarks/claims.py [--trials N] [KIND]...

The rows on real launches need DDLB_TEST_DATA. test_claims.py runs a short version.
"""

import argparse
import contextlib
import importlib
import tempfile

import numpy as np
from common import print_table

KINDS = ["sweep", "history", "explanation", "fleet", "drain", "ranking", "stopping", "workload"]


def scores(kind, trials, seed=1):
    return importlib.import_module(f"{kind}_claims").scores(np.random.default_rng(seed), trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS)
    parser.add_argument("--trials", type=int, default=400)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for kind in arguments.kinds:
            rows = [score.cells() for score in scores(kind, arguments.trials)]
            print_table(["Truth", "Claim", "Rate", "Of", "Target"], rows)
            print()


if __name__ == "__main__":
    main()
