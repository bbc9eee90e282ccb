"""What a course folder is given: chapters, stubs and docs, and the record of their originals."""

import hashlib
import json
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

from minitransformer.course.catalog import HERE, STUBS, chapter_of
from minitransformer.course.links import without_dead_links

Files: TypeAlias = dict[str, bytes]  # by path from the course folder, with forward slashes

FORMAT = 2
MARKER = "course.json"
RECORD = f"exercises/{MARKER}"
CHECKOUT = HERE.parent.parent
# examples/transformer.py is chapter 18's solution.
NOT_FOR_STUDENTS = re.compile(r"docs/(marking-notes\.md|.*\.py)|examples/transformer\.py")

README = """# The minitransformer course

Start it from this folder with `minitransformer course lab`.

| Folder | Holds |
|---|---|
| `chapters/` | The notebooks. Read and run them in order. |
| `exercises/` | Your answers. Each chapter links to its own. |
| `docs/` | The manual. [Exercises](docs/exercises.md) explains checks, hints and updates. |
| `examples/` | Programs to read and run, such as [GPT-2 and Llama](docs/published-models.md). |
"""


def source_folder(name: str) -> Path:
    """The wheel carries these folders inside the package; a checkout has them beside it."""
    return HERE / name if (HERE / name).is_dir() else CHECKOUT / name


def material(chapters: Collection[int] | None = None) -> Files:
    """The files of a new course folder with these chapters, or with all."""
    sources = {name: source_folder(name) for name in ("chapters", "docs", "examples")}
    files = {}
    for name, folder in (sources | {"exercises": STUBS}).items():
        for path in sorted(folder.rglob("*")):
            inner = f"{name}/{path.relative_to(folder).as_posix()}"
            chosen = chapters is None or chapter_of(inner) in (None, *chapters)
            if (
                chosen
                and path.is_file()
                and is_material(inner)
                and not NOT_FOR_STUDENTS.match(inner)
            ):
                files[inner] = path.read_bytes()
    files = {name: relinked(name, content, files) for name, content in files.items()}
    files["README.md"] = README.encode()
    return files | {RECORD: as_json(record_of(files, all_chapters=chapters is None))}


def is_material(name: str) -> bool:
    """False for the record, and for what Python, Jupyter or a learner's commands leave behind."""
    path = PurePosixPath(name)
    hidden = any(part.startswith(".") or part == "__pycache__" for part in path.parts)
    return not hidden and name != RECORD and not {"runs", "updates"} & set(path.parts[:2])


def relinked(name: str, content: bytes, present: Collection[str]) -> bytes:
    """A page or notebook without its links to what the folder lacks, such as later chapters."""
    if name.endswith(".md"):
        return without_dead_links(content.decode(), name, present).encode()
    if not name.endswith(".ipynb"):
        return content
    notebook, changed = json.loads(content), False
    for cell in notebook["cells"]:
        old = "".join(cell["source"])
        if (
            cell["cell_type"] == "markdown"
            and (new := without_dead_links(old, name, present)) != old
        ):
            cell["source"], changed = new.splitlines(keepends=True), True
    return as_json(notebook) if changed else content


def as_json(value: Any) -> bytes:
    """Laid out as Jupyter saves a notebook."""
    return json.dumps(value, indent=1, ensure_ascii=False).encode() + b"\n"


def fingerprint(content: bytes) -> str:
    """The same for Windows and Unix line ends, which git and editors change unasked."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:12]


def cell_fingerprint(cell: dict[str, Any]) -> str:
    return fingerprint("".join(cell["source"]).encode(errors="backslashreplace"))


def record_of(files: Files, *, all_chapters: bool) -> dict[str, Any]:
    """Fingerprints of each file and cell as handed out, which tell an update what was edited."""
    notebooks = {name: json.loads(files[name]) for name in files if name.endswith(".ipynb")}
    return {
        "format": FORMAT,
        "all_chapters": all_chapters,
        "files": {name: fingerprint(content) for name, content in files.items()},
        "cells": {
            name: " ".join(cell_fingerprint(cell) for cell in notebook["cells"])
            for name, notebook in notebooks.items()
        },
    }
