"""The GPU of this process: the one place that imports CuPy and asks the driver."""

import ctypes
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from minitransformer.backend import Array
from minitransformer.messages import UserError

if TYPE_CHECKING:
    from minitransformer.kernels.cuda.first_use import Checker

MANAGEMENT_LIBRARY = "nvml.dll" if sys.platform == "win32" else "libnvidia-ml.so.1"
COMPILER_OPTIONS = ("--std=c++17",)
INSTALL = 'pip install "minitransformer[cuda{0}]"'  # Windows' cmd knows no single quotes


class Card:
    """CuPy's current device. CUDA_VISIBLE_DEVICES chooses it."""

    checker: "Checker"  # knows which kernels are right on this card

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


def newest_cuda(capability: int) -> int:
    """Of our extras. CUDA 13 dropped the cards before Turing, though its driver still runs them."""
    return 13 if capability >= 75 else 12


def open_card(cuda_version: int, number: int | None = None) -> Card:
    """The card, ready to compute. cuda_version, such as 12, suits both the driver and the cards."""
    from minitransformer.kernels.cuda.remembered import RememberingChecker

    global _card
    if _card is not None:
        return _card
    install = INSTALL.format(min(cuda_version, 13))
    try:
        # CuPy knows bfloat16 only if ml_dtypes is there when it is imported.
        import ml_dtypes  # noqa: F401, I001
        import cupy
    except ImportError as error:
        cause = "is not installed" if isinstance(error, ModuleNotFoundError) else "does not load"
        name = "ml_dtypes" if error.name == "ml_dtypes" else "CuPy"
        raise UserError(
            f"The GPU needs CuPy and ml_dtypes, and {name} {cause}: {install}"
        ) from None
    if int(cupy.__version__.split(".")[0]) < 14:
        raise UserError(f"CuPy {cupy.__version__} is too old. Uninstall it, then: {install}")
    try:
        if number is not None:
            cupy.cuda.runtime.setDevice(number)
        opened = Card(cupy, cuda_version)
        if (built_for := cupy.cuda.nvrtc.getVersion()[0]) > newest_cuda(opened.capability):
            raise UserError(
                f"This CuPy is built for CUDA {built_for}, which dropped the {opened.name}.\n"
                f"pip uninstall cupy-cuda{built_for}x, then: {install}"
            )
        opened.empty(1)
        opened.compile('extern "C" __global__ void nothing() {}', "nothing")
        _ = opened.cublas
    except UserError:
        raise
    except Exception as error:  # CuPy, NVRTC and the loader share no narrower class
        raise UserError(explained(error, install)) from None
    opened.checker, _card = RememberingChecker(), opened
    return opened


def explained(error: Exception, install: str) -> str:
    cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    if "InsufficientDriver" in cause:
        return f"This CuPy is built for a newer NVIDIA driver. Uninstall it, then: {install}"
    if isinstance(error, MemoryError) or "MemoryAllocation" in cause:
        return "The GPU's memory is full. nvidia-smi shows which programs hold it."
    return f"The GPU cannot be used ({cause}).\nIf a CUDA library is missing: {install}"
