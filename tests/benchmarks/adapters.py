"""What it costs to time PyTorch through a child process.

    python3 tests/benchmarks/adapters.py PYTHON      a Python with PyTorch; takes two idle cores

The plain script makes the same calls as py/torch;api=c10d, with Open MPI's barrier between them.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import measure, print_table
from harness import exported

PAIRS = 21
MPIRUN = ["mpirun", "--bind-to", "none", "-x", "OMP_NUM_THREADS=1", "-np"]

PLAIN = """
import ctypes, os, statistics, sys, time
import torch, torch.distributed as dist

rank, ranks = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
m, n, k = map(int, sys.argv[1:])
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
dist.init_process_group("gloo", f"file://{os.getcwd()}/meeting", rank=rank, world_size=ranks)
mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
mpi.MPI_Init(None, None)
world = ctypes.byref(ctypes.c_char.in_dll(mpi, "ompi_mpi_comm_world"))
gather = getattr(dist, "all_gather_single", dist.all_gather_into_tensor)
a, b = 2 * torch.rand(m // ranks, k) - 1, 2 * torch.rand(k, n) - 1
whole, c, times = torch.empty(m, k), torch.empty(m, n), []
for _ in range(305):
    mpi.MPI_Barrier(world)
    start = time.monotonic_ns()
    gather(whole, a)
    torch.mm(whole, b, out=c)
    times.append(time.monotonic_ns() - start)
slowest = torch.tensor(times[5:])
dist.all_reduce(slowest, dist.ReduceOp.MAX)
if rank == 0:
    print(statistics.median(slowest.tolist()) / 1000, flush=True)
mpi.MPI_Finalize()
os._exit(0)
"""

STARTS = """
import time
starts = []

def prepare(case, a, b):
    def run():
        starts.append(time.monotonic_ns())
        if len(starts) == 2000:
            open(f"starts{case.rank}", "w").write(" ".join(map(str, starts)))
        return a
    return run
"""


def ours(python, *options, ranks=2):
    command = ["ddlb-run", "--device=cpu", "--dtype=float32", "--python", python, "--rounds=1"]
    return measure(*MPIRUN, ranks, *command, "--retakes=0", *options, "--force", "-o", "a.h5")


def torch_gemm(python, m, n, k, *options, ranks=2):
    shape = ["--primitive=tp_columnwise", "--impl=py/torch", "-m", m, "-n", n, "-k", k]
    return ours(python, *shape, *options, ranks=ranks)


def against_plain(python, ranks, shape):
    pairs = []
    for _ in range(PAIRS):
        torch_gemm(python, *shape, "--num-iterations=300", ranks=ranks)
        Path("meeting").unlink(missing_ok=True)
        plain = float(measure(*MPIRUN, ranks, python, "plain.py", *shape).stdout.split()[-1])
        pairs.append((float(exported("a.h5")[0]["median_us"]), plain))
    own, plain = np.min(pairs, axis=0)  # since other tenants of a host only slow a launch
    low, middle, high = np.percentile([a / b - 1 for a, b in pairs], [25, 50, 75])
    spread = f"{middle:+.1%} ({low:+.1%} to {high:+.1%})"
    return [
        ranks,
        "x".join(map(str, shape)),
        f"{own:.0f} µs",
        f"{plain:.0f} µs",
        f"{own / plain - 1:+.1%}",
        spread,
    ]


def cost_of_a_case(python):
    few = torch_gemm(python, 64, 64, 64).seconds
    many = torch_gemm(python, "64:464:+2", 64, 64).seconds
    iterations = sum(55 * float(row["mean_us"]) for row in exported("a.h5")) / 1e6
    return 1000 * (many - few - iterations) / 200


def start_skew(python):
    Path("starts.py").write_text(STARTS)
    options = ["--primitive=all_reduce", "--bytes=8", "--no-validate", "--num-iterations=2000"]
    ours(python, "--adapter=starts.py", *options)
    skew = abs(np.loadtxt("starts0") - np.loadtxt("starts1"))[6:] / 1000
    return np.percentile(skew, [50, 90, 99])


def main():
    python = sys.argv[1]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("plain.py").write_text(PLAIN)
        shapes = [(1, (192, 256, 256)), (1, (512, 512, 512)), (2, (512, 256, 256))]
        rows = [against_plain(python, *shape) for shape in shapes]
        print_table(
            ["Ranks", "Shape", "ddlb-run", "Plain", "Fastest launches", "Pairs (quartiles)"], rows
        )
        print(f"\nA further case costs {cost_of_a_case(python):.0f} ms beyond its iterations.")
        print(
            "Start skew, median, 90% and 99%: {:.1f}, {:.1f}, {:.1f} µs".format(*start_skew(python))
        )


if __name__ == "__main__":
    main()
