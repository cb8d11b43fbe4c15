"""py/jax: the primitives as a JAX program would write them, with one device for each process."""

from __future__ import annotations

import functools
import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from ddlb_adapter import Array, Case, Run
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as Split

AXIS = "ranks"
WHOLE, ROWS, COLUMNS = Split(), Split(AXIS), Split(None, AXIS)

# How A, B and the result are split.
SPLITS = {
    "tp_columnwise": (ROWS, WHOLE, WHOLE),
    "tp_rowwise": (COLUMNS, ROWS, ROWS),
    "tp_allreduce": (COLUMNS, ROWS, WHOLE),
    "all_gather": (ROWS, WHOLE, WHOLE),
    "all_reduce": (ROWS, WHOLE, WHOLE),
    "reduce_scatter": (ROWS, WHOLE, ROWS),
    "all_to_all": (ROWS, WHOLE, ROWS),
    "send_recv": (ROWS, WHOLE, ROWS),
}


def splits(primitive: str, b_transposed: bool) -> tuple[Any, Any, Any]:
    a, b, result = SPLITS[primitive]
    return a, COLUMNS if b_transposed and b == ROWS else b, result


def by_hand(primitive: str, mesh: Any, multiply: Any, b_transposed: bool) -> Any:
    ring = [(rank, (rank + 1) % mesh.size) for rank in range(mesh.size)]
    function = {
        "tp_columnwise": lambda a, b: multiply(lax.all_gather(a, AXIS, tiled=True), b),
        "tp_rowwise": lambda a, b: lax.psum_scatter(multiply(a, b), AXIS, tiled=True),
        "tp_allreduce": lambda a, b: lax.psum(multiply(a, b), AXIS),
        "all_gather": lambda a, _: lax.all_gather(a, AXIS, tiled=True),
        "all_reduce": lambda a, _: lax.psum(a, AXIS),
        "reduce_scatter": lambda a, _: lax.psum_scatter(a, AXIS, tiled=True),
        "all_to_all": lambda a, _: lax.all_to_all(a, AXIS, 0, 0, tiled=True),
        "send_recv": lambda a, _: lax.ppermute(a, AXIS, ring),
    }[primitive]
    *inputs, output = splits(primitive, b_transposed)
    return jax.shard_map(
        function, mesh=mesh, in_specs=tuple(inputs), out_specs=output, check_vma=False
    )


def by_compiler(primitive: str, mesh: Any, multiply: Any) -> Any:
    """Left alone, XLA would gather the product and not A, which is less work to multiply."""
    whole = NamedSharding(mesh, WHOLE)
    return {
        "tp_columnwise": lambda a, b: multiply(lax.with_sharding_constraint(a, whole), b),
        "tp_rowwise": multiply,
        "tp_allreduce": multiply,
        "all_gather": lambda a, _: a,
        "all_reduce": lambda a, _: a.reshape(mesh.size, -1).sum(0),
        "reduce_scatter": lambda a, _: a.reshape(mesh.size, -1).sum(0),
    }.get(primitive)


@functools.cache
def compile_once(primitive: str, api: str, mesh: Any, precision: str, b_transposed: bool) -> Any:
    def multiply(a: Any, b: Any) -> Any:
        return jnp.matmul(a, b.T if b_transposed else b, precision=precision)

    if primitive not in SPLITS:
        return None
    *_, output = SPLITS[primitive]
    if api == "auto":
        function = by_compiler(primitive, mesh, multiply)
    else:
        function = by_hand(primitive, mesh, multiply, b_transposed)
    return function and jax.jit(function, out_shardings=NamedSharding(mesh, output))


class Framework:
    def __init__(self, device: str, index: int) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # other cases need it too
        jax.config.update("jax_platforms", device)
        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_cpu_collectives_implementation", "gloo")
        address = f"{os.environ['MASTER_ADDR']}:{os.environ['MASTER_PORT']}"
        jax.distributed.initialize(
            coordinator_address=address,
            num_processes=int(os.environ["WORLD_SIZE"]),
            process_id=int(os.environ["RANK"]),
            local_device_ids=[index],
            cluster_detection_method="deactivate",
            coordinator_bind_address=address if address.startswith("127.") else None,
        )
        devices = sorted(jax.devices(), key=lambda each: each.process_index)
        self.mesh = Mesh(np.array(devices), (AXIS,))

    def _place(self, shard: Array | None, split: Any, kind: Any) -> Any:
        if shard is None:
            return None
        shape = list(shard.shape)
        if split != WHOLE:
            shape[split == COLUMNS] *= self.mesh.size
        own = jax.device_put(shard.astype(kind), jax.local_devices()[0])
        sharding = NamedSharding(self.mesh, split)
        return jax.make_array_from_single_device_arrays(tuple(shape), sharding, [own])

    def prepare(self, case: Case, a: Array, b: Array | None) -> Run:
        api = case.options["api"]
        b_transposed = b is not None and not b.flags.c_contiguous
        precision = "highest" if case.dtype == "float32" else "default"
        function = compile_once(case.primitive, api, self.mesh, precision, b_transposed)
        if function is None or case.dtype == "float8_e4m3":
            raise NotImplementedError(f"JAX's {api} has no {case.primitive} of {case.dtype} here")
        kind = getattr(jnp, "float32" if case.dtype == "tf32" else case.dtype)
        a_split, b_split, _ = splits(case.primitive, b_transposed)
        right = self._place(b.T if b is not None and b_transposed else b, b_split, kind)
        return functools.partial(function, self._place(a, a_split, kind), right)
