"""The GPU of this process: what kernels ask of CuPy and of the driver."""

import ctypes
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from minitransformer.backend import Array

MANAGEMENT_LIBRARY = "nvml.dll" if sys.platform == "win32" else "libnvidia-ml.so.1"
COMPILER_OPTIONS = ("--std=c++17",)


class Card:
    """CuPy's current device. CUDA_VISIBLE_DEVICES chooses it."""

    checker: Any  # a first_use.Checker, which knows which kernels are right on this card

    def __init__(self, xp: Any, cuda_version: int) -> None:
        self.xp, self.empty, self.cuda_version = xp, xp.empty, cuda_version
        self.number: int = xp.cuda.runtime.getDevice()
        properties = xp.cuda.runtime.getDeviceProperties(self.number)
        self.name: str = properties["name"].decode()
        self.capability: int = 10 * properties["major"] + properties["minor"]
        self.memory: int = properties["totalGlobalMem"]
        self.kept: dict[Any, Any] = {}  # compiled kernels and library handles

    def compile(self, source: str, name: str) -> Callable[..., None]:
        """A function of (grid, block, arguments). CuPy keeps compiled sources on disk."""
        return self.xp.RawModule(code=source, options=COMPILER_OPTIONS).get_function(name)

    def address(self, array: Array) -> int:
        if not isinstance(array, self.xp.ndarray):
            raise TypeError(f"a {type(array).__name__} on the host was given to the GPU")
        return array.data.ptr

    def stream(self) -> int:
        return self.xp.cuda.get_current_stream().ptr

    def versions(self) -> dict[str, object]:
        """Of all that lies between a kernel's source and the card."""
        versions = {
            "driver": driver_release(),
            "CUDA": self.xp.cuda.runtime.driverGetVersion(),
            "CuPy": self.xp.__version__,
            "NVRTC": self.xp.cuda.nvrtc.getVersion(),
        }
        with suppress(OSError, RuntimeError):  # then its check fails, and says so
            versions["cuBLAS"] = self.cublaslt.cublasLtGetVersion()
        return versions

    @cached_property
    def cublas(self) -> Any:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)

    @cached_property
    def cublaslt(self) -> Any:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return ctypes.CDLL(load_nvidia_dynamic_lib("cublasLt").abs_path)


def driver_release() -> str:
    """Such as "570.86.15". CUDA itself tells only which CUDA version the driver runs."""
    release = ctypes.create_string_buffer(80)
    with suppress(OSError):  # some containers leave this library out
        library = ctypes.CDLL(MANAGEMENT_LIBRARY)
        if library.nvmlInit_v2() == 0:
            library.nvmlSystemGetDriverVersion(release, len(release))
            library.nvmlShutdown()
    return release.value.decode()


_card: Card | None = None


def card() -> Card:
    assert _card is not None, "open_device('cuda') comes first"
    return _card


def is_open() -> bool:
    return _card is not None


def use(opened: Card) -> None:
    global _card
    _card = opened
