"""Whether two ways to compute something agree, and where they first differ."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minitransformer.backend import Array, to_host


def largest(array: np.ndarray) -> float:
    return float(abs(array).max(initial=0))


def norm(array: np.ndarray) -> float:
    return float(np.linalg.norm(array))


@dataclass(frozen=True)
class Tolerance:
    """Rounding is relative, so an error is a share of the expected array's size, or of `floor`."""

    share: float
    size: Callable[[np.ndarray], float] = largest
    floor: float = 1.0
    of_a_number: float | None = None  # another share for a single number, whose floor is then 1

    def error(self, found: Array, expected: Array) -> float:
        """Infinite if the shapes differ, or the places of infinities and NaNs."""
        found, expected = np.asarray(to_host(found)), np.asarray(to_host(expected))
        if found.shape != expected.shape:
            return math.inf
        if not (finite := np.isfinite(expected)).all():
            if not np.array_equal(found[~finite], expected[~finite], equal_nan=True):
                return math.inf
            found, expected = found[finite], expected[finite]
        dtype = np.promote_types(expected.dtype, np.float32)
        gap = self.size(found.astype(dtype, copy=False) - expected)
        return gap / (max(self.size(expected), self.floor) or 1) if gap == gap else math.inf

    def allows(self, found: Array, expected: Array) -> bool:
        if self.of_a_number is not None and np.ndim(expected) == 0:
            return Tolerance(self.of_a_number).allows(found, expected)
        return self.error(found, expected) <= self.share


ROUNDING = Tolerance(2e-4)  # of a forward pass in float32


def first_difference(
    results: Iterable[tuple[str, Any, Any]], tolerance: Tolerance | None = ROUNDING
) -> str:
    """The name of the first (name, found, expected) whose two differ; empty if none does.

    Without a tolerance they must be equal. Results after the first difference are not computed.
    """
    for name, found, expected in results:
        if not (tolerance.allows(found, expected) if tolerance else found == expected):
            return name
    return ""


def agree(found: Array, expected: Array, share: float = ROUNDING.share) -> bool:
    """The same, for one array."""
    return Tolerance(share).allows(found, expected)
