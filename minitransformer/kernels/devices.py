"""Where to compute, and with whose code."""

import ctypes
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from types import ModuleType

import numpy as np

from minitransformer import pieces
from minitransformer.kernels import cpu
from minitransformer.messages import UserError, note
from minitransformer.pieces import Kernel, Table

DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
NO_DEVICE = 100  # the driver's CUDA_ERROR_NO_DEVICE
MAJOR, MINOR = 75, 76  # its CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR


@dataclass(frozen=True)
class Device:
    """A device: its array module and its kernels."""

    name: str  # "cpu" or "cuda"
    description: str
    xp: ModuleType
    kernels: tuple[Kernel, ...]
    optional: bool = False  # `auto` chose it, so the CPU may take its place

    def table(self, own: Table | None = None, *, reference_ops: bool = False) -> Table:
        """The overrides to run with: the user's own pieces, then this device's kernels."""
        pieces.check_names(own or {})
        return pieces.choose(() if reference_ops else self.kernels, own or {})


CPU = Device("cpu", "the CPU", np, cpu.KERNELS)


class NoGpu(UserError):
    """This machine shows no NVIDIA GPU, so there is nothing to install."""


def open_device(name: str = "auto") -> Device:
    """`cpu`, `cuda`, or `auto`: the GPU if one works, and otherwise the CPU."""
    if name not in ("auto", "cpu", "cuda"):
        raise UserError(f"Unknown device {name!r}: choose auto, cpu or cuda.")
    return CPU if name == "cpu" else open_gpu() if name == "cuda" else best_device()


@cache
def best_device() -> Device:
    """The GPU if it works. Says which it chose, once."""
    try:
        device, why = replace(open_gpu(), optional=True), "."
    except NoGpu:
        device, why = CPU, " (no NVIDIA GPU found)."
    except UserError as error:
        device, why = CPU, f". {error}"
    note(f"Using {device.description}{why}")
    return device


def open_gpu() -> Device:
    version = driver_version()
    from minitransformer.kernels import cuda
    from minitransformer.kernels.cuda.checking.remembered import RememberingChecker
    from minitransformer.kernels.cuda.opening import newest_cuda, open_card

    card = open_card(min([version // 1000, *map(newest_cuda, capabilities())]), RememberingChecker)
    return Device("cuda", f"the GPU ({card.name})", card.xp, cuda.KERNELS)


def capabilities() -> list[int]:
    """The compute capability of each visible card, such as 75 for 7.5. This needs no CuPy."""
    found, count, card = [], ctypes.c_int(), ctypes.c_int()
    major, minor = ctypes.c_int(), ctypes.c_int()
    with suppress(OSError):
        driver = ctypes.CDLL(DRIVER)
        driver.cuDeviceGetCount(ctypes.byref(count))
        for number in range(count.value):
            driver.cuDeviceGet(ctypes.byref(card), number)
            driver.cuDeviceGetAttribute(ctypes.byref(major), MAJOR, card)
            driver.cuDeviceGetAttribute(ctypes.byref(minor), MINOR, card)
            found.append(10 * major.value + minor.value)
    return found


def driver_version() -> int:
    """The newest CUDA that the driver runs, such as 12080.

    Asked of the driver itself, because importing CuPy to learn that there is none takes a second.
    """
    try:
        driver = ctypes.CDLL(DRIVER)
    except OSError:
        raise NoGpu(
            "No NVIDIA driver was found. Install one, or use --device cpu.\n"
            "On Colab, choose a GPU under Runtime > Change runtime type."
        ) from None
    status, version = driver.cuInit(0), ctypes.c_int()
    if status == NO_DEVICE:
        raise NoGpu("The NVIDIA driver sees no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES.")
    if status or driver.cuDriverGetVersion(ctypes.byref(version)):
        raise UserError(f"The NVIDIA driver does not start (error {status}). Check nvidia-smi.")
    if version.value < 12_000:
        raise UserError("The NVIDIA driver is too old: update it to one that runs CUDA 12.")
    return version.value
