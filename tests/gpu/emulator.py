"""A card without a GPU: NumPy arrays, the kernels' own sources on the CPU, and cuBLAS in NumPy."""

import ctypes
import hashlib
import os
import re
import subprocess
from ctypes import CFUNCTYPE, POINTER, c_float, c_int, c_longlong, c_size_t, c_void_p
from pathlib import Path

import ml_dtypes
import numpy as np

from minitransformer.course.cuda.compiler import text_of
from minitransformer.kernels.cuda import launcher
from tests.gpu.numpy_cublaslt import NumpyCublasLt
from tests.gpu.trusting import Trusting

HEADER = text_of("emulator.h")
FAULTS = [  # in the order of its enum Fault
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
        self.cublas = NumpyCublas()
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
HANDLE = 1 << 40  # too large to survive being passed as an int


def in_tf32(x):
    return ((x.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32)


# By compute type, what cuBLAS makes of float32 operands.
ROUNDED = {68: lambda x: x, 74: lambda x: x.astype(np.float16).astype(np.float32), 77: in_tf32}


def column_major(address, data_type, rows, columns, leading):
    dtype = TYPES[data_type]
    size = (leading * (columns - 1) + rows) * dtype.itemsize
    flat = np.frombuffer((ctypes.c_char * size).from_address(address), np.uint8)
    strides = dtype.itemsize, leading * dtype.itemsize
    return np.ndarray((rows, columns), dtype, flat, strides=strides)


class NumpyCublas:
    """C functions with the prototypes of cublas_api.h, so that the calls cross a real boundary."""

    def __init__(self):
        self.calls, self.stream, self.workspace = [], 0, 0
        self.submit = lambda work, compute, addresses: work()
        start, matrix = (c_void_p, *[c_int] * 5, c_void_p), (c_void_p, c_int, c_int)
        stack = *matrix, c_longlong
        self.prototypes = {
            "cublasCreate_v2": (self.create, POINTER(c_void_p)),
            "cublasSetMathMode": (lambda *_: self.calls.append("math") or 0, c_void_p, c_int),
            "cublasSetStream_v2": (self.set_stream, c_void_p, c_void_p),
            "cublasSetWorkspace_v2": (self.set_workspace, c_void_p, c_void_p, c_size_t),
            "cublasGemmEx": (self.gemm, *start, *matrix * 2, c_void_p, *matrix, *[c_int] * 2),
            "cublasGemmBatchedEx": (
                *(self.batched, *start, *matrix * 2, c_void_p, *matrix, *[c_int] * 3),
            ),
            "cublasGemmStridedBatchedEx": (
                *(self.strided, *start, *stack * 2, c_void_p, *stack, *[c_int] * 3),
            ),
        }
        for name in self.prototypes:
            setattr(self, name, self[name])

    def __getitem__(self, name):
        function, *types = self.prototypes[name]
        return CFUNCTYPE(c_int, *types)(function)

    def create(self, handle):
        handle[0] = HANDLE
        return 0

    def set_stream(self, handle, stream):
        self.calls.append("stream")
        self.stream, self.workspace = stream or 0, 0  # as the manual warns
        return 0

    def set_workspace(self, handle, address, size):
        self.calls.append("workspace")
        self.workspace = address
        return 0

    def gemm(self, *arguments):
        start, a, b, beta = arguments[:7], arguments[7:10], arguments[10:13], arguments[13]
        c = arguments[14:17]
        return self.products(start, a, b, beta, c, *arguments[17:], lambda: [(a[0], b[0], c[0])])

    def batched(self, *arguments):
        start, a, b, beta = arguments[:7], arguments[7:10], arguments[10:13], arguments[13]
        c, (count, *how) = arguments[14:17], arguments[17:]

        def places():
            tables = ((c_void_p * count).from_address(each[0]) for each in (a, b, c))
            return zip(*tables, strict=True)

        return self.products(start, a, b, beta, c, *how, places)

    def strided(self, *arguments):
        start, a, b, beta = arguments[:7], arguments[7:11], arguments[11:15], arguments[15]
        c, (count, *how) = arguments[16:20], arguments[20:]

        def places():
            for i in range(count):
                yield [at + i * step * TYPES[kind].itemsize for at, kind, _, step in (a, b, c)]

        return self.products(start, a[:3], b[:3], beta, c[:3], *how, places)

    def products(self, start, a, b, beta, c, compute, algorithm, places):
        """a, b, c: (address, type, leading dimension). places() gives each product's addresses."""
        self.calls.append("gemm")
        handle, ta, tb, m, n, k, alpha = start
        (_, a_type, lda), (_, b_type, ldb), (_, c_type, ldc) = a, b, c
        alpha, beta = (c_float.from_address(factor).value for factor in (alpha, beta))
        a_shape, b_shape = (k, m) if ta else (m, k), (n, k) if tb else (k, n)
        if handle != HANDLE or lda < a_shape[0] or ldb < b_shape[0] or ldc < m:
            return INVALID_VALUE
        computes = ROUNDED if a_type == 0 else [68]
        if a_type != b_type or c_type not in (0, a_type) or compute not in computes:
            return NOT_SUPPORTED
        if algorithm != -1:
            return NOT_SUPPORTED

        @np.errstate(all="ignore")
        def work():
            for x, y, z in places():
                x = ROUNDED[compute](column_major(x, a_type, *a_shape, lda).astype(np.float32))
                y = ROUNDED[compute](column_major(y, b_type, *b_shape, ldb).astype(np.float32))
                z = column_major(z, c_type, m, n, ldc)
                result = alpha * ((x.T if ta else x) @ (y.T if tb else y))
                z[...] = result + beta * z.astype(np.float32) if beta else result

        self.submit(work, compute, (a[0], b[0], c[0]))
        return 0
