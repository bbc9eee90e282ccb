"""Which course folder a command or a cell means. In a clone, that is the clone's course folder."""

import os
from functools import cache
from pathlib import Path

from minitransformer.course.folders import clone
from minitransformer.course.folders.material import MARKER, RECORD
from minitransformer.course.folders.shipped import CHECKOUT
from minitransformer.course.folders.workspace import DEFAULT_NAME, check_format
from minitransformer.messages import UserError, note


class NoCourseFolder(UserError):
    """There is none here, as opposed to one that cannot be used."""


def find_exercises(start: Path | None = None, *, restore: bool = False) -> Path:
    """The exercises/ of the course folder at or around `start`.

    Without one: around the current folder, or in the folder that `course lab` made there, or else
    in the checkout that the package runs from. `restore` is as in `clone.course_folder`.
    """
    here = (start or Path.cwd()).expanduser().resolve()
    if not here.exists():
        raise NoCourseFolder(f"{start} does not exist.")
    places = [here, *here.parents]
    if not start:
        places += [here / DEFAULT_NAME, *([CHECKOUT] if os.access(CHECKOUT, os.W_OK) else [])]
    for place in places:
        for folder in (place / "exercises", place):
            if (folder / MARKER).is_file():
                return to_work_in(folder, restore=restore)
    raise NoCourseFolder(
        f"There is no course folder at {here}.\n"
        "Go to yours, or make one: minitransformer course init DIR"
    )


def to_work_in(exercises: Path, *, restore: bool) -> Path:
    root = exercises.parent
    if clone.is_learners_clone(root):
        existed = (root / DEFAULT_NAME / RECORD).exists()
        exercises = clone.course_folder(root, restore=restore)
        if existed:
            note_once(f"Your chapters and exercises are in {exercises.parent}")
    elif root.name == DEFAULT_NAME and clone.is_learners_clone(root.parent):
        clone.course_folder(root.parent, restore=restore)
    check_format(exercises)
    return exercises


@cache
def note_once(message: str) -> None:
    note(message)


def locate(path: Path) -> Path:
    """A path as typed or, if nothing is there, from the course folder. Cells run in chapters/.

    A clone's exercises/ holds the stubs, so a path in it means the same in the course folder.
    """
    path, here = path.expanduser(), Path.cwd()
    roots = (root for root in [*here.parents, here / DEFAULT_NAME] if (root / RECORD).exists())
    if not path.exists() and (root := next(roots, None)) and (root / path).exists():
        path = root / path
    whole = path.resolve()
    whole = whole / "exercises" if (whole / RECORD).is_file() else whole
    for folder in (whole, *whole.parents):
        if folder.name == "exercises" and (folder / MARKER).is_file():
            exercises = to_work_in(folder, restore=False)
            return path if exercises == folder else exercises / whole.relative_to(folder)
    return path
