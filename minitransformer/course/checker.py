"""The one checker behind pytest, the notebooks and the command line."""

import json
import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from minitransformer.course.answers import is_untouched
from minitransformer.course.catalog import Entry
from minitransformer.course.verdict import FAILED, NOT_STARTED, PASSED, Verdict
from minitransformer.course.workspace import entries_in

STARTUP_SECONDS = 120
OUT_OF_TIME = "Stopped: the grading had no more time for it. Is there a loop that never ends?"
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def check_folder(folder: Path, wanted: str | None = None, *, explain: bool = True) -> list[Verdict]:
    """The verdicts on an exercises folder, from a process that checks nobody else's work."""
    with Checker(diagnosis_seconds=None if explain else 0) as checker:
        return [checker.check(entry, folder / entry.file) for entry in entries_in(folder, wanted)]


def shown(entry: Entry, path: Path) -> str:
    """A path as the course spells it, where it lies as the course lays it out."""
    usual = f"exercises/{entry.file}"
    return usual if path.absolute().as_posix().endswith(f"/{usual}") else str(path)


class Checker:
    """Checks answers in a worker process, which is replaced after a time-out or a crash."""

    def __init__(
        self,
        seconds: float | None = None,
        *,
        folder: Path | None = None,
        deadline: float | None = None,
        memory: int | None = None,
        seed: int = 0,
        diagnosis_seconds: float | None = None,
    ) -> None:
        self.diagnosis_seconds = diagnosis_seconds  # to search for the cause of a failure
        self.seed = seed  # of the checks' random inputs
        self.seconds = seconds  # in place of each exercise's own limit
        self.memory = memory  # the bytes that one answer may take, in place of the usual limit
        self.folder = folder  # the worker's current folder
        self.deadline = math.inf if deadline is None else deadline  # by time.monotonic()
        self.patience = math.inf  # seconds on the clock for one answer, once the worker is ready
        self.worker: subprocess.Popen[str] | None = None

    def __enter__(self) -> "Checker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def check(
        self, entry: Entry, path: Path, hidden: Path | None = None, *, explain: bool = True
    ) -> Verdict:
        """The verdict of the exercise's own checks or, given their file, of hidden ones.

        Without `explain`, no time goes into searching for the cause of a failure.
        """
        fields: dict[str, Any]
        if not path.is_file():
            message = f"The file is missing. To get it: minitransformer course reset {entry.id}"
            fields = {"state": NOT_STARTED, "message": message}
        elif is_untouched(path, entry.stub):
            fields = {"state": NOT_STARTED}
        else:
            fields = self.run(entry, path, hidden, explain=explain and not hidden)
        return Verdict(entry.id, entry.name, file=shown(entry, path), **fields)

    def passes(self, entry: Entry, exercises: Path) -> bool:
        return self.check(entry, exercises / entry.file, explain=False).state == PASSED

    def first_unfinished(self, exercises: Path) -> Entry | None:
        return next((e for e in entries_in(exercises) if not self.passes(e, exercises)), None)

    def run(
        self, entry: Entry, path: Path, hidden: Path | None = None, *, explain: bool = False
    ) -> dict[str, Any]:
        """The fields of a verdict on this file, even if it is the stub."""
        request = {"id": entry.id, "path": str(path.absolute()), "seed": self.seed}
        request["hidden"] = hidden and str(hidden.absolute())
        request["diagnosis_seconds"] = self.diagnosis_seconds if explain else 0
        return self.ask(request | {"seconds": self.seconds, "memory": self.memory})

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        if time.monotonic() >= self.deadline:
            return {"state": FAILED, "message": OUT_OF_TIME}
        if self.worker is None or self.worker.poll() is not None:
            self.start()
        assert self.worker is not None
        reply: dict[str, Any] | None = {"wait": STARTUP_SECONDS}
        problem = "Python itself crashed or quit while it ran this file."
        patience, rationed = math.inf, False
        try:
            print(json.dumps(request), file=self.worker.stdin, flush=True)
            while reply is not None and "wait" in reply:
                ration = max(0, min(patience, self.deadline - time.monotonic()))
                patience, rationed = self.patience, ration < reply["wait"]
                reply = self.replies.get(timeout=min(reply["wait"], ration))
        except Empty:
            too_long = "Stopped, after far too long. Is there a loop that never ends?"
            reply, problem = None, OUT_OF_TIME if rationed else too_long
        except OSError:
            reply = None
        except BaseException:  # after Ctrl-C, a late reply would be taken for the next answer's
            self.close()
            raise
        if reply is None or reply.pop("last", False):
            self.close()
        return reply or {"state": FAILED, "message": problem}

    def start(self) -> None:
        self.close()
        self.worker = subprocess.Popen(
            # -P, so that a learner's random.py or copy.py cannot shadow Python's.
            [sys.executable, "-P", "-m", "minitransformer.course.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            cwd=self.folder,
            env=os.environ | dict.fromkeys(THREAD_LIMITS, "1"),
        )
        self.replies: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        threading.Thread(target=relay, args=(self.worker.stdout, self.replies), daemon=True).start()

    def close(self) -> None:
        worker, self.worker = self.worker, None
        if worker is not None:
            worker.kill()
            worker.wait()
            with suppress(OSError):
                worker.stdin.close()  # type: ignore[union-attr]


def relay(pipe: Any, replies: "SimpleQueue[dict[str, Any] | None]") -> None:
    """Pass replies on, then None. A thread, because Windows cannot wait on a pipe with a limit."""
    lines: Iterable[str] = pipe
    with pipe, suppress(ValueError):
        for line in lines:
            replies.put(json.loads(line))
    replies.put(None)
