"""An installed DDLB's own classes. They make their own inputs, so they are checked here."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ddlb_adapter import Array, Case, Missing, Run
from ddlb_arrays import to_numpy

PACKAGES = {"tp_columnwise": "TPColumnwise", "tp_rowwise": "TPRowwise"}
MODULES = {"jax": "jax_tp"}
ROWS_AT_ONCE = 512


def _set_variables() -> None:
    """DDLB and nvFuser read the launcher's variables, and each has its own meeting place."""
    address, port = os.environ["MASTER_ADDR"], os.environ["MASTER_PORT"]
    own = {"RANK": "RANK", "SIZE": "WORLD_SIZE", "LOCAL_RANK": "LOCAL_RANK"}
    for theirs, ours in (own | {"LOCAL_SIZE": "LOCAL_WORLD_SIZE"}).items():
        os.environ[f"OMPI_COMM_WORLD_{theirs}"] = os.environ[ours]
    os.environ.update(DDLB_MASTER_ADDR=address, DDLB_MASTER_PORT=port)
    os.environ["JAX_COORD_ADDR"] = f"{address}:{port}"
    # nvFuser serves its store only on a host that has that very name.
    os.environ.setdefault("NVFUSER_MASTER_ADDR", "localhost" if address == "127.0.0.1" else address)
    os.environ.setdefault("NVFUSER_MASTER_PORT", os.environ["DDLB_SPARE_PORT"])
    # Or JAX would take those variables for Open MPI 5's, and ask for mpi4py.
    os.environ.setdefault("JAX_LOCAL_DEVICE_IDS", os.environ["LOCAL_RANK"])


def _import_ddlb() -> None:
    """The folder that stands in for DDLB under CloudAI has its name, but no primitives."""
    for folder in [*sys.path, os.getcwd()]:
        if Path(folder, "ddlb", "primitives").is_dir():
            sys.path.insert(0, folder)
            break
    try:
        importlib.import_module("ddlb.primitives")
    except ModuleNotFoundError as error:
        if error.name not in ("ddlb", "ddlb.primitives"):
            raise
        advice = "install it, or put its checkout on PYTHONPATH"
        raise Missing(f"{sys.executable} has no DDLB; {advice}") from None


def _typed(text: str, like: object) -> object:
    if isinstance(like, bool):
        return text.lower() in ("true", "1")
    return int(text) if isinstance(like, int) else text


class Classes:
    def __init__(self, primitive: str, name: str) -> None:
        _set_variables()
        _import_ddlb()
        path = f"ddlb.primitives.{PACKAGES.get(primitive)}.{MODULES.get(name, name)}"
        if (
            primitive not in PACKAGES
            or not name.isidentifier()
            or not importlib.util.find_spec(path)
        ):
            raise NotImplementedError(f"this DDLB has no '{name}' for {primitive}")
        module = importlib.import_module(path)
        if name == "transformer_engine" and importlib.util.find_spec(name):
            importlib.import_module(name)  # for its version
        found = [
            kind
            for _, kind in inspect.getmembers(module, inspect.isclass)
            if kind.__module__ == path and kind.__name__.endswith(PACKAGES[primitive])
        ]
        if not found:
            raise NotImplementedError(f"this DDLB has no '{name}' for {primitive}")
        self.kind: Any = found[0]

    def prepare(self, case: Case, b_transposed: bool) -> Run:
        if case.dtype in ("tf32", "float8_e4m3") or b_transposed:
            raise NotImplementedError("DDLB has only its own layout, and no tf32 or float8")
        options = dict(getattr(self.kind, "DEFAULT_OPTIONS", {}))
        for key, text in case.options.items():
            if key not in options:
                raise NotImplementedError(f"this DDLB's class has no option '{key}'")
            options[key] = _typed(text, options[key])
        self.case, self.is_sharded = case, options.get("size") == "sharded"
        self.instance = self.kind(m=case.m, n=case.n, k=case.k, dtype=case.dtype, **options)
        run: Run = self.instance.run
        return run

    def _inputs(self, wide: type[np.floating[Any]]) -> tuple[Any, Any]:
        """The rows of A that this rank's result is for, and all of B."""
        own = self.instance
        if self.case.primitive == "tp_columnwise":
            a, b = own.A if self.is_sharded else own.A_unsharded, own.B
        else:
            rows = len(own.A_unsharded) // self.case.ranks
            a, b = own.A_unsharded[self.case.rank * rows :][:rows], own.B_unsharded
        return to_numpy(a, wide)[0], to_numpy(b, wide)[0]

    def find_flaw(
        self, result: Array, absolute: float, relative: float, show_life: Callable[[], None]
    ) -> str | None:
        a, b = self._inputs(result.dtype.type)
        if result.shape != (len(a), b.shape[1]):
            return f"the result has the shape {result.shape}, not {(len(a), b.shape[1])}"
        for first in range(0, len(a), ROWS_AT_ONCE):
            actual = result[first : first + ROWS_AT_ONCE]
            expected = a[first : first + ROWS_AT_ONCE] @ b
            wrong = np.argwhere(~(abs(actual - expected) <= absolute + relative * abs(expected)))
            if len(wrong):
                row, column = wrong[0]
                values = f"{actual[row, column]:.9g}, not {expected[row, column]:.9g}"
                return f"row {first + row}, column {column} is {values}"
            show_life()
        return None
