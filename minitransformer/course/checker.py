"""The one checker behind pytest, the notebooks and the command line."""

import hmac
import json
import math
import os
import re
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from minitransformer.course.catalog import Entry
from minitransformer.course.checking.answers import is_untouched
from minitransformer.course.checking.verdict import (
    FAILED,
    NOT_CHECKED,
    NOT_STARTED,
    PASSED,
    Verdict,
)
from minitransformer.course.folders.workspace import entries_in

STARTUP_SECONDS = 120
OUT_OF_TIME = "Stopped: the grading had no more time for it. Is there a loop that never ends?"
FORGED = "This file wrote a verdict of its own, which does not count."
LONGEST_REPLY = 1 << 20
FIELDS: dict[str, Any] = {"line": int | None, "usable": bool, "failed_checks": list}
FIELDS |= dict.fromkeys(["checks", "checks_passed"], int)
FIELDS |= dict.fromkeys(["state", "message", "printed"], str)
FIELDS |= dict.fromkeys(["mistake", "diagnosis", "borrowed"], str | None)
NEEDED = re.compile(
    r"(PYTHON|LC_|LD_|DYLD_|CUDA_|OPENBLAS_|NPY_|XDG_|MINITRANSFORMER_|WINE|PROCESSOR_).*"
    r"|(PATH|HOME|LANG|CXX|SDKROOT|SYSTEMROOT|WINDIR|USERPROFILE|APPDATA|TMPDIR|TEMP|TMP)$"
)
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
    """Checks answers in a worker process, which is replaced after a time-out or a crash.

    If `confined`, each answer has a process and a scratch folder of its own. It can write nothing
    else, and read only installed code and the exercises folder that it lies in.
    """

    def __init__(
        self,
        seconds: float | None = None,
        *,
        folder: Path | None = None,
        deadline: float | None = None,
        memory: int | None = None,
        seed: int = 0,
        diagnosis_seconds: float | None = None,
        confined: bool = False,
    ) -> None:
        self.confined = confined
        self.scratch: tempfile.TemporaryDirectory[str] | None = None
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
        key = secrets.token_hex()
        signed: dict[str, Any] = {}  # what the worker has vouched for
        problem = "Python itself crashed or quit while it ran this file."
        limit, ration = time.monotonic() + STARTUP_SECONDS, self.deadline
        try:
            request = request | {"key": key, "confined": self.confined}
            print(json.dumps(request), file=self.worker.stdin, flush=True)
            while True:
                reply = self.replies.get(timeout=max(0, min(limit, ration) - time.monotonic()))
                if reply is None or reply.get("signature") != signature(key, reply.get("claim")):
                    break
                if not signed:
                    limit = time.monotonic() + reply["claim"].get("wait", 0)
                    ration = min(ration, time.monotonic() + self.patience)
                elif "wait" in reply["claim"]:
                    break
                if reply["claim"].get("checks_passed", 0) >= signed.get("checks_passed", 0):
                    signed |= reply["claim"]
        except Empty:
            too_long = "Stopped, after far too long. Is there a loop that never ends?"
            reply, problem = None, OUT_OF_TIME if ration < limit else too_long
        except OSError:
            reply = None
        except BaseException:  # after Ctrl-C, a late reply would be taken for the next answer's
            self.close()
            raise
        last = reply is None or reply.pop("last", False)
        if reply is not None and not is_genuine(reply, signed):
            reply, problem = None, FORGED
        if last or reply is None or self.confined:
            self.close()
        return reply or {"state": FAILED, "message": problem}

    def start(self) -> None:
        self.close()
        if self.confined:
            self.scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.worker = subprocess.Popen(
            # -P, so that a learner's random.py or copy.py cannot shadow Python's.
            [sys.executable, "-P", "-m", "minitransformer.course.checking.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            cwd=self.scratch.name if self.scratch else self.folder,
            env=environment(self.confined) | dict.fromkeys(THREAD_LIMITS, "1"),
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
        scratch, self.scratch = self.scratch, None
        if scratch is not None:
            scratch.cleanup()


def environment(confined: bool) -> dict[str, str]:
    """An answer that is graded may print what it finds, so it gets none of the user's secrets."""
    return {name: text for name, text in os.environ.items() if not confined or NEEDED.match(name)}


def relay(pipe: Any, replies: "SimpleQueue[dict[str, Any] | None]") -> None:
    """Pass replies on, then None. A thread, because Windows cannot wait on a pipe with a limit."""
    with pipe, suppress(ValueError, RecursionError):
        while isinstance(reply := json.loads(pipe.readline(LONGEST_REPLY)), dict):
            replies.put(reply)
    replies.put(None)


def signature(key: str, claim: Any) -> str:
    return hmac.digest(key.encode(), repr(claim).encode(), "sha256").hex()


def is_genuine(reply: dict[str, Any], signed: dict[str, Any]) -> bool:
    """Whether it is a verdict, and gives no more credit than the worker has signed for."""
    if not all(isinstance(value, FIELDS.get(name, ())) for name, value in reply.items()):
        return False
    passed, checks = reply.get("checks_passed", 0), reply.get("checks", 0)
    if reply.get("state") == PASSED and not passed == checks > 0:
        return False
    if (passed or checks) and not (
        checks == signed.get("checks") and 0 <= passed <= signed["checks_passed"]
    ):
        return False
    states = (PASSED, FAILED, NOT_STARTED, NOT_CHECKED)
    failed = reply.get("failed_checks", [])
    return reply.get("state") in states and all(type(n) is int and 0 <= n < checks for n in failed)
