"""A course folder: chapters/, exercises/ and docs/, side by side. No work in it is ever lost."""

import json
import os
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from minitransformer.course.catalog import Entry, chapter_of, select
from minitransformer.course.folders.material import (
    BACKUPS,
    FORMAT,
    MARKER,
    Files,
    material,
    no_original,
)
from minitransformer.course.folders.shipped import read_file, source_folder
from minitransformer.files import write_atomically
from minitransformer.messages import UserError

DEFAULT_NAME = "minitransformer-course"


def chapters_folder() -> Path:
    return source_folder("chapters")


def is_repository(root: Path) -> bool:
    return (root / "minitransformer" / "course").is_dir()


def init(folder: Path) -> list[Path]:
    """Add whatever a course folder lacks, and return that. No existing file is touched."""
    check_format(folder / "exercises")
    return add_missing(folder, material())


def add_missing(folder: Path, files: Files) -> list[Path]:
    missing = {folder / name: data for name, data in files.items() if not (folder / name).exists()}
    for path, content in missing.items():
        # Not synced, as `write` is: that takes seconds for a whole course, and these are copies.
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        draft.write_bytes(content)
        draft.replace(path)
    return sorted(missing)


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)


def read_json(path: Path) -> dict[str, Any]:
    """Bookkeeping that we can do without: empty if the file is missing or damaged."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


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


def back_up(root: Path, name: str, content: bytes) -> Path:
    """Keep a version of a file. JupyterLab opens nothing hidden, and goes by a file's suffix."""
    file = PurePosixPath(name)
    paths = (root / BACKUPS / file.with_stem(f"{file.stem}.{n}") for n in count(1))
    path = next(path for path in paths if read_file(path) in (None, content))
    if not path.exists():
        write(path, content)
    return path


def copy_hidden_backups(old_root: Path, root: Path) -> None:
    """Earlier releases kept exercises/.backups/06_attention/masks.py.1.bak."""
    hidden = old_root / "exercises" / ".backups"
    for path in sorted(hidden.glob("*/*.py.*.bak")):
        name = path.relative_to(hidden).as_posix().rsplit(".", 2)[0]
        back_up(root, f"exercises/{name}", path.read_bytes())


def save(exercises: Path, entry: Entry, content: bytes) -> Path | None:
    """Write an exercise's file. Returns the backup of what was there, unless nothing is lost."""
    path, backup = exercises / entry.file, None
    # For an author, this very file is the stub.
    stub = None if path.resolve() == entry.stub else read_file(entry.stub)
    if (old := read_file(path)) is not None and old not in (content, stub):
        backup = back_up(exercises.parent, f"exercises/{entry.file}", old)
    write(path, content)
    return backup


def reset(exercises: Path, entry: Entry) -> Path | None:
    """Put the stub back. Returns the backup of what was there, unless that was the stub."""
    if (stub := read_file(entry.stub)) is None:
        raise no_original([f"exercises/{entry.file}"])
    return save(exercises, entry, stub)
