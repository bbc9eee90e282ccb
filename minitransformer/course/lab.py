"""Starting JupyterLab on a course folder."""

import os
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from minitransformer.course import workspace
from minitransformer.course.catalog import HERE, chapter_of
from minitransformer.course.checker import Checker
from minitransformer.messages import UserError, note


def find_or_make(place: Path | None) -> Path:
    """The exercises/ of the course folder at `place`, or around here. It is made if need be."""
    try:
        return workspace.find_exercises(place)
    except workspace.NoCourseFolder:
        root = (place or Path(workspace.DEFAULT_NAME)).expanduser().resolve()
        workspace.init(root)
        note(f"Made your course folder: {root}")
        return root / "exercises"


def notebook_to_open(exercises: Path, chapter: int | None) -> str:
    """That chapter, or else the first with an exercise that does not pass, or else the last."""
    names = [f"chapters/{path.name}" for path in exercises.parent.glob("chapters/*.ipynb")]
    # A copy has a longer name than the chapter itself, which is therefore entered last.
    notebooks = {chapter_of(name): name for name in sorted(names, key=len, reverse=True)}
    if chapter is None:
        with Checker() as checker:
            entry = checker.first_unfinished(exercises)
        chapter = entry.chapter if entry else max(filter(None, notebooks), default=0)
    if chapter not in notebooks:
        raise UserError(f"{exercises.parent / 'chapters'} has no chapter {chapter}.")
    return notebooks[chapter]


def launch(place: Path | None, chapter: int | None, options: list[str]) -> None:
    if find_spec("jupyterlab") is None:
        raise UserError("The course needs JupyterLab. Install it: python -m pip install jupyterlab")
    exercises = find_or_make(place)
    root, notebook = exercises.parent, notebook_to_open(exercises, chapter)
    if not (root / "docs").is_dir():
        note("This course folder is from an earlier version. Run: minitransformer course update")
    note(f"Opening {notebook} in {root}. Leave this running; Ctrl-C twice ends it.")
    # So that `!minitransformer ...` in a cell is this installation, activated or not.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])

    from jupyterlab.labapp import LabApp

    LabApp.launch_instance(
        [
            f"--ServerApp.root_dir={root}",
            f"--LabApp.default_url=/lab/tree/{quote(notebook)}",
            # There, overrides.json shows a linked doc as a page, and not as Markdown source.
            f"--LabApp.app_settings_dir={HERE / 'lab_settings'}",
            *options,
        ]
    )
