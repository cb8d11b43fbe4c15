"""py/torch: the primitives as a PyTorch program would write them."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from ddlb_adapter import Array, Case, Missing, Run
from torch import Tensor

# PyTorch 2.13 renames these two.
all_gather = getattr(dist, "all_gather_single", None) or dist.all_gather_into_tensor
reduce_scatter = getattr(dist, "reduce_scatter_single", None) or dist.reduce_scatter_tensor


def then(result: Tensor, *steps: Callable[[], object]) -> Run:
    def run() -> Tensor:
        for step in steps:
            step()
        return result

    return run


def c10d(case: Case, a: Tensor, b: Tensor | None) -> Run | None:
    """Into buffers that are made beforehand, as the native cases are."""
    rows, ranks, bind = len(a), case.ranks, functools.partial
    if b is not None and case.primitive == "tp_columnwise":
        whole, c = a.new_empty(rows * ranks, a.shape[1]), a.new_empty(rows * ranks, b.shape[1])
        return then(c, bind(all_gather, whole, a), bind(torch.mm, whole, b, out=c))
    if b is not None:
        c = a.new_empty(rows, b.shape[1])
        multiply = bind(torch.mm, a, b, out=c)
        if case.primitive == "tp_allreduce":
            return then(c, multiply, bind(dist.all_reduce, c))
        own = a.new_empty(rows // ranks, b.shape[1])
        return then(own, multiply, bind(reduce_scatter, own, c))

    lengths = {"all_gather": rows * ranks, "reduce_scatter": rows // ranks}
    out = a.new_empty(lengths.get(case.primitive, rows))
    if case.primitive == "send_recv" and ranks > 1:
        send = dist.P2POp(dist.isend, a, (case.rank + 1) % ranks)
        receive = dist.P2POp(dist.irecv, out, (case.rank - 1) % ranks)
        return then(out, lambda: [work.wait() for work in dist.batch_isend_irecv([send, receive])])
    return {
        "all_gather": then(out, bind(all_gather, out, a)),
        "reduce_scatter": then(out, bind(reduce_scatter, out, a)),
        "all_to_all": then(out, bind(dist.all_to_all_single, out, a)),
        "all_reduce": then(a, bind(dist.all_reduce, a)),
        "broadcast": then(a, bind(dist.broadcast, a, 0)),
    }.get(case.primitive)


@functools.cache
def device_mesh(device: str) -> Any:
    return dist.device_mesh.init_device_mesh(device, (dist.get_world_size(),))


def dtensor(case: Case, a: Tensor, b: Tensor | None) -> Run | None:
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, parallel

    mesh = device_mesh(case.device)
    if b is None:
        moves = {
            "all_gather": (Shard(0), Replicate()),
            "reduce_scatter": (Partial(), Shard(0)),
            "all_reduce": (Partial(), Replicate()),
        }
        if case.primitive not in moves:
            return None
        before, after = moves[case.primitive]
        source = DTensor.from_local(a, mesh, [before], run_check=False)
        return lambda: source.redistribute(mesh, [after])

    k, n = b.shape
    if case.primitive == "tp_columnwise":
        style, split, shape = (
            parallel.ColwiseParallel(input_layouts=Shard(0)),
            0,
            (k, n * case.ranks),
        )
    else:
        output = Shard(0) if case.primitive == "tp_rowwise" else Replicate()
        style, split, shape = (
            parallel.RowwiseParallel(output_layouts=output),
            1,
            (k * case.ranks, n),
        )
    layer = parallel.parallelize_module(torch.nn.Linear(*shape, False, "meta"), mesh, style)
    weight = DTensor.from_local(b.t(), mesh, [Shard(split)], run_check=False)
    layer.weight = torch.nn.Parameter(weight, requires_grad=False)
    return functools.partial(layer, a)


@functools.cache
def compile_once(primitive: str) -> Any:
    import torch.distributed._functional_collectives as collectives

    # Past these limits it would stop compiling, in silence.
    for name in ("recompile_limit", "cache_size_limit"):
        if hasattr(torch._dynamo.config, name):
            setattr(torch._dynamo.config, name, 1 << 20)
            setattr(torch._dynamo.config, f"accumulated_{name}", 1 << 20)
    gather = getattr(collectives, "all_gather_single", None) or collectives.all_gather_tensor
    scatter = getattr(collectives, "reduce_scatter_single", None)
    scatter = scatter or collectives.reduce_scatter_tensor
    group = dist.group.WORLD
    function = {
        "tp_columnwise": lambda a, b: gather(a, 0, group) @ b,
        "tp_rowwise": lambda a, b: scatter(a @ b, "sum", 0, group),
        "tp_allreduce": lambda a, b: collectives.all_reduce(a @ b, "sum", group),
        "all_gather": lambda a, _: gather(a, 0, group),
        "reduce_scatter": lambda a, _: scatter(a, "sum", 0, group),
        "all_reduce": lambda a, _: collectives.all_reduce(a, "sum", group),
        "all_to_all": lambda a, _: collectives.all_to_all_single(a, None, None, group),
    }.get(primitive)
    return function and torch.compile(function, fullgraph=True, dynamic=False)


def compiled(case: Case, a: Tensor, b: Tensor | None) -> Run | None:
    function = compile_once(case.primitive)
    return functools.partial(function, a, b) if function else None


def async_tp(case: Case, a: Tensor, b: Tensor | None) -> Run | None:
    if case.device != "cuda":
        raise NotImplementedError("PyTorch's async TP needs a GPU")
    import torch.distributed._symmetric_memory as symmetric

    group, fused = dist.group.WORLD.group_name, torch.ops.symm_mem
    if hasattr(symmetric, "enable_symm_mem_for_group"):
        symmetric.enable_symm_mem_for_group(group)
    if case.primitive == "tp_columnwise":
        return lambda: fused.fused_all_gather_matmul(a, [b], 0, group)[1][0]
    if case.primitive == "tp_rowwise":
        return lambda: fused.fused_matmul_reduce_scatter(a, b, "sum", 0, group)
    return None


APIS = {api.__name__: api for api in (c10d, dtensor, compiled, async_tp)}


class Framework:
    def __init__(self, device: str, index: int) -> None:
        self.device = torch.device(device, index) if device == "cuda" else torch.device(device)
        torch.set_grad_enabled(False)
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # its pool would take our cores
        if device != "cuda":
            dist.init_process_group("gloo")
        elif torch.cuda.is_available():
            torch.cuda.set_device(self.device)
            dist.init_process_group("nccl", device_id=self.device)
        else:
            raise Missing(f"PyTorch {torch.__version__} sees no GPU; install its build for CUDA")

    def prepare(self, case: Case, a: Array, b: Array | None) -> Run:
        if case.dtype == "float8_e4m3":
            raise NotImplementedError("py/torch has no float8")
        torch.backends.cuda.matmul.allow_tf32 = case.dtype == "tf32"
        kind = getattr(torch, "float32" if case.dtype == "tf32" else case.dtype)
        left, right = (
            x if x is None else torch.from_numpy(x).to(self.device, kind) for x in (a, b)
        )
        api = case.options["api"]
        run = APIS[api](case, left, right)
        if run is None:
            raise NotImplementedError(f"PyTorch's {api} has no {case.primitive} here")
        return run
