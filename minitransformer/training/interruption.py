"""Stopping on request, between two steps and not in the middle of one."""

import os
import shlex
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from minitransformer.pieces import Table
from minitransformer.training.parallel.ranks import Ranks


class Interrupted(KeyboardInterrupt):
    """A run was stopped and saved. The message says how to resume it."""


def how_to_resume(folder: Path, step: int, ranks: Ranks, reference_ops: bool, own: Table) -> str:
    launcher = f"mpiexec -n {ranks.size} " if ranks.size > 1 else ""
    return (
        f"Stopped and saved at step {step}. To go on:\n"
        f"  {launcher}minitransformer train --resume --out {quoted(folder)}"
        + (" --reference-ops" if reference_ops else "")
        + (" --trust-code   (or your --use and --model, as before)" if own else "")
    )


def quoted(path: Path) -> str:
    return subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(str(path))


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """An event that Ctrl-C, or a job scheduler's SIGTERM, sets. A second one stops at once."""
    requested = threading.Event()
    if threading.current_thread() is not threading.main_thread():  # no signal comes here
        yield requested
        return

    def handle(*_: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield requested
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
