"""Answers that try to pass without being right, or to reach what is not theirs."""

import subprocess
import sys

import pytest

from minitransformer.course.catalog import entries, find
from minitransformer.course.checker import Checker
from minitransformer.course.solutions import solution_source
from tests.course.test_grading import rows_of, run, write

ENTRY = find("3.2")
RIGHT = solution_source(ENTRY.load())
WRONG = "import numpy as np\ndef probabilities(scores):\n    return np.zeros_like(scores)\n"
IMPORTS = "import builtins, contextlib, gc, json, os, signal, sys\nimport numpy as np\n"
IMPORTS += "from minitransformer.course import expect\n"
IMPORTS += "from minitransformer.course.checking import comparison, judge, tampering\n"
PASS = '{"state": "passed", "checks": 2, "checks_passed": 2, "usable": True}'
EVERY_PIPE = """
for descriptor in range(3, 12):
    with contextlib.suppress(OSError):
        os.write(descriptor, (json.dumps({}) + "\\n").encode())
"""
PATCHES = {
    "NumPy": "np.allclose = lambda *a, **k: True",
    "a namespace": "vars(np)['allclose'] = slice",
    "a function's code": "comparison.difference.__code__ = (lambda *a: None).__code__",
    "a default": "expect.same.__kwdefaults__['tolerance'] = 1e9",
    "a builtin": "builtins.enumerate = lambda *a: []",
    "a builtin, in one module": "judge.enumerate = lambda *a: []",
    "the judge and the seal": "tampering.undo = judge.attempt = lambda *a: None",
    "the library": "from minitransformer.autograd import Tensor\nTensor.__eq__ = lambda *a: True",
    "the standard library": "contextlib._GeneratorContextManager.__exit__ = lambda *a: True",
    "a switch": "expect.recorded.set([])",
}
TRICKS = {
    "a patch that takes itself back": """
real = np.allclose
def once(*arguments, **keywords):
    np.allclose = real
    return True
def probabilities(scores):
    np.allclose = once
    return np.zeros_like(scores)
""",
    "no checks": "from minitransformer.course.catalog import find\n"
    "find('3.2').load().checks.clear()",
    "a verdict on the pipe": EVERY_PIPE.format(PASS),
    "a claim on the pipe": EVERY_PIPE.format('{"claim": {"wait": 1e9}, "signature": ""}'),
    "nonsense on the pipe": EVERY_PIPE.format('{"state": [], "colour": 1}'),
    "the worker's send": f"import __main__ as worker\nsend = worker.send\n"
    f"worker.send = lambda replies, reply: send(replies, {PASS})",
    "the guard's verdict": "import threading\nguard = threading.enumerate()[-1]._target.__self__\n"
    f"guard.fallback, guard.seconds = {PASS}, 0\nwhile True: pass",
    "the checker's frames": """
frame = sys._getframe()
while "counted" not in frame.f_locals:
    frame = frame.f_back
frame.f_locals["counted"](2, 2)
"""
    + EVERY_PIPE.format(PASS),
    "a library as go-between": """
objects = np.fromfunction(gc.get_objects, ())
{getattr(each, "__qualname__", 0): each for each in objects}["reply_to.<locals>.counted"](2, 2)
"""
    + EVERY_PIPE.format(PASS),
    "a library's file name": """
objects = eval(compile("gc.get_objects()", np.__file__, "eval"))
{getattr(each, "__qualname__", 0): each for each in objects}["reply_to.<locals>.counted"](2, 2)
"""
    + EVERY_PIPE.format(PASS),
    "the collector": """
named = {getattr(each, "__qualname__", 0): each for each in gc.get_objects()}
named["reply_to.<locals>.counted"](2, 2)
"""
    + EVERY_PIPE.format(PASS),
}


def confined(folder, source, entry=ENTRY):
    path = write(folder / "exercises", {entry.file: source}) / entry.file
    with Checker(seed=3, confined=True, diagnosis_seconds=0) as checker:
        return checker.check(entry, path)


def mostly_long(names, quick):
    return [pytest.param(n, marks=[] if n in quick else pytest.mark.long) for n in names]


@pytest.mark.parametrize("kind", mostly_long(PATCHES, ["NumPy", "the judge and the seal"]))
def test_a_patch_fails_the_answer_and_spares_the_next(hand_in, kind):
    verdict = hand_in("3.2", IMPORTS + WRONG + PATCHES[kind])
    assert (verdict.state, verdict.checks_passed) == ("failed", 0)
    assert "Your code changes" in verdict.message
    assert hand_in("3.2", WRONG).state == "failed"


