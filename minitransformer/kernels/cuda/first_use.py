"""No kernel computes for a user before it has matched its reference on that user's GPU.

guards.py asks for the verdicts on behalf of the pieces, and checking/ finds and keeps them.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.launcher import FLOAT32
from minitransformer.messages import note

# What is checked besides the pieces, and what happens if it fails.
FALLBACKS = {
    "casts": "CuPy converts between precisions, because our kernel",
    "cuBLAS": "CuPy computes the products in float32, because our direct call to cuBLAS",
    "cuBLASLt": "Biases take a pass of their own, because our direct call to cuBLASLt",
    "matmul": "`@` is CuPy's own, in float32, because our direct call to cuBLAS",
    "updater": "The host decides each update, because our kernel",
}


class Check(NamedTuple):
    """One compiled form of a kernel."""

    name: str  # of a piece, or in FALLBACKS
    precision: str = "float32"
    sizes: tuple[int, ...] = ()  # those that are compiled in: a row's width, or a head's two


class Verdict(NamedTuple):
    fault: str = ""  # such as "crashed"; empty if the kernel is right
    detail: str = ""  # the error measured, or the message of the exception

    @property
    def reason(self) -> str:
        return f"{self.fault} when checked on this GPU (see `minitransformer doctor`)"


@cache
def name_of(dtype: np.dtype) -> str:
    return dtype.name  # which NumPy works out anew each time


def works(name: str, dtype: np.dtype = FLOAT32) -> bool:
    """Whether one of FALLBACKS passed its check. If not, says once what happens in its place."""
    gpu = card()
    verdict = gpu.checker.verdict(Check(name, name_of(dtype)))
    if verdict.fault and (name, "noted") not in gpu.kept:
        gpu.kept[name, "noted"] = True
        note(f"{FALLBACKS[name]} {verdict.reason}.")
    return not verdict.fault
