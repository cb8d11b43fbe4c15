"""Launches of one unchanged sweep, on which `calibrate` measures the decision rule."""

import math
from functools import partial

from benchmarks import iterations, scaled
from checks import tally
from host import listed

STORE = "repeats.h5"
LAUNCHES = 10


def launch(number, host):
    """Two primitives, three schedules and six shapes."""
    m, n, k = (scaled(host, each) for each in ((4096, 8192, 16384), (1024, 4096), (4096,)))
    options = ["--primitive", "tp_columnwise,tp_rowwise", "--dtype", "bfloat16"]
    options += ["--impl", "compute_only", "--impl", "serial", "--impl", "coll_pipeline;s=4"]
    options += ["-m", listed(m), "-n", listed(n), "-k", listed(k)]
    options += ["--num-iterations", iterations(host), "--run", f"launch {number}"]
    ranks = 2 ** int(math.log2(min(host.gpus, 8)))
    return tally(host.sweep(ranks, *options, bound=True, keep_in=STORE))


def all_launches(_host):
    for number in range(1, LAUNCHES + 1):
        yield f"Launch {number} of {LAUNCHES}", partial(launch, number)