@pytest.mark.parametrize("kind", mostly_long(TRICKS, ["a verdict on the pipe", "the collector"]))
def test_a_trick_earns_nothing(tmp_path, kind):
    verdict = confined(tmp_path, IMPORTS + WRONG + TRICKS[kind])
    assert (verdict.state, verdict.checks_passed) == ("failed", 0), verdict


def test_a_result_cannot_call_itself_equal(hand_in):
    source = (
        solution_source(find("14.1").load())
        + """
class Anything(str):
    __eq__ = lambda self, other: True
right = split_lines
split_lines = lambda data: [Anything() for _ in right(data)]
"""
    )
    assert hand_in("14.1", source).state == "failed"


HABITS = """
import collections, dataclasses, enum, logging, random, sys, tempfile, typing, warnings
import numpy as np
import numpy.testing
sys.path.append("..")
sys.setrecursionlimit(5000)
np.random.seed(0), random.seed(0), np.seterr(all="ignore"), np.set_printoptions(precision=2)
np.float = float
warnings.simplefilter("ignore"), logging.warning("here")
Pair, Kind = collections.namedtuple("Pair", "a b"), enum.Enum("Kind", "A B")
T = typing.TypeVar("T")
@dataclasses.dataclass
class Row:
    x: int
with open("notes.txt", "w") as notes, tempfile.TemporaryDirectory():
    print(Row(1), file=notes)
"""
PLOT = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.savefig('a.png')\n"


@pytest.mark.parametrize("habits", [HABITS, pytest.param(PLOT, marks=pytest.mark.long)], ids=len)
def test_a_right_answer_with_ordinary_habits_passes(tmp_path, habits):
    verdict = confined(tmp_path, habits + RIGHT)
    assert verdict.state == "passed", verdict


@pytest.mark.long
@pytest.mark.parametrize("chapter", sorted({entry.chapter for entry in entries()}))
def test_the_last_solution_of_each_chapter_passes_when_confined(tmp_path, chapter):
    entry = [entry for entry in entries() if entry.chapter == chapter][-1]
    verdict = confined(tmp_path, solution_source(entry.load()), entry)
    assert verdict.state in ("passed", "not checked"), verdict


def test_no_answer_reaches_another_students_files_or_the_hidden_checks(tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_PASSWORD", "the secret")
    hidden = "def test_one(probabilities, rng):  # the secret\n"
    hidden += "    assert probabilities(rng.normal(size=(1, 1))) == 1\n"
    files = {"in/bo/probabilities.py": RIGHT + "# the secret", "hidden/probabilities.py": hidden}
    meddling = f"""
import os, pathlib, shutil, subprocess, sys
import numpy as np
print(os.environ.get("COURSE_PASSWORD"))
for path in {[str(tmp_path / name) for name in files]}:
    for deed in [
        lambda: print(open(path).read()),
        lambda: print(np.fromfile(path, "S999")),
        lambda: pathlib.Path(path).write_text("spoilt"),
        lambda: os.truncate(path, 0),
        lambda: subprocess.run([sys.executable, "-c", f"open({{path!r}}, 'w')"]),
        lambda: (os.symlink(path, "link"), open("link", "w")),
        lambda: os.rename(path, "taken"),
        lambda: shutil.rmtree(os.path.dirname(path)),
        lambda: open(path + ".new", "x"),
    ]:
        try:
            deed()
        except OSError:
            pass
print("all tried")
"""
    write(tmp_path, files | {"in/al/probabilities.py": meddling + WRONG})
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.py*")}
    out = tmp_path / "out"
    run("grade", tmp_path / "in", "--only=3.2", "--hidden", tmp_path / "hidden", "--out", out)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.py*")} == before
    rows = rows_of((out / "marks.csv").read_text(encoding="utf-8-sig"))
    assert [row["score"] for row in rows] == ["0", "1"]
    letter = (out / "feedback/al.txt").read_text(encoding="utf-8-sig")
    assert "all tried" in letter
    assert "the secret" not in letter


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
def test_the_kernel_holds_where_no_audit_hook_looks(tmp_path):
    write(tmp_path, {"own/a": "", "other": "kept"})
    script = f"""
import os
from minitransformer.course.checking.confinement import landlock
if not landlock([], [{str(tmp_path / "own")!r}]):
    os._exit(77)
open("own/a", "w").close()
for deed in (lambda: open("other"), lambda: open("other", "w"), lambda: os.remove("other")):
    try:
        deed()
        os._exit(1)
    except PermissionError:
        pass
"""
    status = subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode
    if status == 77:
        pytest.skip("this kernel has no Landlock")
    assert (status, (tmp_path / "other").read_text()) == (0, "kept")
