"""The process in which learners' code runs: one line of JSON in, one out, for each answer."""

import io
import json
import os
import sys
import threading
import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from minitransformer.course.catalog import find
from minitransformer.course.hidden import with_hidden_checks
from minitransformer.course.judge import judge
from minitransformer.course.verdict import FAILED

PATIENCE = 6  # seconds of waiting for each second of processor time, on a busy machine
MEMORY = 2 << 30


class Tail(io.TextIOBase):
    """Keeps only the end of what is printed, for a loop may print for ever."""

    text = ""

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-1000:]
        return len(text)


def peak_memory() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def send(replies: TextIO, reply: dict[str, Any]) -> None:
    print(json.dumps(reply), file=replies, flush=True)


def guard(replies: TextIO, filename: str, seconds: float, room: int, done: threading.Event) -> None:
    """End the process if the answer runs on, and say where it was."""
    processor, wall, memory = time.process_time(), time.monotonic(), peak_memory()
    while not done.wait(0.05):
        spent = max(time.process_time() - processor, (time.monotonic() - wall) / PATIENCE)
        if spent > seconds or peak_memory() > memory + room:
            stack = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident or 0])
            line = next((n for frame, n in stack if frame.f_code.co_filename == filename), None)
            what = f"Still running after {seconds:g} s" if spent > seconds else "Out of memory"
            message = f"{what}, and stopped. Is there a loop that never ends?"
            send(replies, {"state": FAILED, "message": message, "line": line, "last": True})
            os._exit(1)


def serve() -> None:
    # The pipes move aside, so that no print or input() of a learner's can reach them.
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)

    for line in requests:
        request = json.loads(line)
        done, printed = threading.Event(), Tail()
        try:
            exercise = find(request["id"]).load()
            if request.get("hidden"):
                exercise = with_hidden_checks(exercise, Path(request["hidden"]))
            seconds = request["seconds"] or exercise.seconds
            send(replies, {"wait": seconds * PATIENCE + 30})
            arguments = (replies, request["path"], seconds, request.get("memory") or MEMORY, done)
            threading.Thread(target=guard, args=arguments, daemon=True).start()
            sys.stdin = io.StringIO()
            with redirect_stdout(printed), redirect_stderr(printed):
                reply = judge(exercise, Path(request["path"]), done.set, request.get("seed") or 0)
        except Exception:
            reply = {"state": FAILED, "message": f"The checker failed:\n{traceback.format_exc(-3)}"}
        done.set()
        send(replies, reply | {"printed": printed.text})


if __name__ == "__main__":
    serve()
