"""mpirun -np 2 ddlb-run --primitive tp_columnwise --dtype float32 --adapter adapter.py"""

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist


def prepare(case: Any, a: Any, b: Any) -> Callable[[], Any]:
    if case.primitive != "tp_columnwise":
        raise NotImplementedError("only tp_columnwise")
    device = torch.device(f"cuda:{case.device_index}" if case.device == "cuda" else "cpu")
    if case.device == "cuda":
        torch.cuda.set_device(device)
    if not dist.is_initialized():
        dist.init_process_group(device_id=device if case.device == "cuda" else None)
    a, b = (torch.from_numpy(x).to(device, getattr(torch, case.dtype)) for x in (a, b))
    whole = a.new_empty(case.m, case.k)

    def run() -> Any:
        dist.all_gather(list(whole.chunk(case.ranks)), a)
        return whole @ b

    return run
