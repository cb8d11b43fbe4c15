"""Results of any framework: waiting for one, spoiling it, and reading it. Imports none of them."""

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from ddlb_adapter import Array


def _is(result: object, module: str, kind: str) -> bool:
    return isinstance(result, getattr(sys.modules.get(module), kind, ()))


def settle(result: Any) -> Any:
    """The result as a plain array of its framework, once that has nothing left to do for it."""
    if type(result) is np.ndarray:
        return result
    if _is(result, "torch", "Tensor"):
        if hasattr(result, "to_local"):  # a DTensor
            result = result.to_local()
        return result.wait() if hasattr(result, "wait") else result
    if _is(result, "jax", "Array"):
        return result.block_until_ready()
    if hasattr(result, "__cuda_array_interface__"):
        return result
    if hasattr(result, "__dlpack__") and not hasattr(result, "__array__"):
        return np.from_dlpack(result) if result.__dlpack_device__()[0] == 1 else result
    return np.asarray(result)  # which is when a lazy array does its work


def make_current(device: str, index: int) -> None:
    """PyTorch would otherwise work, wait and make a context on GPU 0."""
    torch = sys.modules.get("torch")
    if device == "cuda" and torch and torch.cuda.is_available():
        torch.cuda.set_device(index)


def device_waiter(device: str, index: int) -> Callable[[], None]:
    """Waits for every stream of the GPU's primary context, which the frameworks share."""
    torch = sys.modules.get("torch")
    if device != "cuda":
        return lambda: None
    if torch and torch.cuda.is_initialized():
        return functools.partial(torch.cuda.synchronize, index)
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            raise RuntimeError(f"{name} failed with CUDA's error {status}")

    handle, context = ctypes.c_int(), ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(handle), index)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), handle)
    call("cuCtxSetCurrent", context)
    return lambda: call("cuCtxSynchronize")


def poison(result: Any) -> bool:
    """Fills it with NaN, so that a run which returns it unchanged shows. False if it is frozen."""
    try:
        if _is(result, "torch", "Tensor"):
            with sys.modules["torch"].inference_mode():
                result.detach().fill_(float("nan"))
        else:
            result[...] = float("nan")
    except (TypeError, ValueError, IndexError, RuntimeError):
        return False
    return True


def to_numpy(result: Any, wide: type[np.floating[Any]]) -> tuple[Array | None, str]:
    """A copy in the wide type, or None if it holds no real numbers; and its own type's name."""
    if _is(result, "torch", "Tensor"):
        name = str(result.dtype).removeprefix("torch.")
        plain = result.detach().cpu()
        result = (plain.double() if wide is np.float64 else plain.float()).numpy()
    else:
        if _is(result, "jax", "Array"):
            result = result.addressable_data(0)
        elif _is(result, "cupy", "ndarray"):
            result = result.get()
        elif not isinstance(result, np.ndarray):
            result = np.from_dlpack(result, **{"device": "cpu"})  # type: ignore[arg-type,unused-ignore]
        name = result.dtype.name
    return (np.array(result, dtype=wide) if "float" in name else None), name


def versions() -> dict[str, str]:
    """Of the frameworks that have been imported, and of what they multiply and communicate with."""
    found = {"python": sys.version.split()[0]}
    names = ["numpy", "torch", "jax", "jaxlib", "cupy", "triton", "nvfuser", "transformer_engine"]
    for name in [*names, "nvfuser_direct", "ddlb"]:
        if version := getattr(sys.modules.get(name), "__version__", None):
            found["ddlb_classes" if name == "ddlb" else name] = str(version)
    for name, describe in [("torch", _torch_libraries), ("jax", _loaded_libraries)]:
        if name in sys.modules:
            found |= {f"{name}_{key}": text for key, text in describe().items() if text}
    return {f"{name}_version": text for name, text in found.items()}


def _torch_libraries() -> dict[str, str]:
    torch = sys.modules["torch"]
    lines = [line.strip(" -") for line in torch.__config__.show().splitlines()]
    named = [line for line in lines if "Math Kernel Library" in line or "OpenBLAS" in line]
    built = [word for line in lines for word in line.split() if word.startswith("BLAS_INFO=")]
    found = {"blas": (named or built or [""])[0].split(" Product Build")[0].strip(",")}
    if torch.cuda.is_available():
        found["cuda"] = torch.version.cuda
        found["nccl"] = ".".join(map(str, torch.cuda.nccl.version()))
        found["cublas"] = _loaded_libraries().get("cublas", "")
    return found


def _loaded_libraries() -> dict[str, str]:
    """Asks the very files that this process has mapped."""
    with open("/proc/self/maps") as maps:
        paths = {line.split(maxsplit=5)[-1].strip() for line in maps}
    found = {}
    for path in paths:
        numbers = [ctypes.c_int() for _ in range(3)]
        if "/libcublas.so" in path:
            for part, number in enumerate(numbers):
                ctypes.CDLL(path).cublasGetProperty(part, ctypes.byref(number))
            found["cublas"] = ".".join(str(number.value) for number in numbers)
        elif "/libnccl.so" in path and not ctypes.CDLL(path).ncclGetVersion(
            ctypes.byref(code := ctypes.c_int())
        ):
            found["nccl"] = f"{code.value // 10000}.{code.value // 100 % 100}.{code.value % 100}"
    return found
