"""The course from a notebook's cells, here and on a stand-in for Colab."""

import json
from pathlib import Path

import numpy as np
import pytest

from minitransformer import UserError, course
from minitransformer.course import notebook
from minitransformer.course.catalog import find, select
from minitransformer.course.folders import finding, lab, workspace
from minitransformer.course.solutions import solution_source

RIGHT = solution_source(find("0.1").load())
FAKE_COLAB = """
import sys, types
mounted, installed = [], []
sys.modules["google"] = types.ModuleType("google")
sys.modules["google.colab"] = types.ModuleType("google.colab")
sys.modules["google.colab"].drive = types.SimpleNamespace(mount=mounted.append)
get_ipython().register_magic_function(lambda line: installed.append(line), "line", "pip")
"""


def setup_cell(path):
    cells = json.loads(path.read_bytes())["cells"]
    return "".join(next(cell for cell in cells if cell["cell_type"] == "code")["source"])


def outputs_of(cells, folder):
    nbclient = pytest.importorskip("nbclient")
    pytest.importorskip("ipykernel")
    from nbformat import v4

    notebook = v4.new_notebook(cells=list(map(v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": str(folder)}}).execute()
    assert all(o.get("name") == "stdout" for cell in notebook.cells for o in cell.outputs)
    return ["".join(output.text for output in cell.outputs) for cell in notebook.cells]


def test_check_hint_and_progress_need_no_argument(copy, capsys):
    course.check()
    assert capsys.readouterr().out.startswith("0.1 row_shares: not started")
    (copy / find("0.1").file).write_text(RIGHT)
    (copy / find("6.1").file).write_text("oops(")
    (copy / find("6.2").file).unlink()
    for call in (course.check, course.status, course.hint):
        call()
    course.hint("6.1", 3)
    course.check("6.2")
    course.check("nothing")
    said = capsys.readouterr().out
    assert "minitransformer course" not in said
    for words in [
        *["0.1 row_shares: passed", "6.1 attention: failed", "Next: 0.2", "0.2 most_read\nHint 1"],
        *["1 of  2 passed\n", "passed; failed: 6.1\n"],
        *['course.hint("6.1")', 'course.solution("6.1")', 'course.reset("6.2")', "course.status()"],
    ]:
        assert words in said
    assert (course.passed("0.1"), course.passed("6.1")) == (True, False)


@pytest.fixture
def run_cell(copy, monkeypatch):
    """Run a %%exercise cell with this id, and return what the file then holds."""
    monkeypatch.setattr(notebook, "check", lambda wanted: None)

    def run(text, cell_id=None):
        monkeypatch.setattr(notebook, "cell_id", lambda: cell_id)
        notebook.save_cell("0.1", text)
        return (copy / find("0.1").file).read_text(encoding="utf-8")

    return run


def backups(copy):
    found = {path.relative_to(copy.parent): path for path in copy.parent.glob("backups/*/*/*")}
    assert all(name.suffix == ".py" and "/." not in name.as_posix() for name in found)
    return {path.read_text(encoding="utf-8") for path in found.values()}


@pytest.mark.parametrize("cell_id", ["a", None])
def test_run_all_does_not_replace_a_newer_file(copy, run_cell, cell_id):
    path, stub = copy / find("0.1").file, find("0.1").stub.read_text(encoding="utf-8")
    assert [run_cell(text, cell_id) for text in ("one = 1\n", "two = 2\n")][-1] == "two = 2\n"
    path.write_text("half = 0.5\n")
    for _ in range(2):
        course.edit("0.1")
        assert run_cell("two = 2\n", cell_id) == run_cell(stub.rstrip()) == "half = 0.5\n"

    path.write_text(RIGHT, encoding="utf-8")
    course.edit("0.1")
    for text in ("typed, and never run\n", "half = 0.5", "typed, and never run\n"):
        assert run_cell(text, cell_id) == RIGHT
    assert run_cell("changed since\n", cell_id) == "changed since\n"
    assert backups(copy) >= {"one = 1\n", "two = 2\n", "typed, and never run\n", RIGHT}


def test_a_cell_can_undo_its_own_change_but_not_another_cells(run_cell):
    assert [run_cell(text, "old") for text in "aba"] == list("aba")
    assert run_cell("c", "new") == run_cell("a", "old") == "c"


def test_run_all_does_not_reset_a_second_time(copy, monkeypatch):
    path = copy / find("0.1").file
    for cell_id, stays in [("a", False), ("a", True), ("b", False)]:
        monkeypatch.setattr(notebook, "cell_id", lambda cell_id=cell_id: cell_id)
        path.write_text("mine = 1")
        course.reset("0.1")
        assert (path.read_text(encoding="utf-8") == "mine = 1") == stays


def test_an_id_without_quotes_is_refused(copy, capsys):
    page = copy / find("18.1").file
    page.write_text("my_page = 1")
    for call in (course.reset, course.check, course.hint, course.solution, course.edit):
        for number in (18.10, np.float32(2.10), 6.0):
            call(number)
            assert capsys.readouterr().out.startswith("Put the ID in quotes")
    for call in (course.passed, course.load):
        with pytest.raises(UserError, match="quotes"):
            call(2.10)
    course.reset(None)
    assert page.read_text() == "my_page = 1"


@pytest.mark.parametrize("below", ["", "    return 1, arrays\n"])
def test_a_started_file_names_the_line_that_is_not_written(hand_in, below):
    source = "class Value:\n    pass\ndef gradients(f, arrays):\n    raise NotImplementedError\n"
    verdict = hand_in("18.1", source + below)
    assert (verdict.state, verdict.line) == ("failed", 4)


def test_lab_tells_a_chapter_from_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for word in ["6", "06", "6/", "6.2", "ch6", "attention", "chapters/06_attention.ipynb"]:
        assert lab.read_arguments([word, "--port", "9"], None, None) == (None, 6, ["--port", "9"])
    assert lab.read_arguments(["mine", "6"], None, None) == (Path("mine"), 6, [])
    for words in ["99", "6-7", "6 7", "chapter 6", "notes.ipynb", "one two"]:
        with pytest.raises(UserError):
            lab.read_arguments(words.split(), None, None)
    workspace.add_missing(tmp_path / "6", {"exercises/course.json": b'{"format": 1}'})
    assert lab.read_arguments(["6"], None, None) == (Path("6"), None, [])


def test_every_chapter_has_the_same_first_cell():
    assert len({setup_cell(path) for path in workspace.chapters_folder().glob("*.ipynb")}) == 1


@pytest.mark.long
def test_on_colab_the_work_outlives_the_runtime(tmp_path):
    (tmp_path / "drive/MyDrive").mkdir(parents=True)
    (tmp_path / "drive/MyDrive/minitransformer-main (1).zip").touch()
    setup = setup_cell(workspace.chapters_folder() / "00_tour.ipynb")
    *_, installed, verdict, offered, wrong, right, _, again = outputs_of(
        [
            *[FAKE_COLAB, setup, "print(mounted, installed)"],
            *['course.check("0.1")', 'course.edit("0.1")'],
            *["%%exercise 0.1\nfirst = 1", f"%%exercise 0.1\n{RIGHT}"],
            *[setup, "from minitransformer.messages import note\nnote(str(len(installed)))"],
        ],
        tmp_path,
    )
    assert (
        installed
        == """['drive'] ['install --quiet "drive/MyDrive/minitransformer-main (1).zip"']\n"""
    )
    assert 'course.edit("0.1")' in verdict
    assert f"%%exercise 0.1\n{find('0.1').stub.read_text(encoding='utf-8')}" in offered
    assert ("row_shares: failed" in wrong, "row_shares: passed" in right) == (True, True)
    assert again == "1\n"
    exercises = tmp_path / "drive/MyDrive/minitransformer-course/exercises"
    assert (exercises / find("0.1").file).read_text(encoding="utf-8") == RIGHT
    assert [path.read_text() for path in exercises.parent.glob("backups/*/*/*")] == ["first = 1\n"]
    assert "passed" in outputs_of([FAKE_COLAB, setup, 'course.check("0.1")'], tmp_path)[-1]


def test_a_path_is_found_from_the_chapters_folder(copy, monkeypatch):
    monkeypatch.chdir(copy.parent / "chapters")
    assert finding.locate(Path("exercises")) == copy
    assert finding.locate(Path("absent")) == Path("absent")
    Path("exercises").mkdir()
    assert finding.locate(Path("exercises")) == Path("exercises")


def test_lab_opens_the_first_unfinished_chapter(copy):
    assert lab.notebook_to_open(copy, None) == "chapters/00_tour.ipynb"
    for entry in select(0):
        (copy / entry.file).write_text(solution_source(entry.load()), encoding="utf-8")
    (copy.parent / "chapters/01_derivatives-Copy1.ipynb").touch()
    assert lab.notebook_to_open(copy, None) == "chapters/01_derivatives.ipynb"
    assert lab.notebook_to_open(copy, 6) == "chapters/06_attention.ipynb"
