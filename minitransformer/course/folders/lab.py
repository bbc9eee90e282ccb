"""Starting JupyterLab on a course folder."""

import os
import re
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from minitransformer.course.catalog import chapter_of, entries, select
from minitransformer.course.checker import Checker
from minitransformer.course.folders import finding, workspace
from minitransformer.course.folders.material import RECORD
from minitransformer.messages import UserError, note

SETTINGS = Path(__file__).with_name("lab_settings")
CHAPTER_NUMBER = re.compile(r"(?:ch|chapter)?[ _-]?([0-9][0-9.,-]*)", re.IGNORECASE)


def chapter_named(word: str) -> int | None:
    """The chapter meant by 6, ch6, 6.1, attention or a notebook's name. None if it is a folder."""
    path = Path(word)
    if (path / RECORD).is_file():
        return None
    if number := CHAPTER_NUMBER.fullmatch(word.rstrip("/")):
        return select(number[1])[0].chapter
    for entry in entries():
        if word == entry.name or path.name in (entry.folder, f"{entry.folder}.ipynb"):
            return entry.chapter
    if path.is_file() or path.suffix in (".ipynb", ".py") or word in ("ch", "chapter"):
        raise UserError(f"{word}: give a chapter's number, such as 6, or a course folder.")
    return None


def read_arguments(
    words: list[str], place: Path | None, chapter: int | None
) -> tuple[Path | None, int | None, list[str]]:
    """The folder and the chapter, from the leading words, and then JupyterLab's options."""
    words = list(words)
    while words and not words[0].startswith("-"):
        word = words.pop(0)
        if (named := chapter_named(word)) is None:
            if place is not None:
                raise UserError(f"{word}: name one course folder, and you named {place}.")
            place = Path(word)
        elif chapter not in (None, named):
            raise UserError(f"{word}: name one chapter, and you named {chapter}.")
        else:
            chapter = named
            if place is None and Path(word).is_file():
                place = Path(word).parent
    if chapter is not None:
        select(chapter)  # refused now, before a folder is made
    return place, chapter, words


def find_or_make(place: Path | None) -> Path:
    """The exercises/ of the course folder at `place`, or around here. It is made if need be."""
    try:
        return finding.find_exercises(place, restore=True)
    except finding.NoCourseFolder:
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
            f"--LabApp.app_settings_dir={SETTINGS}",
            *options,
        ]
    )
