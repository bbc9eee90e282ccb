"""Matrix products on the tensor cores, by calling cuBLAS directly.

CuPy's `@` can neither add to its output nor give float32 from 16-bit inputs, which weight
gradients need, and it refuses to run while a CUDA graph is being captured.
"""

from ctypes import POINTER, byref, c_float, c_int, c_size_t, c_void_p
from functools import cache
from typing import Literal

import numpy as np

from minitransformer.backend import Array
from minitransformer.kernels.cuda.card import Card, card
from minitransformer.kernels.cuda.first_use import works

DATA_TYPES = {"float32": 0, "float16": 2, "bfloat16": 14}
COMPUTE_32F = 68
DEFAULT_ALGORITHM = -1
FULL_PRECISION_SUMS = 16  # a product that is split along its inner axis still adds in float32
ALLOCATION_FAILED = 3
WORKSPACE_BYTES = 32 << 20

_MATRIX, _FACTOR = [c_void_p, c_int, c_int], POINTER(c_float)
SIGNATURES: dict[str, list] = {
    "cublasCreate_v2": [POINTER(c_void_p)],
    "cublasSetMathMode": [c_void_p, c_int],
    "cublasSetStream_v2": [c_void_p, c_void_p],
    "cublasSetWorkspace_v2": [c_void_p, c_void_p, c_size_t],
    "cublasGemmEx": [
        c_void_p,
        *[c_int] * 5,
        _FACTOR,
        *_MATRIX * 2,
        _FACTOR,
        *_MATRIX,
        c_int,
        c_int,
    ],
}


class Handle:
    """A cuBLAS handle of our own, which follows CuPy's current stream."""

    def __init__(self, owner: Card) -> None:
        self.card, self.pointer, self.stream = owner, c_void_p(), -1
        self.functions = {name: getattr(owner.cublas, name) for name in SIGNATURES}
        for name, function in self.functions.items():
            function.argtypes, function.restype = SIGNATURES[name], c_int
        self.workspace = owner.xp.empty(WORKSPACE_BYTES, np.uint8)
        self.call("cublasCreate_v2", byref(self.pointer))
        self.call("cublasSetMathMode", self.pointer, FULL_PRECISION_SUMS)

    def call(self, name: str, *arguments: object) -> None:
        if status := self.functions[name](*arguments):
            kind = MemoryError if status == ALLOCATION_FAILED else RuntimeError
            raise kind(f"{name} failed with cuBLAS status {status}")

    def follow_stream(self) -> None:
        if (stream := self.card.stream()) != self.stream:
            self.call("cublasSetStream_v2", self.pointer, stream)
            workspace = self.card.address(self.workspace)  # setting a stream forgets it
            self.call("cublasSetWorkspace_v2", self.pointer, workspace, WORKSPACE_BYTES)
            self.stream = stream

    def gemm(self, *arguments: object) -> None:
        self.follow_stream()
        self.call("cublasGemmEx", self.pointer, *arguments, COMPUTE_32F, DEFAULT_ALGORITHM)


@cache
def data_type(dtype: np.dtype) -> int:
    return DATA_TYPES[dtype.name]


def described(matrix: Array) -> tuple[int, int, int]:
    """Address, type and leading dimension. The rows may lie apart, but each is contiguous."""
    (pitch, step), width = matrix.strides, matrix.shape[1]
    if step != matrix.itemsize and width > 1:
        raise TypeError("a matrix for cuBLAS must have contiguous rows")
    return card().address(matrix), data_type(matrix.dtype), max(pitch // matrix.itemsize, width)


def product(
    a: Array,
    b: Array,
    transpose: Literal["", "a", "b"] = "",
    *,
    out: Array | None = None,
    add: bool = False,
    scale: float = 1.0,
) -> Array:
    """scale * a @ b, with one operand transposed if named, written or added to out."""
    rows, inner = a.shape[::-1] if transpose == "a" else a.shape
    b_inner, columns = b.shape[::-1] if transpose == "b" else b.shape
    gpu = card()
    if out is None:
        out = gpu.empty((rows, columns), a.dtype)
    if inner != b_inner or a.dtype != b.dtype or out.shape != (rows, columns):
        raise TypeError(f"no product of {a.dtype} {a.shape} and {b.dtype} {b.shape} is {out.shape}")
    if not works("cuBLAS", a.dtype):
        a, b = a.astype(np.float32, copy=False), b.astype(np.float32, copy=False)
        result = (a.T if transpose == "a" else a) @ (b.T if transpose == "b" else b) * scale
        out[...] = result + out if add else result
        return out
    if Handle not in gpu.kept:
        gpu.kept[Handle] = Handle(gpu)
    # cuBLAS reads columns where we store rows, so it sees transposes: (a b)^T = b^T a^T.
    gpu.kept[Handle].gemm(
        *(transpose == "b", transpose == "a", columns, rows, inner),
        *(byref(c_float(scale)), *described(b), *described(a)),
        *(byref(c_float(add)), *described(out)),
    )
    return out
