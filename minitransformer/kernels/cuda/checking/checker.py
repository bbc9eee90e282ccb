"""The verdicts of one process."""

from collections.abc import Iterable
from contextvars import Context

from minitransformer.backend import to_host
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.checking.cases import verdict_on
from minitransformer.kernels.cuda.first_use import Check, Verdict
from minitransformer.kernels.cuda.launcher import FLOAT32
from minitransformer.messages import UserError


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
