"""A card without a GPU: NumPy arrays, the kernels' own sources on the CPU, and cuBLAS in NumPy."""

import ctypes
import hashlib
import os
import re
import subprocess
from ctypes import CFUNCTYPE, POINTER, c_float, c_int, c_size_t, c_void_p
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np

from minitransformer.kernels.cuda import launcher
from tests.gpu.numpy_cublaslt import NumpyCublasLt
from tests.gpu.trusting import Trusting

HEADER = Path(__file__).with_name("emulator.h").read_text(encoding="utf-8")
FAULTS = [
    None,
    "part of a warp missed a warp-wide instruction",
    "part of a block missed a barrier",
    "a misaligned access",
    "a grid or block that CUDA refuses",
]
FLAGS = ["-std=c++17", "-O1", "-w", "-shared", "-fPIC", "-fno-strict-aliasing"]
# Each library keeps its own shared memory, and fibers may change stacks.
FLAGS += ["-fno-gnu-unique", "-fvisibility-inlines-hidden", "-fno-stack-protector"]
MARGIN = 4096  # bytes on each side of an array, which read as NaN and must not be written


class KernelFault(Exception):
    pass


def built(source, folder):
    """A kernel source as a library, with emulator.h in place of hardware.cuh."""
    hardware = launcher.text_of("hardware.cuh")
    assert hardware in source
    exports = [f"EXPORT({name})" for name in re.findall(r"^KERNEL (\w+)\(", source, re.MULTILINE)]
    program = "\n".join([source.replace(hardware, HEADER), *exports])
    library = (
        Path(folder) / f"{hashlib.sha256(repr((FLAGS, program)).encode()).hexdigest()[:16]}.so"
    )
    if not library.exists():
        aside = library.with_suffix(f".{os.getpid()}")
        command = ["g++", *FLAGS, "-xc++", "-", "-o", aside]
        run = subprocess.run(command, input=program, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        aside.replace(library)
    return ctypes.CDLL(str(library))


def run(library, name, grid, threads, arguments, reverse=False):
    """arguments: the address of an array of each argument's address, as the driver takes them."""
    x, y = (*grid, 1)[:2]
    if fault := FAULTS[library[f"run_{name}"](x, y, threads, c_void_p(arguments), reverse)]:
        raise KernelFault(f"{name}: {fault}")


def poisoned(shape, dtype=float):
    """Every float in it is a NaN, so a result that uses memory before writing it is one too."""
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[:] = 0xFF
    return array


class EmulatedCard:
    """Stands in for kernels.cuda.card.Card."""

    xp, name, memory = np, "emulated", 1 << 30
    empty = staticmethod(poisoned)

    def __init__(self, folder, capability=90):
        self.folder, self.capability, self.kept = folder, capability, {}
        self.cublas = numpy_cublas()
        self.cublaslt, self.checker = NumpyCublasLt(), Trusting()
        self.reverse = False
        self.launched = []
        self.edit = lambda source: source  # where a test plants a bug

    def address(self, array):
        return array.__array_interface__["data"][0]

    def stream(self):
        return 0

    def compile(self, source, name):
        library = built(self.edit(source), self.folder)
        return lambda grid, block, values: self.launch(library, name, grid, *block, values)

    def launch(self, library, name, grid, threads, values):
        """Each array is lent to the kernel as a copy between two margins."""
        self.launched.append(name)
        copies, cells = {}, []
        for value in values:
            if isinstance(value, np.ndarray):
                place = self.address(value), value.nbytes
                if place not in copies:
                    start = MARGIN + place[0] % 16
                    padded = poisoned(start + value.nbytes + MARGIN, np.uint8)
                    padded[start:-MARGIN] = value.reshape(-1).view(np.uint8)
                    copies[place] = padded, start
                padded, start = copies[place]
                value = np.uint64(self.address(padded) + start)
            cells.append(np.array(value))
        addresses = np.array([self.address(cell) for cell in cells], np.uint64)
        run(library, name, grid, threads, self.address(addresses), self.reverse)
        for (address, size), (padded, start) in copies.items():
            if min(padded[:start].min(), padded[-MARGIN:].min()) != 0xFF:
                raise KernelFault(f"{name}: a write outside an array")
            ctypes.memmove(address, self.address(padded) + start, size)


# From library_types.h, and the combinations from the manual's table for cublasGemmEx.
TYPES = {0: np.dtype(np.float32), 2: np.dtype(np.float16), 14: np.dtype(ml_dtypes.bfloat16)}
INVALID_VALUE, NOT_SUPPORTED = 7, 15


def column_major(address, data_type, rows, columns, leading):
    dtype = TYPES[data_type]
    size = (leading * (columns - 1) + rows) * dtype.itemsize
    flat = np.frombuffer((ctypes.c_char * size).from_address(address), np.uint8)
    strides = dtype.itemsize, leading * dtype.itemsize
    return np.ndarray((rows, columns), dtype, flat, strides=strides)


def numpy_cublas():
    """C functions with the prototypes of cublas_api.h, so that the calls cross a real boundary."""
    calls = []

    def gemm(handle, ta, tb, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, *rest):
        c, c_type, ldc, compute, algorithm = rest
        calls.append("gemm")
        a_shape, b_shape = (k, m) if ta else (m, k), (n, k) if tb else (k, n)
        if handle != 1 << 40 or lda < a_shape[0] or ldb < b_shape[0] or ldc < m:
            return INVALID_VALUE
        if a_type != b_type or c_type not in (0, a_type) or (compute, algorithm) != (68, -1):
            return NOT_SUPPORTED
        a = column_major(a, a_type, *a_shape, lda).astype(np.float32)
        b = column_major(b, b_type, *b_shape, ldb).astype(np.float32)
        c = column_major(c, c_type, m, n, ldc)
        with np.errstate(all="ignore"):
            result = alpha[0] * ((a.T if ta else a) @ (b.T if tb else b))
            c[...] = result + beta[0] * c.astype(np.float32) if beta[0] else result
        return 0

    def create(handle):
        handle[0] = 1 << 40  # too large to survive being passed as an int
        return 0

    def recorder(name):
        return lambda *_: calls.append(name) or 0

    def function(*types):
        return CFUNCTYPE(c_int, *types)

    matrix, factor = (c_void_p, c_int, c_int), POINTER(c_float)
    gemm_types = c_void_p, *[c_int] * 5, factor, *matrix, *matrix, factor, *matrix, c_int, c_int
    return SimpleNamespace(
        calls=calls,
        cublasCreate_v2=function(POINTER(c_void_p))(create),
        cublasSetMathMode=function(c_void_p, c_int)(recorder("math")),
        cublasSetStream_v2=function(c_void_p, c_void_p)(recorder("stream")),
        cublasSetWorkspace_v2=function(c_void_p, c_void_p, c_size_t)(recorder("workspace")),
        cublasGemmEx=function(*gemm_types)(gemm),
    )
