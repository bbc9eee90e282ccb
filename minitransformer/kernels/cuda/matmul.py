"""`@` on float32 arrays, on the tensor cores and fit for a CUDA graph, whoever wrote it.

CuPy turns `@`, `matmul`, `dot`, `tensordot` and `einsum` into three calls of its cuBLAS wrapper,
which multiplies float32 on the ordinary cores and refuses to be captured. During a step those
three go to our own handle. Shapes, broadcasting and errors stay CuPy's.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_int, c_longlong, c_void_p
from importlib import import_module
from typing import Any

import numpy as np

from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.first_use import works
from minitransformer.kernels.cuda.products import COMPUTE_32F, DATA_TYPES, DEFAULT_ALGORITHM, Handle

# cuBLAS rounds the float32 operands to these, and adds their products in float32.
COMPUTE_FAST_16F, COMPUTE_FAST_TF32 = 74, 77
FIRST_WITH_TF32 = 80
REAL = DATA_TYPES["float32"]

_START, _MATRIX = [c_void_p, *[c_int] * 5, c_void_p], [c_void_p, c_int, c_int]
_STACK = [*_MATRIX, c_longlong]
SIGNATURES: dict[str, list] = {
    "cublasGemmEx": [*_START, *_MATRIX * 2, c_void_p, *_MATRIX, c_int, c_int],
    "cublasGemmBatchedEx": [*_START, *_MATRIX * 2, c_void_p, *_MATRIX, c_int, c_int, c_int],
    "cublasGemmStridedBatchedEx": [*_START, *_STACK * 2, c_void_p, *_STACK, c_int, c_int, c_int],
}


def compute_type(products: np.dtype) -> int:
    """TF32 has float32's range. A card without it trains in float16, whose loss is scaled."""
    if products == np.float32:
        return COMPUTE_32F
    return COMPUTE_FAST_TF32 if card().capability >= FIRST_WITH_TF32 else COMPUTE_FAST_16F


def multiply(name: str, compute: int, *arguments: int) -> None:
    gpu = card()
    if Handle not in gpu.kept:
        gpu.kept[Handle] = Handle(gpu)
    handle = gpu.kept[Handle]
    if (function := f"{name} by address") not in handle.functions:
        # An object of its own: the handle declares cublasGemmEx with typed pointers.
        handle.functions[function] = gpu.cublas[name]
        handle.functions[function].argtypes = SIGNATURES[name]
    handle.follow_stream()
    handle.call(function, handle.pointer, *arguments, compute, DEFAULT_ALGORITHM)


def replacements(cublas: Any, compute: int) -> dict[str, Callable[..., None]]:
    """By the names in CuPy's wrapper, whose arguments are cuBLAS's own. Other dtypes stay there."""

    def extended(name: str, original: Callable[..., None]) -> Callable[..., None]:
        def call(handle: int, *arguments: int) -> None:
            if arguments[7] != REAL:  # the type of the first matrix
                return original(handle, *arguments)
            return multiply(name, compute, *arguments[:-2])

        return call

    def broadcast(handle: int, *arguments: int) -> None:
        *start, a, lda, b, ldb, beta, c, ldc, count = arguments
        matrices = a, REAL, lda, b, REAL, ldb, beta, c, REAL, ldc
        multiply("cublasGemmBatchedEx", compute, *start, *matrices, count)

    return {
        "gemmEx": extended("cublasGemmEx", cublas.gemmEx),
        "gemmStridedBatchedEx": extended("cublasGemmStridedBatchedEx", cublas.gemmStridedBatchedEx),
        "sgemmBatched": broadcast,
    }


@contextmanager
def matmul_on_our_handle(products: np.dtype) -> Iterator[None]:
    """Within this block, on the tensor cores unless `products` is float32."""
    if not works("matmul", products) or card().xp is np:  # the latter is an emulated card
        yield
        return
    cublas = import_module("cupy_backends.cuda.libs.cublas")
    ours = replacements(cublas, compute_type(products))
    originals = {name: getattr(cublas, name) for name in ours}
    vars(cublas).update(ours)
    try:
        yield
    finally:
        vars(cublas).update(originals)
