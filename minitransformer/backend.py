"""Which array module computes: NumPy for host arrays, CuPy for arrays on a GPU."""

import sys
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

# A NumPy or a CuPy array. The two share an interface but no base class.
Array: TypeAlias = Any


def array_module(array: Array) -> ModuleType:
    """NumPy or CuPy: the module whose functions work on this array."""
    cupy = sys.modules.get("cupy")  # no array can be CuPy's unless someone has imported it
    return cupy if cupy is not None and isinstance(array, cupy.ndarray) else np


def to_host(array: Array) -> np.ndarray:
    """The array as a NumPy array. From a GPU this is a copy, and waits for the GPU to finish."""
    return np.asarray(array) if array_module(array) is np else array.get()
