"""No kernel computes for a user before it has matched its reference on that user's GPU.

This file holds the verdicts of one process. guards.py asks for them on behalf of the pieces,
checks.py has the cases, check_process.py runs those in a child process, and remembered.py keeps
the results on disk.
"""

from collections.abc import Iterable
from contextvars import Context
from functools import cache
from typing import NamedTuple

import numpy as np

from minitransformer.backend import to_host
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.launcher import FLOAT32
from minitransformer.messages import UserError, note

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


class Checker:
    """Runs each check in this process, when its verdict is first needed."""

    def __init__(self) -> None:
        self.verdicts: dict[Check, Verdict] = {}

    def verdict(self, check: Check) -> Verdict:
        if check not in self.verdicts:
            self.ensure([check])
        return self.verdicts[check]

    def ensure(self, checks: Iterable[Check]) -> None:
        self.run(self.unknown(checks))

    def unknown(self, checks: Iterable[Check]) -> list[Check]:
        return [check for check in dict.fromkeys(checks) if check not in self.verdicts]

    def forget(self) -> dict[Check, Verdict]:
        """Drop all verdicts, and return them."""
        earlier, self.verdicts = self.verdicts, {}
        return earlier

    def run(self, checks: list[Check]) -> None:
        for check in checks:
            if check not in self.verdicts:  # one check may have needed another
                finish_queued_work()  # or an earlier kernel's fault would be blamed on this one
                self.examine(check)

    def examine(self, check: Check) -> None:
        from minitransformer.kernels.cuda.checks import verdict_on

        self.verdicts[check] = Verdict()  # which lets the kernel past its own guard
        try:
            verdict = Context().run(verdict_on, check)  # free of the caller's pieces and no_grad
        finally:
            del self.verdicts[check]
        self.record(check, verdict)
        if verdict.fault:
            try:
                finish_queued_work()
            except RuntimeError:  # after an illegal access, CUDA refuses every call
                raise UserError(
                    f"The kernel of {check.name} {verdict.reason}.\n"
                    "Run the command again, and its reference will take its place."
                ) from None

    def record(self, check: Check, verdict: Verdict) -> None:
        self.verdicts[check] = verdict


def finish_queued_work() -> None:
    to_host(card().empty(1, FLOAT32))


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
