"""What the runner adds to the libraries' own time, on the CPU.

Usage: cpu_engine.py [overhead] [experts] [conversion] [share]
"""

import os
import sys
import tempfile
from itertools import cycle, islice, permutations, product
from pathlib import Path
from statistics import median

import h5py
from common import measure, print_table
from harness import exported
from scipy.stats import binom

MPIRUN = ["mpirun", "-np", "2", "--bind-to", "core"]
TURNS = 48
ROUNDS = 15
SHAPES = [
    ((64, 32, 64), 5000),
    ((256, 128, 256), 200),
    ((1024, 128, 1024), 30),
    ((2048, 1024, 2048), 3),
]
GEMMS = "--primitive tp_columnwise,tp_rowwise,tp_allreduce"
COLLECTIVES = "--primitive all_reduce,all_gather,all_to_all"
LONG_SWEEPS = {
    "GEMMs, m from 1K to 4K": f"{GEMMS} -m 1K:4K:x2",
    "GEMMs up to 256x128x256": f"{GEMMS} -m 64:256:+16 -n 32:128:+32 -k 64:256:+64",
    "collectives up to 256 MiB": f"{COLLECTIVES} --bytes 1K:256M:x2",
    "collectives up to 16 KiB": f"{COLLECTIVES} --bytes 16:16K:+16 --rounds 45",
}


def sweep(store, *options, launcher=MPIRUN):
    return measure(*launcher, "ddlb-run", "--device", "cpu", "--force", "-o", store, *options)


def shape_options(shape):
    return [word for name, size in zip("mnk", shape, strict=True) for word in (f"-{name}", size)]


def median_ratio(ours, theirs):
    """With its 95% interval, which the sign test gives without assuming a distribution."""
    ratios = sorted(a / b for a, b in zip(ours, theirs, strict=True))
    outside = int(binom.ppf(0.025, len(ratios), 0.5))
    return f"{median(ratios):.3f} ({ratios[outside - 1]:.3f} to {ratios[-outside]:.3f})"


def overhead(store, primitives=("tp_columnwise", "tp_rowwise"), shapes=SHAPES):
    """Launches differ by more than the target, so many short ones take turns."""

    def time_of(program, primitive, shape, iterations):
        if program != "ddlb":
            loop = ["bare_cpu_loop", primitive, *shape, iterations, program]
            return float(measure(*MPIRUN, *loop).stdout)
        options = ["--primitive", primitive, "--dtype", "float32", *shape_options(shape)]
        sweep(store, *options, "--rounds", 1, "--num-iterations", iterations)
        return float(exported(store)[0]["median_us"])

    rows = []
    for primitive, (shape, iterations) in product(primitives, shapes):
        times = {"ddlb": [], "serialized": [], "single": []}
        for order in islice(cycle(permutations(times)), TURNS):
            for program in order:
                times[program].append(time_of(program, primitive, shape, iterations))
        ours, *bare = times.values()
        ratios = [median_ratio(ours, theirs) for theirs in bare]
        rows.append([primitive, "x".join(map(str, shape)), f"{median(ours):.1f}", *ratios])
    headings = ["over the bare loop (≤ 1.03)", "over it with MPI_THREAD_SINGLE"]
    print_table(["serial, 2 ranks", "m x n x k", "µs", *headings], rows)


def experts(store):
    overhead(store, ["ep_dispatch", "ep_combine"], SHAPES[1:3])
    for ranks, count in [(256, 256), (1024, 1024)]:
        taken = float(measure("rank_costs", "experts", ranks, count, 4096).stdout.split()[1])
        print(f"{ranks} ranks, {count} experts, 4,096 tokens each: {taken / 1e6:.2f} s to plan")


def conversion(store):
    types = ["float32", "float16", "bfloat16"]
    rows = []
    for shape, iterations in SHAPES[1:]:
        options = ["--primitive", "tp_rowwise", "--impl", "compute_only", *shape_options(shape)]
        options += ["--dtype", ",".join(types), "--rounds", ROUNDS, "--num-iterations", iterations]
        for threads, launcher in [(1, ["taskset", "-c", "0"]), ("all", [])]:
            sweep(store, *options, launcher=launcher)
            results = exported(store)
            single, *halves = (
                median(float(row["median_us"]) for row in results if row["dtype"] == dtype)
                for dtype in types
            )
            ratios = [f"{half / single:.2f}" for half in halves]
            rows.append(["x".join(map(str, shape)), threads, f"{single:.1f}", *ratios])
    print_table(["GEMM", "cores", "float32 µs", "float16 ratio", "bfloat16 ratio"], rows)


def share(store):
    rows = []
    for name, options in LONG_SWEEPS.items():
        wall = sweep(store, *options.split(), "--impl", "all;backend=mpi").seconds
        with h5py.File(store) as file:
            facts = dict(zip(file["facts"]["name"][:], file["facts"]["text"][:], strict=True))
        timed = float(facts[b"timed_seconds"])
        wall -= float(facts[b"rest_seconds"])
        count = len(exported(store))
        other = f"{(wall - timed) / count * 1e3:.2f}"
        rows.append([name, count, f"{wall:.1f}", f"{timed / wall:.1%}", other])
    headings = ["wall s", "warm-up and timed (≥ 90%)", "other ms for each"]
    print_table(["sweep, 2 ranks", "measurements", *headings], rows)


def main():
    # The bare loop leaves its threads to OpenBLAS, which sees the one core that it is bound to.
    for name in ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMPI_MCA_mpi_yield_when_idle"]:
        os.environ.pop(name, None)
    benchmarks = {each.__name__: each for each in [overhead, experts, conversion, share]}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](Path(folder) / "results.h5")
            print()


if __name__ == "__main__":
    main()
