"""What the worker needs of a framework, of DDLB's classes, or of the user's file."""

from __future__ import annotations

import hashlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Run = Callable[[], Any]


@dataclass(frozen=True)
class Case:
    """A size that does not apply is None."""

    primitive: str
    m: int | None
    n: int | None
    k: int | None
    bytes: int | None
    dtype: str
    device: str
    device_index: int
    rank: int
    ranks: int
    options: dict[str, str]


class Adapter(Protocol):
    def prepare(self, case: Case, a: Array, b: Array | None) -> Run: ...


class Missing(Exception):
    """Something is not installed or not defined, which needs no traceback."""


def load_file(path: str) -> Any:
    """The user's module, which may import its neighbours as a script would."""
    file = Path(path).resolve()
    sys.path.insert(0, str(file.parent))
    loader = importlib.machinery.SourceFileLoader(f"ddlb_adapter_{file.stem}", str(file))
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=str(file))
    spec.has_location = True
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    if not callable(getattr(module, "prepare", None)):
        raise Missing(f"'{path}' defines no function prepare(case, a, b)")
    return module


def file_version(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:12]
