"""The real PyTorch and JAX, on the CPU."""

import os
from collections import defaultdict

import pytest
from harness import SOURCE, exported, run
from jobs import facts, launch

GEMMS = {"tp_columnwise", "tp_rowwise", "tp_allreduce"}
SUMS_AND_GATHER = {"all_gather", "all_reduce", "reduce_scatter"}
COVERED = {
    "py/torch;api=c10d": GEMMS | SUMS_AND_GATHER | {"all_to_all", "broadcast", "send_recv"},
    "py/torch;api=dtensor": GEMMS | SUMS_AND_GATHER,
    "py/torch;api=compiled": GEMMS | SUMS_AND_GATHER | {"all_to_all"},
    "py/torch;api=async_tp": set(),
    "py/jax;api=shard_map": GEMMS | SUMS_AND_GATHER | {"all_to_all", "send_recv"},
    "py/jax;api=auto": GEMMS | SUMS_AND_GATHER,
}
QUICK = ["--device=cpu", "--num-iterations=2", "--num-warmups=0", "--rounds=1", "--retakes=0"]
SIZES = ["-m", "32", "-n", "24", "-k", "64", "-o", "a.h5"]

pytestmark = pytest.mark.skipif(
    not os.environ.get("DDLB_FRAMEWORKS_PYTHON"),
    reason="PyTorch and JAX were not tested; name their Python in DDLB_FRAMEWORKS_PYTHON",
)


def measure(ranks, *options, status=0):
    python = ["--python", os.environ["DDLB_FRAMEWORKS_PYTHON"]]
    return run(*launch(ranks), *QUICK, *SIZES, *python, *options, status=status, timeout=900)


@pytest.mark.parametrize(
    ("ranks", "types"), [(1, "float32"), (2, "float16,bfloat16,float64"), (4, "float32")]
)
def test_every_api_validates(ranks, types):
    primitives = ",".join(COVERED["py/torch;api=c10d"])
    impls = [f"--impl={impl}" for impl in COVERED]
    measure(ranks, "--primitive", primitives, "--bytes=4K", "--dtype", types, *impls)
    ran = defaultdict(set)
    for row in exported("a.h5"):
        ran[row["impl"]] |= {row["primitive"]} if row["status"] == "ok" else set()
    ran["py/torch;api=c10d"] |= {"send_recv"} if ranks == 1 else set()
    assert ran == COVERED
    for name in ("torch_version", "torch_blas_version", "jax_version", "jaxlib_version"):
        assert facts("a.h5", name), name


def test_the_sample_validates():
    measure(2, "--primitive=tp_columnwise", "--adapter", SOURCE / "samples/adapter.py")
    assert [row["status"] for row in exported("a.h5")] == ["ok"]


UNWAITED = """
import time, jax, torch
import torch.distributed as dist
import torch.distributed._functional_collectives as collectives

def prepare(case, a, b):
    if case.options["with"] == "jax":
        def slowly(x):
            time.sleep(0.05)
            return x
        shape = jax.ShapeDtypeStruct((case.m, case.n), a.dtype)
        work = jax.jit(lambda x, y: jax.pure_callback(slowly, shape, x @ y))
        return lambda: work(a, b)
    if not dist.is_initialized():
        dist.init_process_group("gloo")
    a, b = torch.from_numpy(a), torch.from_numpy(b)
    return lambda: collectives.all_reduce(a @ b, "sum", dist.group.WORLD)
"""


def test_work_that_is_still_in_flight_is_waited_for(tmp_path):
    (tmp_path / "eager.py").write_text(UNWAITED)
    options = ["--primitive=tp_allreduce", "--dtype=float32", "--adapter=eager.py", "--force"]
    measure(2, *options, "--impl=py/eager;with=torch")
    measure(1, *options, "--impl=py/eager;with=jax")
    assert float(exported("a.h5")[0]["min_us"]) > 50000
