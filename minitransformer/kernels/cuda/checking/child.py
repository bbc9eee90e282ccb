"""Checks in a child process, since a kernel that faults or hangs ends its process's use of CUDA.

The child reports when each check begins and ends, and exits at the first fault. If it dies, the
check that it had begun last is the cause. The parent then starts another for those that remain.
"""

import faulthandler
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.checking.checker import Checker
from minitransformer.kernels.cuda.first_use import Check, Verdict
from minitransformer.kernels.cuda.opening import open_card

COMMAND = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
SECONDS = 120  # for one check, which includes compiling its kernels
PREFIX = "check: "  # of the child's reports, since libraries may print too
STOPPED_FROM_OUTSIDE = {-9, -signal.SIGTERM}  # by a scheduler, or for lack of memory
NO_VERDICT = 75  # the child's exit status after a failure that is not the kernel's


class NoVerdict(Exception):
    """The child ended for a reason that says nothing about a kernel."""


def decoded(check: list[Any], *verdict: str) -> tuple[Check, Verdict]:
    """From JSON, which has lists in place of tuples."""
    name, precision, sizes = check
    return Check(name, precision, tuple(sizes)), Verdict(*verdict)


def in_child(checks: list[Check], known: dict[Check, Verdict]) -> Iterator[tuple[Check, Verdict]]:
    """Verdicts on the checks and on any others that they need, up to the first fault."""
    request = {
        "gpu": card().number,
        "cuda": card().cuda_version,
        "checks": checks,
        "known": [[check, *verdict] for check, verdict in known.items()],
    }
    try:
        child = subprocess.run(
            COMMAND,
            input=json.dumps(request),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
    except OSError as error:
        raise NoVerdict(error.strerror) from None
    begun, ended = [], []
    for line in child.stdout.splitlines():
        if line.startswith(PREFIX):
            event, *report = json.loads(line.removeprefix(PREFIX))
            if event == "begin":
                begun.append(decoded(*report)[0])
            else:
                begun.pop()
                ended.append(decoded(*report))
    yield from ended
    if child.returncode == 0 and ended:
        return
    if not begun or child.returncode in {NO_VERDICT, *STOPPED_FROM_OUTSIDE}:
        last_words = child.stderr.strip().splitlines()[-1:]
        raise NoVerdict(*last_words or [f"exit status {child.returncode}"])
    if "Timeout (" in child.stderr:
        yield begun[-1], Verdict("hung", f"no result in {SECONDS} s")
    else:
        yield begun[-1], Verdict("crashed", f"exit status {child.returncode}")


def restart_watchdog() -> None:
    """Its thread needs no interpreter lock, and ends this process even if the parent is gone."""
    faulthandler.dump_traceback_later(SECONDS, exit=True)


def report(*message: object) -> None:
    print(f"\n{PREFIX}{json.dumps(message)}", flush=True)
    restart_watchdog()


class Reporter(Checker):
    def examine(self, check: Check) -> None:
        report("begin", check)
        super().examine(check)

    def record(self, check: Check, verdict: Verdict) -> None:
        report("end", check, *verdict)
        if verdict.fault:  # it may have overwritten the memory of the next check
            os._exit(0)
        super().record(check, verdict)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    restart_watchdog()
    request, reporter = json.load(sys.stdin), Reporter()
    reporter.verdicts = dict(decoded(*each) for each in request["known"])
    try:
        open_card(request["cuda"], Checker, request["gpu"]).checker = reporter
        reporter.run([decoded(check)[0] for check in request["checks"]])
    except Exception as error:  # a kernel's own exceptions are verdicts, and never get here
        print(f"{type(error).__name__}: {error}".splitlines()[0], file=sys.stderr, flush=True)
        os._exit(NO_VERDICT)
    os._exit(0)
