"""The instructor's commands, on submissions as students hand them in."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from typer.testing import CliRunner

from minitransformer import UserError
from minitransformer.cli import app
from minitransformer.course.catalog import assignment, find
from minitransformer.course.checking.copying import is_short, matches_solution
from minitransformer.course.grading import gradebook, gradescope, marking
from minitransformer.course.grading.scheme import Scheme
from minitransformer.course.grading.submissions import find_submissions
from minitransformer.course.solutions import solution_source

ATTENTION, MASKS = find("6.1"), find("6.4")
WANTED = [ATTENTION, MASKS]
RIGHT, RIGHT_MASKS = (solution_source(entry.load()) for entry in WANTED)
UNSCALED = RIGHT.replace(" / math.sqrt(q.shape[-1])", "")
BORROWED = """
from minitransformer.nn import attention as theirs
def scaled_dot_product_attention(q, k, v, allowed):
    return theirs.scaled_dot_product_attention(q, k, v, allowed)
"""
STUB = ATTENTION.stub.read_text(encoding="utf-8")


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def run(*arguments):
    return CliRunner().invoke(app, ["course", *map(str, arguments)], catch_exceptions=False)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(
    "files",
    [
        {"exercises/06_attention/attention.py": RIGHT},
        {"attention.py": RIGHT},
        {"hw 3/final/Attention.PY": RIGHT},
        {"attention.py.txt": RIGHT},
        {"attention (1).py": RIGHT, "attention.py": STUB},
        {"my answers.py": RIGHT},
        {"a.zip": zipped({"b.ZIP": zipped({"ex\\06_attention\\attention.py": RIGHT})})},
        {"a.zip": zipped({"__MACOSX/._attention.py": b"\0\5", "../attention.py": RIGHT})},
        {".ipynb_checkpoints/attention.py": UNSCALED, "work/old/attention.py": RIGHT},
        {"minitransformer/nn/attention.py": UNSCALED, "minitransformer/a/b/attention.py": RIGHT},
    ],
)
def test_an_answer_is_found_wherever_it_lies(tmp_path, files):
    write(tmp_path / "class" / "ann", files)
    (tmp_path / "class" / "bob").mkdir()
    ann, bob = find_submissions(tmp_path / "class", WANTED)
    assert (ann.name, ann.answers) == ("ann", {ATTENTION: RIGHT.encode()})
    assert (bob.name, bob.answers) == ("bob", {})
    assert "No answer" in bob.notes[0]


def test_a_tar_is_read(tmp_path):
    with tarfile.open(tmp_path / "ann.tar.gz", "w:gz") as tar:
        tar.add(write(tmp_path / "work", {"attention.py": RIGHT}), ".")
    (ann,) = find_submissions(tmp_path / "ann.tar.gz", WANTED)
    assert (ann.name, ann.answers) == ("ann", {ATTENTION: RIGHT.encode()})


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"attention.py": RIGHT, "masks.py": RIGHT_MASKS}, ["in"]),
        ({"06_attention/attention.py": RIGHT, "other/notes.py": "x = 1"}, ["in"]),
        ({"ann/attention.py": RIGHT}, ["ann"]),
        ({"ann/attention.py": RIGHT, "bob.zip": b"", "attention.py": STUB}, "ann attention bob"),
        ({"ann/attention.py": RIGHT, "ann.zip": b"", "grades.csv": ""}, "ann ann.zip"),
        ({"all.zip": zipped({"export/ann/masks.py": "", "export/bob.rar": ""})}, "ann bob.rar"),
        (
            {"ann_1_5_attention.py": RIGHT, "ann_1_6_masks-1.py": "", "bo_LATE_2_7_hw.zip": b""},
            "ann_1 bo_2",
        ),
    ],
)
def test_a_student_is_told_from_a_class(tmp_path, files, names):
    found = find_submissions(write(tmp_path / "in", files), WANTED)
    assert [each.name for each in found] == (names.split() if isinstance(names, str) else names)


def test_a_working_copy_is_one_student_with_nothing_to_remark(copy):
    (student,) = find_submissions(copy.parent, assignment(None))
    assert student.notes == []
    assert student.answers == {e: e.stub.read_bytes() for e in assignment(None)}


def test_a_choice_between_versions_is_reported(tmp_path):
    write(tmp_path, {"old/attention.py": UNSCALED, "06_attention/attention.py": RIGHT})
    (student,) = find_submissions(tmp_path, WANTED)
    assert student.notes == ["6.1: graded 06_attention/attention.py, and not old/attention.py."]


def test_a_class_is_marked(tmp_path):
    littering = RIGHT + "\nopen('litter', 'w').close()\n"
    files = {
        "=1+1/attention.py": BORROWED,
        "Zoë, O'Neil/exercises/06_attention/attention.py": littering,
        "Zoë, O'Neil/exercises/06_attention/masks.py": RIGHT_MASKS,
        "007.zip": zipped({"attention.py": UNSCALED, "masks.py": "def oops(:"}),
        "bob/attention.py": UNSCALED,
        "cy.zip": b"not a zip",
    }
    command = ["grade", write(tmp_path / "class", files), "--only", "6.1,6.4", "--out"]
    result = run(*command, tmp_path / "out")
    rows = rows_of((tmp_path / "out" / "marks.csv").read_text(encoding="utf-8-sig"))
    assert [(r["student"], r["score"], r["failed"], r["not started"]) for r in rows] == [
        ("'007", "0", "2", "0"),
        ("'=1+1", "0", "1", "1"),
        ("bob", "0", "1", "1"),
        ("cy", "0", "0", "2"),
        ("Zoë, O'Neil", "2", "0", "0"),
    ]
    assert rows[2]["mistakes"] == "attention-scale (6.1)"
    assert "cy.zip cannot be read" in rows[3]["notes"]
    counts = rows_of((tmp_path / "out" / "mistakes.csv").read_text(encoding="utf-8-sig"))
    assert {r["mistake"]: r["students"] for r in counts} == {"attention-scale": "2", "unnamed": "2"}
    assert "attention-scale: 2 of 5 students" in result.stderr
    assert "library's own" in (tmp_path / "out" / "feedback.txt").read_text(encoding="utf-8-sig")
    assert not os.path.lexists("litter")
    with pytest.raises(UserError, match="exists"):
        run(*command, tmp_path / "out")


def test_names_stay_text():
    for name in ["=A1", "+1", "-x", "@a", "\t=1", "0012", "1e5", "3-4", "TRUE", "Mar 1", "april2"]:
        assert gradebook.as_text(name) == f"'{name}"
    for name in ["Mark", "May Li", "Åsa", "李雷", "truex", ""]:
        assert gradebook.as_text(name) == name


def test_an_assignment_is_chapters_exercises_and_ranges():
    assert [e.id for e in assignment("6.4, 6.1-6.2")] == ["6.1", "6.2", "6.4"]
    assert assignment("6-6") == assignment("6")
    for bad in ("6.4-6.1", "99", ""):
        with pytest.raises(UserError):
            assignment(bad)


def test_endless_loops_leave_time_for_the_answers_after_them(tmp_path):
    sleeping = "import time\nwhile True: time.sleep(1)"
    files = {"attention.py": sleeping, "score_variance.py": sleeping, "masks.py": RIGHT_MASKS}
    (student,) = find_submissions(write(tmp_path, files), assignment("6"))
    turns = marking.marks_of(student, Scheme.of("6.1,6.2,6.4"), deadline=0)
    assert {mark.verdict.message for mark in turns} == {marking.OUT_OF_TIME}

    # A clock that leaves three seconds to share out, however slow this machine is.
    now = marking.time.monotonic()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(marking, "time", type("Clock", (), {"monotonic": lambda: now + 997}))
        turns = marking.marks_of(student, Scheme.of("6.1,6.4"), deadline=now + 1000)
        turns = [(mark.entry, mark.verdict) for mark in turns]
    assert [entry for entry, _ in turns[:3]] == [ATTENTION, MASKS, ATTENTION]
    assert dict(turns)[ATTENTION].message == marking.OUT_OF_TIME
    assert dict(turns)[MASKS].state == "passed"


def test_a_result_is_written_even_after_a_crash(tmp_path, monkeypatch):
    def crashing(*arguments):
        yield next(marking.marks_of(*arguments))
        assert json.loads(target.read_bytes())["score"] == 1  # as a kill would leave it
        raise RuntimeError("no more")

    target = tmp_path / "results" / "results.json"
    with pytest.raises(UserError):
        gradescope.write_results(tmp_path / "absent", target, Scheme.of("6.1"))
    assert "does not exist" in json.loads(target.read_bytes())["output"]

    target.unlink()
    monkeypatch.setattr(gradescope, "marks_of", crashing)
    write(tmp_path / "in", {"attention.py": RIGHT, "masks.py": RIGHT_MASKS})
    with pytest.raises(RuntimeError):
        gradescope.write_results(tmp_path / "in", target, Scheme.of("6.1,6.4"))
    results = json.loads(target.read_bytes())
    assert [test["status"] for test in results["tests"]] == ["passed", "failed"]
    assert "no more" in results["output"]


@pytest.mark.skipif(sys.platform == "win32" or not shutil.which("bash"), reason="needs bash")
def test_the_autograder_runs_on_the_package_that_it_carries(tmp_path):
    assert "points to 3" in run("autograder", tmp_path / "a.zip", "--only", "6.1,6.3-6.4").stdout
    root = tmp_path / "auto grader"
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        for script in ("setup.sh", "run_autograder"):
            assert archive.getinfo(script).external_attr >> 16 & 0o111 == 0o111
        assert "numpy==" in archive.read("requirements.txt").decode()
        archive.extractall(root / "source")
    subprocess.run(["bash", "-n", root / "source" / "setup.sh"], check=True)
    telling = RIGHT + "\nimport minitransformer\nprint(minitransformer.__file__)\n"
    write(root / "submission", {"hw/attention.py": telling, "masks.py": "import os\nos._exit(1)"})

    def results():
        environment = os.environ | {"AUTOGRADER": str(root)}
        subprocess.run(["bash", root / "source" / "run_autograder"], env=environment, check=True)
        return json.loads((root / "results" / "results.json").read_bytes())

    assert results() == {"score": 0, "output": gradescope.UNFINISHED}  # there is no Python yet
    write(root, {"venv/bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'})
    (root / "venv/bin/python").chmod(0o755)
    found = results()
    assert found["score"] == 1
    assert [(t["number"], t["score"], t["max_score"], t["status"]) for t in found["tests"]] == [
        ("6.1", 1, 1, "passed"),
        ("6.3", 0, 1, "failed"),
        ("6.4", 0, 1, "failed"),
    ]
    assert str(root / "source" / "minitransformer") in found["tests"][0]["output"]


def test_points_are_set_by_chapter_and_exercise():
    scheme = Scheme.of("0,6.1-6.2", "6=2, 6.2=0.5")
    assert (list(scheme.points.values()), scheme.total) == ([1, 1, 2, 0.5], 4.5)
    for bad in ("6", "6=two", "6=-1", "6=nan", "6=1,5", "7=2", "=2", "6=1;6.1=2"):
        with pytest.raises(UserError):
            Scheme.of("6", bad)


def test_no_credit_is_given_for_what_the_stub_already_passes(tmp_path, checker):
    entry = next(e for e in assignment("12") if checker.run(e, e.stub).get("checks_passed", 0) > 0)
    write(tmp_path, {entry.file: entry.stub.read_bytes() + b"\nunused = 1\n"})
    (student,) = find_submissions(tmp_path, [entry])
    (mark,) = marking.grade(student, Scheme.of(entry.id, partial=True)).marks
    assert mark.verdict.checks_passed > 0
    assert mark.points == 0


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"atention.py": ""}, "named for no exercise"),
        ({"masks.py": "def test_a(): pass"}, "no checks for this assignment"),
        ({"attention.py": "def check_a(): pass"}, "starts with test_"),
        ({"6.1.py": "def test_a(attention): pass"}, "can take scaled_dot_product_attention, rng"),
        ({"attention.py": "def test_a(:"}, "SyntaxError"),
        ({"test_attention.py": "def test_a(): assert False"}, "fails the course's own solution"),
    ],
)
def test_faulty_hidden_checks_are_refused_before_grading(tmp_path, files, words):
    with pytest.raises(UserError, match=words):
        Scheme.of("6.1", hidden=write(tmp_path, files)).verified()


def test_a_fresh_seed_fails_an_answer_that_memorised_the_public_inputs(tmp_path, hand_in):
    log = tmp_path / "seen"
    right = "amounts / amounts.sum(axis=1, keepdims=True)"
    recording = (
        "def row_shares(amounts):\n"
        f"    with open({str(log)!r}, 'a') as log: print(amounts.tobytes().hex(), file=log)\n"
        f"    return {right}\n"
    )
    assert hand_in("0.1", recording).state == "passed"
    seen = set(log.read_text().split())
    memorised = (
        f"def row_shares(amounts):\n    return {right} * (amounts.tobytes().hex() in {seen})"
    )
    (student,) = find_submissions(
        write(tmp_path / "in", {"row_shares.py": memorised}), [find("0.1")]
    )
    assert marking.grade(student, Scheme.of("0.1", seed=0)).score == 1
    (row,) = rows_of(run("grade", tmp_path / "in", "--only", "0.1", "--partial").stdout)
    assert row["score"] == "0"
    assert len({int(row["seed"]), Scheme.of("0.1").seed, 0}) == 3


def test_an_answer_may_import_one_from_an_earlier_assignment(tmp_path):
    files = {
        "00_tour/row_shares.py": "def row_shares(amounts): return 1",
        ATTENTION.file: f"from row_shares import row_shares\n{RIGHT}",
    }
    (student,) = find_submissions(write(tmp_path, files), [ATTENTION])
    assert marking.grade(student, Scheme.of("6.1")).score == 1


def test_a_copy_is_recognised_through_a_disguise():
    disguised = re.sub(r"\bscores\b", "s", RIGHT).replace("attention_weights", "helper")
    disguised = re.sub(r'""".*?"""', "# all my own work", disguised, flags=re.DOTALL)
    disguised = disguised.replace(": Tensor", "").replace("\n", "\r\n") + "\nprint('done')"
    assert matches_solution(ATTENTION, disguised.encode("utf-8-sig"))
    for other in (UNSCALED, RIGHT.replace("math.sqrt", "math.log"), STUB, BORROWED, "def (:", ""):
        assert not matches_solution(ATTENTION, other.encode())
    assert is_short(find("0.1"))
    assert not is_short(find("6.5"))


def test_each_student_gets_a_file_in_which_escape_sequences_are_text(tmp_path):
    noisy = UNSCALED + "\nprint('\\x1b[2J\\x9b\\u202e')"
    names = ["ann", "ANN", "nul", "a:b*"]
    files = {f"{name}/attention.py": noisy if name == "ann" else STUB for name in names}
    run(
        "grade",
        write(tmp_path, {"c.zip": zipped(files)}) / "c.zip",
        "--only=6.1",
        "--out",
        tmp_path,
    )
    letters = {p.name: p.read_text(encoding="utf-8-sig") for p in tmp_path.glob("feedback/*")}
    assert set(letters) == {"ann.txt", "ANN (2).txt", "nul_.txt", "a_b_.txt"}
    for text in (letters["ann.txt"], (tmp_path / "feedback.txt").read_text(encoding="utf-8")):
        assert "<U+001B>[2J<U+009B><U+202E>" in text
        assert "\x1b" not in text
    assert "printed" not in letters["ANN (2).txt"]


def test_the_recorded_seed_gives_the_same_inputs_again(tmp_path):
    write(tmp_path, {"in/probabilities.py": "def probabilities(scores):\n    print(scores)"})

    def results(*options):
        run("grade", tmp_path / "in", "--only=3.2", "--gradescope", tmp_path / "r.json", *options)
        return json.loads((tmp_path / "r.json").read_bytes())

    first = results()
    seed = first["extra_data"]["seed"]
    assert f"--seed {seed}" in first["output"]
    assert results("--seed", seed)["tests"] == first["tests"] != results()["tests"]
    assert "--seed" not in gradescope.options_of(Scheme.of("3.2"))
    assert "--seed 5" in gradescope.options_of(Scheme.of("3.2", seed=5))


def test_a_grading_that_fails_leaves_the_old_results(tmp_path):
    write(tmp_path, {"r.json": "yesterday's"})
    with pytest.raises(UserError, match="does not exist"):
        run("grade", tmp_path / "absent", "--only=3.2", "--gradescope", tmp_path / "r.json")
    assert (tmp_path / "r.json").read_text() == "yesterday's"


def test_an_answer_may_import_a_helper_and_an_exercise_that_was_not_handed_in(tmp_path):
    source = """
from probabilities import probabilities
from tools import rows
def softmax(x):
    y = probabilities(x)
    return y, lambda dy: (y * (dy - rows(dy * y)),)
"""
    files = {"softmax.py": source, "tools.py": "rows = lambda a: a.sum(-1, keepdims=True)"}
    (student,) = find_submissions(write(tmp_path, files), [find("3.3")])
    assert (marking.grade(student, Scheme.of("3.3")).score, student.notes) == (1, [])
