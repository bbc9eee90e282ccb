"""The checker, the commands and --use, as a learner meets them."""

import json
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from minitransformer import UserError, course, pieces
from minitransformer.cli import app
from minitransformer.course.catalog import find
from minitransformer.course.checker import Checker
from minitransformer.course.folders import finding, workspace
from minitransformer.course.own import using_files
from minitransformer.course.solutions import solution_source
from minitransformer.kernels.devices import CPU
from minitransformer.nn import Batch, ModelConfig, Transformer

ATTENTION = find("6.1")
RIGHT = solution_source(ATTENTION.load())
UNSCALED = RIGHT.replace(" / math.sqrt(q.shape[-1])", "")


def answer(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return f"def scaled_dot_product_attention(q, k, v, allowed):\n{body}"


def run(*arguments):
    return CliRunner().invoke(app, ["course", *arguments])


@pytest.mark.parametrize(
    ("source", "words", "line"),
    [
        (answer("return (q"), "SyntaxError", 2),
        (answer("import sys", "sys.exit(0)"), "end the program", 3),
        (answer("input()"), "input()", 2),
        (answer("import os", "os._exit(0)"), "crashed or quit", None),
        (answer("return 1 / 0"), "ZeroDivisionError", 2),
        (answer("pass"), "None", 1),
        ("", "must define", None),
        (b"x = '\xe4'\n", "cannot be loaded", 1),
        ("x = 1\n".encode("utf-16"), "Save it as UTF-8", None),
    ],
)
def test_a_broken_file_fails_alone(hand_in, source, words, line):
    verdict = hand_in("6.1", source)
    assert (verdict.state, verdict.line, verdict.mistake) == ("failed", line, None)
    assert words in verdict.message
    assert hand_in("6.1", RIGHT).state == "passed"


def test_a_list_of_the_wrong_length_is_told_both_lengths(hand_in):
    source = "def split_lines(data): return data.decode().split('\\n')\nread_pairs = split_lines\n"
    assert re.search(r"has length \d, but should have \d", hand_in("14.1", source).message)


def test_a_failing_case_shows_its_tuples_as_tuples(hand_in):
    source = "def token_links(alignment, source_words, target_words): return 0\n"
    assert re.search(r"alignment = +\[\(\d, \d\)", hand_in("16.2", source).message)


def test_an_endless_loop_is_stopped_and_located(tmp_path):
    path = tmp_path / "attention.py"
    path.write_text(answer("while True: print('again')"))
    with Checker(seconds=0.3) as checker:
        verdict = checker.check(ATTENTION, path)
        assert (verdict.state, verdict.line) == ("failed", 2)
        assert "never ends" in verdict.message
        checker.seconds = None
        path.write_text(RIGHT)
        assert checker.check(ATTENTION, path).state == "passed"


def test_a_bom_and_crlf_change_nothing(hand_in):
    stub = ATTENTION.stub.read_text(encoding="utf-8")
    for source, state in [(RIGHT, "passed"), (stub, "not started")]:
        assert hand_in("6.1", source.replace("\n", "\r\n").encode("utf-8-sig")).state == state


@pytest.mark.parametrize(
    "source",
    [
        "from minitransformer.nn.attention import scaled_dot_product_attention",
        answer(
            "from minitransformer.nn.attention import attention_weights as w", "w(q, k, allowed)"
        ),
        answer("from minitransformer.kernels.cpu import linear", "linear(q, k, v)"),
    ],
)
def test_borrowed_work_is_refused(hand_in, source):
    verdict = hand_in("6.1", source)
    assert "library's own" in verdict.message
    assert not verdict.usable


@pytest.mark.parametrize(
    ("source", "state"), [(None, "not started"), (UNSCALED, "failed"), (RIGHT, "passed")]
)
@pytest.mark.long
def test_one_verdict_everywhere(copy, capsys, source, state):
    if source:
        (copy / ATTENTION.file).write_text(source)
    course.check("6.1")
    cell = capsys.readouterr().out
    assert cell.startswith(f"6.1 attention: {state}")
    command = run("check", "6.1")
    spelled = cell.replace('course.hint("6.1")', "minitransformer course hint 6.1")
    assert (command.stdout, command.exit_code) == (spelled, state != "passed")
    assert "minitransformer course" not in cell
    assert json.loads(run("status", "6.1", "--json").stdout)["exercises"][0]["state"] == state
    target = copy / (ATTENTION.file if source else ATTENTION.folder)
    tested = subprocess.run(
        [sys.executable, "-m", "pytest", target], capture_output=True, text=True
    )
    assert tested.returncode == (state != "passed")
    assert ("1 passed" if state == "passed" else spelled) in tested.stdout


def test_a_cell_never_raises(copy, capsys):
    course.check("99.9")
    assert "no exercise" in capsys.readouterr().out


def test_work_is_never_lost(copy):
    path = copy / ATTENTION.file
    for attempt in ("first = 1", "second = 2"):
        path.write_text(attempt)
        assert workspace.init(copy.parent) == []
        assert path.read_text() == attempt
        run("reset", "6.1")
        assert path.read_bytes() == ATTENTION.stub.read_bytes()
    assert {p.read_text() for p in copy.parent.glob("backups/*/*/*")} == {"first = 1", "second = 2"}


def test_hints_come_one_at_a_time(copy):
    assert [run("hint", "6.1").stdout.count("Hint ") for _ in range(4)] == [1, 2, 3, 3]


def test_a_newer_working_copy_is_refused(copy):
    (copy / "course.json").write_text('{"format": 3}')
    with pytest.raises(UserError, match="newer"):
        finding.find_exercises()


def loss_using(path):
    model = Transformer(ModelConfig(vocab_size=9, layers=1, d_model=8, d_ff=8, heads=2))
    with using_files(path) as own, pieces.using(CPU.table(own)):
        return float(model.loss(Batch.of([[4, 5, 6, 2]], [[7, 8, 2]])).data)


def test_use_runs_the_learners_code_and_says_so(copy, capsys):
    ours, path = loss_using(None), copy / ATTENTION.file
    path.write_text(RIGHT)
    assert np.isclose(loss_using(copy), ours)
    notes = capsys.readouterr().err
    assert "ran (calls): scaled_dot_product_attention (3)" in notes
    assert "causal_mask" in notes.partition("Not started")[2]

    path.write_text(UNSCALED)
    assert not np.isclose(loss_using(path), ours)
    assert "used although it fails" in capsys.readouterr().err
    assert course.own_pieces() == {}

    path.write_text("def broken(:")
    assert np.isclose(loss_using(copy), ours)
    assert "left out" in capsys.readouterr().err

    path.write_text(answer("return 1 / 0"))
    with pytest.raises(UserError, match="line 2: ZeroDivisionError"):
        loss_using(path)


def test_watch_checks_each_save(copy, monkeypatch):
    path = copy / ATTENTION.file
    saves = [lambda: path.write_text(RIGHT), path.unlink, lambda: path.write_text(UNSCALED)]

    def sleep(_):
        if not saves:
            raise KeyboardInterrupt
        saves.pop()()

    monkeypatch.setattr("minitransformer.cli.course.time", SimpleNamespace(sleep=sleep))
    shown = run("watch", "6").stdout
    assert re.findall(r"6\.1 attention: (\w+)", shown) == ["failed", "passed"]
    assert shown.splitlines()[-1].startswith("1 passed, 0 failed")


def test_translate_runs_the_learners_code(copy):
    def translated(*flags):
        command = [sys.executable, "-m", "minitransformer", "translate", "--device=cpu", *flags]
        return subprocess.run(
            command, input="A dog runs.\n", capture_output=True, encoding="utf-8", check=True
        )

    (copy / ATTENTION.file).write_text(RIGHT)
    theirs = translated("--use", "exercises")
    assert theirs.stdout == translated().stdout != "\n"
    assert "ran (calls): scaled_dot_product_attention (" in theirs.stderr


def test_load_runs_the_file_as_saved_unless_it_cannot_run(copy, capsys):
    path = copy / ATTENTION.file
    path.write_text(f"{UNSCALED}\nmarker = 1")
    assert course.load("6.1").marker == 1
    path.write_text("marker = (")
    assert not hasattr(course.load("6.1"), "marker")
    assert "SyntaxError" in capsys.readouterr().out
