"""A learner works in a clone or a download: nothing is lost, handed out, or in git's way."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from minitransformer import UserError
from minitransformer.course.catalog import find
from minitransformer.course.folders import clone, finding, material, shipped, workspace
from minitransformer.course.folders.shipped import CHECKOUT, Shipped
from minitransformer.course.solutions import solution_source

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

CHAPTER, STUB = "chapters/06_attention.ipynb", "exercises/06_attention/attention.py"
OTHER_STUB = "exercises/06_attention/masks.py"
RIGHT = solution_source(find("6.1").load())


def git(folder, *arguments, check=True):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def commit(root, files):
    put(root, files)
    git(root, "add", "-A")
    git(root, "commit", "-m", "a change")


def notebook(**cells):
    cells = [
        {"cell_type": "markdown", "id": k, "metadata": {}, "source": [v]} for k, v in cells.items()
    ]
    return json.dumps({"cells": cells, "metadata": {}}, indent=1) + "\n"


def cells_of(path):
    return ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"]]


def contents(root):
    return {path.read_text() for path in root.rglob("*") if path.is_file()}


FIRST = {
    CHAPTER: notebook(a="intro", b="task"),
    STUB: "stub\n",
    OTHER_STUB: "other stub\n",
    material.RECORD: '{"format": 1}',
    "minitransformer/course/__init__.py": "",
}
SECOND = {CHAPTER: notebook(a="better intro", b="task", c="more"), STUB: "better stub\n"}
WORK = {CHAPTER: notebook(a="intro", b="task", c="my note"), STUB: "my answer\n"}


def run_from(root, monkeypatch):
    """As if the package were installed from this small repository."""
    monkeypatch.setattr(Shipped.__init__, "__defaults__", (root,))
    monkeypatch.chdir(root)


@pytest.fixture
def upstream(tmp_path):
    git(tmp_path, "init", "upstream")
    shutil.copy(CHECKOUT / ".gitignore", tmp_path / "upstream")
    commit(tmp_path / "upstream", FIRST)
    return tmp_path / "upstream"


@pytest.fixture
def mine(upstream, tmp_path, monkeypatch):
    git(tmp_path, "clone", "-c", "core.autocrlf=false", upstream, "my clone")
    run_from(root := (tmp_path / "my clone").resolve(), monkeypatch)
    return root


def test_work_in_the_course_folder_never_meets_git(upstream, mine):
    folder = finding.find_exercises().parent
    assert folder == mine / workspace.DEFAULT_NAME
    put(folder, WORK)
    commit(upstream, SECOND | {OTHER_STUB: "mended\n"})
    git(mine, "pull")
    assert finding.find_exercises(folder / "chapters") == folder / "exercises"
    assert {"better intro", "more", "my note"} <= set(cells_of(folder / CHAPTER))
    assert [(folder / name).read_text() for name in (STUB, OTHER_STUB)] == [WORK[STUB], "mended\n"]
    assert git(mine, "status", "--porcelain").stdout == ""


@pytest.mark.parametrize(
    "commands",
    [
        "",
        "add -A",
        "stash; pull",
        "stash -u; pull; stash pop",
        "pull --autostash",
        "commit -am mine",
        "commit -am mine; pull --no-rebase",
        "commit -am mine; pull --rebase",
    ],
)
def test_work_in_the_clone_is_carried_over_however_the_learner_pulls(upstream, mine, commands):
    own = {
        "exercises/helper.py": "helper",
        "chapters/runs/a/log": "7",
        "exercises/.hints/6.1-1": "",
    }
    put(mine, WORK | own | {"exercises/.backups/06_attention/attention.py.1.bak": "earlier"})
    commit(upstream, SECOND)
    assert git(mine, "pull", check=False).returncode
    for command in filter(None, commands.split(";")):
        git(mine, *command.split(), check=False)
    assert material.material()[STUB].decode() in (FIRST[STUB], SECOND[STUB])
    assert b"my note" not in material.material()[CHAPTER]

    folder = finding.find_exercises(restore=True).parent
    if commands == "commit -am mine":
        git(mine, "pull", "--no-rebase", check=False)
        finding.find_exercises(restore=True)
    if "mine" in commands:
        finish = ["-c", "core.editor=true", "rebase", "--continue"]
        git(mine, *(finish if "pull --rebase" in commands else ["commit", "--no-edit"]))
    commit(upstream, {STUB: "third stub\n", CHAPTER: notebook(a="third", b="task", c="more")})
    git(mine, "pull", "--no-rebase", "--no-edit")
    finding.find_exercises()

    assert (mine / STUB).read_text() == "third stub\n"
    assert all((folder / name).read_text() == text for name, text in own.items())
    assert (folder / STUB).read_text() == WORK[STUB]
    assert (folder / "backups/exercises/06_attention/attention.1.py").exists()
    assert {"third", "task", "more", "my note"} <= set(cells_of(folder / CHAPTER))
    assert not {"intro", "better intro"} & set(cells_of(folder / CHAPTER))
    assert {*WORK.values(), "earlier"} <= contents(folder)


def test_only_lab_and_update_put_the_clones_files_back(mine):
    folder = mine / workspace.DEFAULT_NAME
    for answer in ("first\n", "second\n"):
        put(mine, {STUB: answer})
        assert finding.locate(Path(STUB)).read_text() == (mine / STUB).read_text() == answer
    for typed in ("exercises/", ".", "chapters/../exercises"):
        assert finding.locate(Path(typed)) == folder / "exercises"
    finding.find_exercises(restore=True)
    assert (mine / STUB).read_text() == FIRST[STUB]

    put(mine, {STUB: "begun again, by mistake\n"})
    finding.find_exercises(restore=True)
    assert (folder / STUB).read_text() == "second\n"
    assert contents(folder / "backups") == {"first\n", "begun again, by mistake\n"}


def test_work_is_carried_over_once_and_every_version_is_kept(mine):
    put(mine, {STUB: "staged\n"})
    git(mine, "add", "-A")
    put(mine, {STUB: "on disk\n"})
    folder = finding.find_exercises().parent
    assert (folder / STUB).read_text() == "on disk\n"
    put(folder, {STUB: "went on in the course folder\n"})
    finding.find_exercises(restore=True)
    assert (folder / STUB).read_text() == "went on in the course folder\n"
    assert contents(folder / "backups") == {"staged\n", "on disk\n"}


def test_an_answer_that_was_pushed_to_a_fork_is_not_the_stub(upstream, mine):
    stub = "raise NotImplementedError\n"
    listed = shipped.as_list(dict.fromkeys([STUB, OTHER_STUB], shipped.blob_id(stub.encode())))
    commit(upstream, {STUB: stub, OTHER_STUB: stub, shipped.LIST: listed.decode()})
    commit(upstream, {STUB: "my answer\n", OTHER_STUB: f"# mended\n{stub}"})
    git(mine, "pull")
    handed_out = material.material()
    assert [handed_out[name].decode() for name in (STUB, OTHER_STUB)] == [stub, f"# mended\n{stub}"]
    assert (finding.find_exercises().parent / STUB).read_text() == "my answer\n"


def test_an_authors_edits_are_the_course(mine, monkeypatch):
    commit(mine, {STUB: "committed\n", "minitransformer/course/check.py": ""})
    put(mine, {STUB: "draft\n"})
    assert material.material()[STUB] == b"committed\n"
    monkeypatch.setenv(shipped.AUTHOR_VARIABLE, str(mine))
    assert material.material()[STUB] == b"draft\n"
    assert finding.find_exercises(restore=True) == mine / "exercises"
    assert (mine / STUB).read_text() == "draft\n"


def test_windows_line_ends_are_not_work(upstream, tmp_path, monkeypatch):
    git(tmp_path, "clone", "-c", "core.autocrlf=true", upstream, "windows")
    run_from(tmp_path / "windows", monkeypatch)
    assert b"\r\n" in Path(STUB).read_bytes()
    assert list(clone.Carrier(tmp_path / "windows").on_disk()) == []


@pytest.mark.parametrize("used_before", [True, False])
def test_a_download_hands_out_the_originals_or_nothing(tmp_path, monkeypatch, used_before):
    root = tmp_path.resolve() / "download"
    listed = shipped.as_list({name: shipped.blob_id(text.encode()) for name, text in FIRST.items()})
    put(root, FIRST | {shipped.LIST: listed.decode()})
    run_from(root, monkeypatch)
    if used_before:
        finding.find_exercises()
    put(root, WORK)
    assert (finding.find_exercises(restore=True).parent / STUB).read_text() == WORK[STUB]
    if used_before:
        workspace.init(tmp_path / "new")
        assert all((tmp_path / "new" / name).read_text() == FIRST[name] for name in WORK)
    else:
        with pytest.raises(UserError, match=f"no original of {CHAPTER}, {STUB}"):
            workspace.init(tmp_path / "new")
        assert not (tmp_path / "new").exists()


@pytest.mark.long
@pytest.mark.parametrize("release", ["f5cbfbe", "3e8be59"])
def test_work_in_the_download_of_an_earlier_release_is_carried_over(tmp_path, release):
    archive = ["archive", "-0", "-o", tmp_path / "old.zip", release, "chapters", "exercises"]
    if git(CHECKOUT, *archive, "minitransformer/course", check=False).returncode:
        pytest.skip("needs the repository's history")
    zipfile.ZipFile(tmp_path / "old.zip").extractall(root := tmp_path / "old")
    annotated = json.loads((root / CHAPTER).read_bytes())
    annotated["cells"] += json.loads(notebook(mine="my note"))["cells"]
    put(root, {STUB: RIGHT, CHAPTER: json.dumps(annotated)})

    folder, fresh = finding.find_exercises(root).parent, material.material()
    assert {name for name in fresh if (folder / name).read_bytes() != fresh[name]} == {*WORK}
    assert (folder / STUB).read_text(encoding="utf-8") == RIGHT
    new_cells = ["".join(cell["source"]) for cell in json.loads(fresh[CHAPTER])["cells"]]
    assert sorted(cells_of(folder / CHAPTER)) == sorted([*new_cells, "my note"])


def test_the_list_of_shipped_files_is_current(monkeypatch):
    monkeypatch.delenv(shipped.AUTHOR_VARIABLE)
    committed = Shipped(CHECKOUT)
    if not committed.commit:
        pytest.skip("needs a git checkout")
    listed = shipped.read_list(CHECKOUT / shipped.LIST)
    files = committed.tree(committed.commit, shipped.LISTED_FOLDERS)
    stale = {name for name, blob in files.items() if blob not in listed.get(name, ())}
    # Where the list has been rewritten for the next commit, it describes the files on disk.
    stale = {n for n in stale if not shipped.ids_of(read(n)) & listed.get(n, set())}
    stale |= {name for name in listed.keys() - files.keys() if not read(name)}
    assert not stale, "Run .ci/hooks/pre-commit, and commit .shipped."


def read(name):
    return shipped.read_file(CHECKOUT / name) or b""


@pytest.fixture
def worked_clone(tmp_path):
    """The real package and course, with 6.1 answered and chapter 6 annotated."""
    root = tmp_path.resolve() / "clone"
    for name in (*shipped.FOLDERS, "minitransformer"):
        shutil.copytree(CHECKOUT / name, root / name, ignore=shutil.ignore_patterns(".*"))
    for name in (".gitignore", ".hatch_build.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, root)
    git(root, "init")
    commit(root, {})
    put(root, {STUB: RIGHT, CHAPTER: notebook(a="my note"), "chapters/Untitled.ipynb": notebook()})
    return root


def assert_as_shipped(zipped, top):
    assert all(zipped.read(top + name) == read(name) for name in (STUB, CHAPTER))
    assert not [name for name in zipped.namelist() if "marking-notes" in name or "Untitled" in name]


@pytest.mark.long
def test_the_commands_in_a_worked_clone(worked_clone, tmp_path):
    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(worked_clone)}
        command = [sys.executable, "-m", *words]
        done = subprocess.run(command, cwd=worked_clone, env=environment, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return (done.stdout + done.stderr).decode()

    run("minitransformer", "course", "release", tmp_path / "week.zip")
    assert_as_shipped(zipfile.ZipFile(tmp_path / "week.zip"), "week/")
    run("minitransformer", "course", "autograder", tmp_path / "grader.zip", "--only", "6.1")
    grader = zipfile.ZipFile(tmp_path / "grader.zip")
    assert grader.read(f"minitransformer/course/{STUB}") == read(STUB)
    assert "6.1 attention: passed" in run("minitransformer", "course", "check")
    run("minitransformer", "course", "update")
    assert git(worked_clone, "diff", "HEAD").stdout == ""
    assert "1 passed" in run("pytest", STUB)
    small = [f"--set={each}" for each in ("layers=1", "d_model=8", "d_ff=8", "heads=2")]
    said = run("minitransformer", "train", "--use", "exercises/", "--steps", "1", *small)
    assert "Using your pieces: scaled_dot_product_attention." in said


@pytest.mark.long
def test_a_wheel_holds_the_course_as_shipped(worked_clone, tmp_path):
    wheels = pytest.importorskip("hatchling.builders.wheel")
    (wheel,) = wheels.WheelBuilder(str(worked_clone)).build(versions=["standard"])
    assert_as_shipped(zipfile.ZipFile(wheel), "minitransformer/course/")
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    command = [sys.executable, "-m", "minitransformer", "course", "init", "new"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert all((tmp_path / "new" / name).read_bytes() == read(name) for name in (STUB, CHAPTER))
