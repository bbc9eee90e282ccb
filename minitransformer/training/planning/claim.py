"""Choosing a run's folder, and locking it so that no other run uses it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from minitransformer.files import PARTIAL
from minitransformer.messages import UserError
from minitransformer.runs.code import CODE
from minitransformer.runs.folder import CONFIG, TOKENIZER

RUNS = Path("runs")
LOCK = ".lock"
# All that a run can leave if it is killed before its config is written, but for partial files.
FIRST_FILES = {LOCK, TOKENIZER, CODE}


def default_folder(name: str, resume: bool) -> Path:
    """runs/NAME, then runs/NAME-2 and so on: the next free one, or the latest if resuming."""
    pattern = re.compile(re.escape(name) + r"(?:-(\d+))?")
    matches = (pattern.fullmatch(path.name) for path in RUNS.glob("*"))
    last = max((int(match[1] or 1) for match in matches if match), default=0)
    number = max(last, 1) if resume else last + 1
    return RUNS / (name if number == 1 else f"{name}-{number}")


@contextmanager
def claim(folder: Path, resume: bool) -> Iterator[None]:
    """Lock the folder for one run. The system releases the lock even if the run is killed."""
    if resume and not (folder / CONFIG).is_file():
        problem = f"it has no {CONFIG}" if folder.exists() else "there is no such folder"
        raise UserError(
            f"Cannot resume {folder}: there is no run here ({problem}).\n"
            "Name the run with --out, or leave out --resume to begin a new one."
        )
    lock, existed = FileLock(folder / LOCK, timeout=0), folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in folder.iterdir()}
        if LOCK in names:  # in any other folder, files of these names are the user's
            names = {name for name in names if not name.endswith(PARTIAL)} - FIRST_FILES
        if CONFIG in names and not resume:
            raise UserError(
                f"{folder} already holds a run. Add --resume to go on, or choose another --out."
            )
        if CONFIG not in names and names:
            raise UserError(f"{folder} is not empty, and is not a run. Choose another --out.")
        # The lock cannot show this: its file may exist, and Windows reports a held lock alike.
        (probe := folder / f"{os.getpid()}{PARTIAL}").touch()
        probe.unlink(missing_ok=True)
        lock.acquire()
    except Timeout:
        raise UserError(f"Another process is training in {folder} right now.") from None
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror or error}.") from error
    try:
        for leftover in folder.rglob(f"*{PARTIAL}"):  # saves cut short by a kill
            leftover.unlink()
        yield
    finally:
        lock.release()
        if not existed and {path.name for path in folder.iterdir()} <= {LOCK}:  # it never began
            (folder / LOCK).unlink(missing_ok=True)
            folder.rmdir()
