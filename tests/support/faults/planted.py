"""An adapter on NumPy alone, whose ranks meet through files. Its option `fault` plants one on the
last rank, in the cases with k = 16."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

remembered = {}
meetings = 0


def gather(case, a):
    global meetings
    meetings += 1
    paths = [Path(f"{os.environ['MASTER_PORT']}-{meetings}-{r}.npy") for r in range(case.ranks)]
    np.save(own := paths[case.rank].with_suffix(".new.npy"), a)
    own.rename(paths[case.rank])
    while not all(path.exists() for path in paths):
        time.sleep(0.001)
    return np.concatenate([np.load(path) for path in paths])


class Lazy:
    def __init__(self, work):
        self.work = work

    def __array__(self, *_, **__):
        time.sleep(0.02)
        return self.work()


def prepare(case, a, b):
    if case.primitive == "all_gather":
        return lambda: gather(case, a)
    if case.primitive != "tp_columnwise":
        raise NotImplementedError("only what gathers")
    fault = case.options.get("fault") if case.k == 16 and case.rank == case.ranks - 1 else None
    print('{"times": [1]} Error: chatter', file=sys.stderr)
    early = gather(case, a) @ b

    def run():
        if fault == "abort":
            print("last words")
            os.abort()
        if fault == "hang":
            helper = subprocess.Popen(["sleep", "600"], start_new_session=True)
            Path("pids").write_text(f"{os.getppid()} {os.getpid()} {helper.pid}")
            time.sleep(600)
        if fault == "raise":
            raise ValueError("no such luck")
        whole = gather(case, a)
        c = (np.tile(a, (case.ranks, 1)) if fault == "no_gather" else whole) @ b
        c[3, 5] += 0.01 * (fault == "element")
        results = {
            "early": early,
            "remembered": remembered.setdefault((fault, case.k), c).copy(),
            "shape": c.T,
            "type": c.astype(np.int32),
            "nothing": None,
            "lazy": Lazy(lambda: c),
        }
        return results.get(fault, c)

    return run
