"""Values for the kernels that CuPy generates, worked out by NumPy from a launch's own arguments.

Only the kernels that a training step uses are known. The structs are those of CuPy's carray.cuh.
"""

import ctypes
import math
import re
import struct
from functools import lru_cache
from typing import NamedTuple

import ml_dtypes
import numpy as np

TYPES = {"float": "f4", "double": "f8", "float16": "f2", "bfloat16": ml_dtypes.bfloat16}
TYPES |= {"bool": "?", "signed char": "i1", "unsigned char": "u1", "short": "i2", "int": "i4"}
TYPES |= {"unsigned short": "u2", "unsigned int": "u4", "long long": "i8"}
TYPES |= {"unsigned long long": "u8"}
PARAMETER = re.compile(r" ?(?:const )?(?:CArray<([\w ]+), (\d+).*?>|([\w ]+)) \w+(?:,|$)")
remembered = lru_cache(1 << 16)  # the pool hands out the same addresses again and again


class Parameter(NamedTuple):
    dtype: np.dtype
    ndim: int | None  # None for a number

    @property
    def size(self):
        return self.dtype.itemsize if self.ndim is None else 16 + 16 * self.ndim

    def layout(self, raw):
        """(address, shape, strides)"""
        address, _, *rest = struct.unpack(f"{2 + 2 * self.ndim}q", raw)
        return address, rest[: self.ndim], rest[self.ndim :]

    @remembered
    def value(self, raw):
        if self.ndim is None:
            return np.frombuffer(raw, self.dtype)[0]
        return array_at(*self.layout(raw), self.dtype)

    @remembered
    def nbytes(self, raw):
        """Of an array, with a broadcast element counted once."""
        if self.ndim is None:
            return 0
        _, shape, strides = self.layout(raw)
        return self.dtype.itemsize * (
            math.prod([n for n, s in zip(shape, strides, strict=True) if s])
        )


def array_at(address, shape, strides, dtype):
    reach = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    low, high = sum(min(0, each) for each in reach), sum(max(0, each) for each in reach)
    memory = (ctypes.c_char * (high - low + dtype.itemsize)).from_address(address + low)
    return np.ndarray(shape, dtype, memory, -low, strides)


def parameters_of(source, name):
    """Those before the first indexer. None if the kernel is not of CuPy's usual form."""
    declared = re.search(
        rf"__global__ void {re.escape(name)}\((.*?),? ?CIndexer", source, re.DOTALL
    )
    found = PARAMETER.findall(declared[1]) if declared else []
    if not found or any((array or number) not in TYPES for array, _, number in found):
        return None
    return [
        Parameter(np.dtype(TYPES[array or number]), int(ndim) if array else None)
        for array, ndim, number in found
    ]


def flat_places(indices, cdim, rdim, adim):
    each = np.arange(indices.size).reshape(indices.shape)
    return (each // (cdim * rdim) * adim + indices % adim) * rdim + each % rdim


def take(a, indices, *rest):
    """CuPy 14.3 passes cdim * rdim, and earlier ones pass ldim and cdim."""
    *sizes, rdim, adim, out = rest
    cdim = sizes[1] if len(sizes) == 2 else sizes[0] // rdim
    out[...] = a.flat[flat_places(np.broadcast_to(indices, out.shape), cdim, rdim, adim)]


def scatter(add):
    def run(values, indices, cdim, rdim, adim, a):
        values, indices = np.broadcast_arrays(values, indices)
        places = np.unravel_index(flat_places(indices, cdim, rdim, adim), a.shape)
        np.add.at(a, places, values) if add else a.__setitem__(places, values)

    return run


def concatenate(addresses, axis, starts, strides, out):
    for address, part, steps in zip(
        addresses, np.split(out, starts[1:], axis), strides, strict=True
    ):
        if part.size:
            part[...] = array_at(int(address), part.shape, steps.tolist(), out.dtype)


def matrix_addresses(base, *rest):
    """CuPy 14.3 passes each matrix's first element, and earlier ones an address and a step."""
    *step, out = rest
    if step:
        out[...] = base + step[0] * np.arange(out.shape[-1], dtype=out.dtype)
    else:
        out[...] = base.ctypes.data + np.tensordot(base.strides, np.indices(base.shape), 1)


def prepare_indexing(index, length, stride, out):
    out += stride * (index % length)


def elementwise(function):
    def run(*arguments):
        *inputs, out = arguments
        out[...] = function(*inputs)

    return run


def reduction(function):
    """CuPy has put the reduced axes first."""
    return lambda x, out: np.copyto(
        out, function(x.reshape(-1, out.size), axis=0).reshape(out.shape), casting="unsafe"
    )


REDUCTIONS = "sum", "mean", "max", "min", "argmax", "all", "any"
KERNELS = {
    "copy": elementwise(lambda x: x),
    "fill": elementwise(lambda x: x),
    "where": elementwise(np.where),
    "arange": lambda start, step, out: np.copyto(out, start + step * np.arange(out.size)),
    "mat_ptrs": matrix_addresses,
    "take": take,
    "scatter_add": scatter(add=True),
    "scatter_update": scatter(add=False),
    "prepare_array_indexing": prepare_indexing,
    "concatenate": concatenate,
} | {name: reduction(getattr(np, name)) for name in REDUCTIONS}


def function_of(name):
    """None if this kernel's values are not known."""
    name = name.removeprefix("cupy_").partition("__")[0]
    ufunc = getattr(np, name, None)
    return KERNELS.get(name) or (elementwise(ufunc) if isinstance(ufunc, np.ufunc) else None)
