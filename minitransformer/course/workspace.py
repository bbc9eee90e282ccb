"""A course folder: chapters/, exercises/ and docs/, side by side. No work in it is ever lost."""

import json
from itertools import count
from pathlib import Path
from typing import Any

from minitransformer.course.catalog import Entry, chapter_of, select
from minitransformer.course.material import CHECKOUT, FORMAT, MARKER, material, source_folder
from minitransformer.messages import UserError

DEFAULT_NAME = "minitransformer-course"


class NoCourseFolder(UserError):
    """There is none here, as opposed to one that cannot be used."""


def chapters_folder() -> Path:
    return source_folder("chapters")


def init(folder: Path) -> list[Path]:
    """Add whatever a course folder lacks, and return that. No existing file is touched."""
    check_format(folder / "exercises")
    missing = {folder / n: data for n, data in material().items() if not (folder / n).exists()}
    for path, content in missing.items():
        write(path, content)
    return sorted(missing)


def write(path: Path, content: bytes) -> None:
    """All or nothing, even if the program is stopped or the disk is full."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    draft.write_bytes(content)
    draft.replace(path)


def parse_record(content: bytes, where: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(content)
        newer = record["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{where} is damaged. Delete it and run `course init` again.") from None
    if newer:
        raise UserError(f"{where} was made by a newer minitransformer: upgrade the package.")
    return record


def read_record(exercises: Path) -> dict[str, Any]:
    marker = exercises / MARKER
    return parse_record(marker.read_bytes(), marker) if marker.exists() else {}


def check_format(exercises: Path) -> None:
    read_record(exercises)


def find_exercises(start: Path | None = None) -> Path:
    """The exercises/ of the course folder at or around `start`.

    Without one: around the current folder, or in the folder that `course lab` made there, or else
    in the checkout that the package runs from.
    """
    here = (start or Path.cwd()).expanduser().resolve()
    if not here.exists():
        raise NoCourseFolder(f"{start} does not exist.")
    for place in [here, *here.parents, *([] if start else [here / DEFAULT_NAME, CHECKOUT])]:
        for folder in (place / "exercises", place):
            if (folder / MARKER).is_file():
                check_format(folder)
                return folder
    raise NoCourseFolder(
        f"There is no course folder at {here}.\n"
        "Go to yours, or make one: minitransformer course init DIR"
    )


def locate(path: Path) -> Path:
    """A path as typed or, if nothing is there, from the course folder. Cells run in chapters/."""
    path = path.expanduser()
    here = Path.cwd()
    roots = (p for p in [*here.parents, here / DEFAULT_NAME] if (p / "exercises" / MARKER).exists())
    root = None if path.exists() else next(roots, None)
    return root / path if root and (root / path).exists() else path


def chapters_in(exercises: Path) -> set[int] | None:
    """The chapters of a folder that an instructor released. None if it has the whole course."""
    if read_record(exercises).get("all_chapters", True):
        return None
    names = [f"exercises/{path.name}" for path in exercises.iterdir()]
    names += [f"chapters/{path.name}" for path in exercises.parent.glob("chapters/*.ipynb")]
    return {chapter for chapter in map(chapter_of, names) if chapter is not None}


def entries_in(exercises: Path, wanted: str | int | None = None) -> list[Entry]:
    """As `select`, within the chapters that this folder has."""
    chapters = chapters_in(exercises)
    chosen = [entry for entry in select(wanted) if chapters is None or entry.chapter in chapters]
    if not chosen:
        what = "any exercises" if wanted is None else wanted
        raise UserError(f"This course folder does not have {what} yet. An update will bring it.")
    return chosen


def save(exercises: Path, entry: Entry, content: bytes) -> Path | None:
    """Write an exercise's file. Returns the backup of what was there, unless nothing is lost."""
    path, backup = exercises / entry.file, None
    if path.exists() and (old := path.read_bytes()) not in (content, entry.stub.read_bytes()):
        names = (exercises / ".backups" / f"{entry.file}.{n}.bak" for n in count(1))
        backup = next(name for name in names if not name.exists() or name.read_bytes() == old)
        write(backup, old)
    write(path, content)
    return backup


def reset(exercises: Path, entry: Entry) -> Path | None:
    """Put the stub back. Returns the backup of what was there, unless that was the stub."""
    return save(exercises, entry, entry.stub.read_bytes())
