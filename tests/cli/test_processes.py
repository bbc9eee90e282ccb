"""What only a real process shows: signals, terminals and pipes."""

import os
import re
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from subprocess import PIPE

import pytest

from minitransformer import train, translate
from minitransformer.training.reporting.display import Display
from tests.toys import COMMAND, TEST, contents, posix_only, quick_flags, quick_run

pytestmark = posix_only


@contextmanager
def started(*arguments, env=None, **streams):
    """The command, which is killed if it hangs."""
    streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | streams
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | (env or {}),
        # A test runner started in the background would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **streams,
    ) as process:
        watchdog = threading.Timer(180, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def test_kill_9_then_resume(counting, tmp_path, no_curves):
    settings = {"save_every": 1, "log_every": 1, "validate_every": 1000, "average": 2}
    flags = "--data", counting, "--out", tmp_path / "killed", *quick_flags(**settings)
    with started("train", *flags) as process:
        assert any(line.startswith(b"step 5 ") for line in process.stderr)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    steps = 3 + max(int(path.stem[6:]) for path in tmp_path.rglob("state-*.safetensors"))
    train(out=tmp_path / "killed", resume=True, steps=steps, device="cpu")
    quick_run(counting, tmp_path / "whole", steps, settings)
    killed, whole = (contents(tmp_path / name) for name in ("killed", "whole"))
    assert killed["model.safetensors"] == whole["model.safetensors"]


def test_a_terminal_shows_a_bar_and_ctrl_c_saves(counting, tmp_path):
    ours, theirs = os.openpty()
    flags = "--data", counting, "--out", tmp_path / "[b]run", *quick_flags(validate_every=20)
    environment = {"TERM": "xterm", "COLUMNS": "80", "TTY_INTERACTIVE": "", "TTY_COMPATIBLE": ""}
    with started("train", *flags, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown, asked = b"", False
        with suppress(OSError), os.fdopen(ours, "rb", 0) as terminal:  # Linux ends with an error
            while block := terminal.read(4096):
                shown += block
                if not asked and b"tokens/s" in shown and b"->" in shown:
                    process.send_signal(signal.SIGINT)
                    asked = True
        assert process.wait() == 130
        assert process.stdout.read() == b""
    text = shown.decode()
    assert re.search(r"━.*step [\d,]+  loss \d\.\d+  [\d,]+ tokens/s  \d+:\d\d:\d\d left", text)
    assert text.rindex("\x1b[?25h") > text.rindex("\x1b[?25l")  # the cursor is back
    saved = re.search(r"saved at step (\d+)\. To go on:\s+minitransformer train --resume", text)
    assert (tmp_path / f"[b]run/checkpoints/state-{int(saved[1]):07}.safetensors").exists()
    assert "Traceback" not in text


def test_a_terminal_that_cannot_redraw_gets_plain_lines(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with Display() as display:
        display.record({"step": 7, "loss": 1.5, "tokens_per_second": 1000}, 0.5, 61)
        assert capsys.readouterr().err == "step 7  loss 1.500  1,000 tokens/s  0:01:01 left\n"


@pytest.mark.parametrize(("ending", "code"), [("ctrl-c", 130), ("closed pipe", 1)])
def test_typed_lines_are_answered_at_once_and_the_end_is_quiet(ending, code, trained):
    lines = ["five twelve one two", "", TEST[0][0]]
    expected = translate(lines, trained.folder, device="cpu")
    assert not expected[0].isascii()
    environment = {"PYTHONIOENCODING": "ascii"}  # as narrow as a Windows pipe's code page
    with started("translate", trained.folder, "--device=cpu", env=environment) as process:
        for line, answer in zip(lines, expected, strict=True):
            os.write(process.stdin.fileno(), f"{line}\n".encode())
            assert process.stdout.readline().decode() == f"{answer}\n"
        if ending == "ctrl-c":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            os.write(process.stdin.fileno(), b"one two\n")
        assert process.wait() == code  # with stdin still open
        assert process.stderr.read().strip() == b""
