"""The requests that a worker takes. Each public method is one, and returns its answer."""

from __future__ import annotations

import importlib
import math
import mmap
import re
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from ddlb_adapter import Adapter, Array, Case, Run, file_version, load_file
from ddlb_arrays import device_waiter, make_current, poison, settle, to_numpy, versions
from ddlb_classes import Classes

Message = dict[str, Any]

FRAMEWORKS = {"py/torch": "ddlb_torch", "py/jax": "ddlb_jax"}
PRODUCT_TYPES = {"tf32": "float32", "float8_e4m3": "bfloat16"}
STORED_TYPES = {"tf32": "float32", "float8_e4m3": "float8_e4m3fn"}
SECONDS_BETWEEN_SIGNS = 0.1
ALIGNMENT = 64
TF32_ERROR = 2**-9


class Session:
    adapter: Adapter | Classes
    case: Case
    run: Run
    wide: type[np.floating[Any]]

    def __init__(self, memory: int, show_life: Callable[[], None]) -> None:
        self.memory, self.show_life = memory, show_life
        self.is_open = False

    def open(
        self, name: str, file: str | None, primitive: str, device: str, device_index: int
    ) -> Message:
        facts = {}
        if file:
            self.adapter = load_file(file)
            facts[re.sub(r"\W", "_", name) + "_version"] = file_version(file)
        elif name in FRAMEWORKS:
            self.adapter = importlib.import_module(FRAMEWORKS[name]).Framework(device, device_index)
        else:
            self.adapter = Classes(primitive, name.removeprefix("ddlb/"))
        self.is_open = True
        self.is_on_torch_stream = name.startswith(("py/torch", "ddlb/")) and name != "ddlb/jax"
        return {"facts": facts | versions()}

    def prepare(
        self, case: Message, shapes: Message, b_transposed: bool, uses_events: bool
    ) -> Message:
        self.release()
        self.case, self.shape, self.uses_events = Case(**case), shapes["result"], uses_events
        self.wide = np.float64 if self.case.dtype == "float64" else np.float32
        if uses_events and not self.is_on_torch_stream:
            raise NotImplementedError("cuda_event sees only PyTorch's stream; use cpu_clock")
        make_current(self.case.device, self.case.device_index)
        if isinstance(self.adapter, Classes):
            self.run = self.adapter.prepare(self.case, b_transposed)
        else:
            a = self._read(shapes["a"], 0)
            b = None
            if shapes["b"] and b_transposed:
                b = self._read(shapes["b"][::-1], a.nbytes).T
            elif shapes["b"]:
                b = self._read(shapes["b"], a.nbytes)
            self.run = self.adapter.prepare(self.case, a, b)
        if not callable(self.run):
            raise TypeError(f"prepare() must return a function, not {type(self.run).__name__}")
        self.wait_for_device = device_waiter(self.case.device, self.case.device_index)
        self.wait_for_device()
        return {}

    def _read(self, shape: list[int], offset: int) -> Array:
        """Aligned as a framework's own arrays are, and NumPy's are not, since BLAS can tell."""
        size = math.prod(shape) * np.dtype(self.wide).itemsize
        room = np.empty(size + ALIGNMENT, np.uint8)
        own = room[-room.ctypes.data % ALIGNMENT :][:size]
        with mmap.mmap(self.memory, 0) as shared:
            own[:] = np.frombuffer(shared, np.uint8, size, offset)
        return own.view(self.wide).reshape(shape)

    def iterate(self, count: int, start: int) -> Message:
        run, wait_for_device, clock = self.run, self.wait_for_device, time.monotonic_ns
        if self.uses_events:
            return {"times": self._iterate_on_events(count, start)}
        times = []
        while clock() < start:
            pass
        for _ in range(count):
            begin = clock()
            result = settle(run())
            wait_for_device()
            end = clock()
            del result
            times.append(end - begin)
            if end - start > SECONDS_BETWEEN_SIGNS * 1e9 and count > 1:
                self.show_life()
                start = end
        return {"times": times}

    def _iterate_on_events(self, count: int, start: int) -> list[int]:
        event = sys.modules["torch"].cuda.Event
        spans = [(event(enable_timing=True), event(enable_timing=True)) for _ in range(count)]
        while time.monotonic_ns() < start:
            pass
        for begin, end in spans:
            begin.record()
            settle(self.run())
            end.record()
        self.wait_for_device()
        return [round(begin.elapsed_time(end) * 1e6) for begin, end in spans]

    def _run_once(self) -> Any:
        result = settle(self.run())
        self.wait_for_device()
        return result

    def check(self, absolute: float, relative: float) -> Message:
        """Leaves the result in the shared memory, unless it has a flaw that shows here."""
        answer = self._hand_over(absolute, relative)
        self.release()
        return answer

    def _hand_over(self, absolute: float, relative: float) -> Message:
        multiplies = self.case.bytes is None
        result = self._run_once()
        if multiplies:  # the result of a collective may be its input
            earlier, is_poisoned = result, poison(result)
            self.wait_for_device()
            result = self._run_once()
            if result is earlier and not is_poisoned:
                return {"flaw": "run() gave the same frozen array twice, so it did no work"}
        values, kind = to_numpy(result, self.wide)
        proper = (PRODUCT_TYPES if multiplies else STORED_TYPES).get(
            self.case.dtype, self.case.dtype
        )
        if values is None or kind not in (proper, np.dtype(self.wide).name):
            return {"flaw": f"the result has the type {kind}, not {proper}"}
        if isinstance(self.adapter, Classes):
            return self._check_class(self.adapter, values, absolute, relative)
        fits = list(values.shape) == self.shape if multiplies else values.size == self.shape[0]
        if not fits:
            return {"flaw": f"the result has the shape {values.shape}, not {tuple(self.shape)}"}
        with mmap.mmap(self.memory, 0) as shared:
            np.frombuffer(shared, self.wide, values.size)[:] = values.ravel()
        return {"arithmetic": None if kind == proper else f"its adapter works in {kind}"}

    def _check_class(
        self, own: Classes, values: Array, absolute: float, relative: float
    ) -> Message:
        """On a GPU, JAX and Transformer Engine multiply float32 as TF32, and PyTorch may."""
        flaw = own.find_flaw(values, absolute, relative, self.show_life)
        if not flaw or self.case.device != "cuda" or self.case.dtype != "float32":
            return {"flaw": flaw}
        wider = 1 + TF32_ERROR / relative
        flaw = own.find_flaw(values, wider * absolute, wider * relative, self.show_life)
        return {"flaw": flaw, "arithmetic": None if flaw else "its class multiplies as TF32"}

    def release(self) -> Message:
        self.run = lambda: None
        torch = sys.modules.get("torch")
        if torch and torch.cuda.is_initialized():
            torch.cuda.empty_cache()
        return {}
