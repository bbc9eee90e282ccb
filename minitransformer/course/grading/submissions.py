"""Finding each student's answers in whatever was handed in.

Archives are read where they lie, as if they were folders, so no name in one becomes a path.
"""

import io
import re
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

from minitransformer.course.answers import is_stub
from minitransformer.course.catalog import HERE, Entry, entries
from minitransformer.course.material import source_folder
from minitransformer.messages import UserError, note

Parts = tuple[str, ...]
SOURCE = re.compile(r"(\.py)+(\.txt)?$", re.IGNORECASE)
ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.gz)$", re.IGNORECASE)
PAPERWORK = re.compile(r"\.(csv|xlsx?|ya?ml|json|html?|md|txt|ini|db)$", re.IGNORECASE)
CANVAS = re.compile(r"([^_]+)(?:_LATE)?(_\d+)_\d+_.", re.IGNORECASE)  # name_student_upload_file
CLUTTER = {"__MACOSX", "__pycache__", "site-packages", "venv"}
LIBRARY = {path.name for path in HERE.parent.iterdir()}
LARGEST_SOURCE, LARGEST_INNER_ARCHIVE, DEEPEST_ARCHIVE = 1 << 20, 200 << 20, 4


@dataclass(frozen=True)
class Item:
    """A file or a folder. Only Python files have a source."""

    parts: Parts
    source: bytes | None = None
    problem: str = ""
    folder: bool = False

    @property
    def path(self) -> str:
        return printable("/".join(self.parts))

    @property
    def stem(self) -> str:
        return SOURCE.sub("", self.parts[-1]).lower()


@dataclass
class Submission:
    name: str
    answers: dict[Entry, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    other_answers: dict[Entry, bytes] = field(default_factory=dict)  # which the first may import


def printable(name: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)


def is_clutter(parts: Parts) -> bool:
    """Hidden files, environments, an update's backups, and the course's examples and library."""
    return any(
        part.startswith(".")
        or part in CLUTTER
        or (above == "updates" and part.isdigit())
        or (above == "examples" and (source_folder("examples") / part).is_file())
        or (above == "minitransformer" and part in LIBRARY)
        for above, part in zip(("", *parts), parts, strict=False)
    )


def walk(path: Path, parts: Parts) -> Iterator[Item]:
    if not path.is_dir():
        yield from read(partial(path.open, "rb"), parts or (path.name,), depth=0)
        return
    if parts:
        yield Item(parts, folder=True)
    try:
        children = sorted(path.iterdir())
    except OSError as error:
        yield Item(parts or (path.name,), problem=f"cannot be read ({error.strerror})")
        return
    for child in children:
        inner = (*parts, child.name)
        if is_clutter(inner):
            continue
        if child.is_symlink() or not (child.is_file() or child.is_dir()):
            yield Item(inner, problem="is a link or a special file, and was not opened")
        else:
            yield from walk(child, inner)


def read(opener: Callable[[], Any], parts: Parts, depth: int) -> Iterator[Item]:
    def limited(stream: IO[bytes], limit: int) -> bytes:
        if len(data := stream.read(limit + 1)) > limit:
            raise ValueError(f"it is over {limit >> 20} MB")
        return data

    try:
        if SOURCE.search(parts[-1]):
            with opener() as stream:
                yield Item(parts, limited(stream, LARGEST_SOURCE))
        elif ARCHIVE.search(parts[-1]):
            if depth == DEEPEST_ARCHIVE:
                raise ValueError("it lies within too many archives")
            with opener() as stream:
                whole = io.BytesIO(limited(stream, LARGEST_INNER_ARCHIVE)) if depth else stream
                yield Item(parts, folder=True)
                for name, member in members(whole, parts[-1]):
                    inner = (*parts, *(p for p in re.split(r"[/\\]", name) if p.strip(".")))
                    if inner != parts and not is_clutter(inner[len(parts) :]):
                        yield from (
                            read(member, inner, depth + 1) if member else [Item(inner, folder=True)]
                        )
        else:
            yield Item(parts)
    except Exception as error:  # damaged, encrypted, oddly compressed: they share no class
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        reason = "it needs a password" if "password" in reason else printable(reason)
        yield Item(parts, problem=f"cannot be read ({reason})")


def members(stream: IO[bytes], name: str) -> Iterator[tuple[str, Callable[[], Any] | None]]:
    """Each member's name, and how to open it unless it is a folder."""
    if name.lower().endswith(".zip"):
        with zipfile.ZipFile(stream) as zipped:
            for info in zipped.infolist():
                yield info.filename, None if info.is_dir() else partial(zipped.open, info)
    else:
        with tarfile.open(fileobj=stream) as tar:
            for member in tar:
                yield member.name, partial(tar.extractfile, member) if member.isfile() else None


def find_submissions(path: Path, wanted: list[Entry], one: bool | None = None) -> list[Submission]:
    """The submissions at a path. Unless `one` says, its layout tells a student from a class."""
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    items, name, level = list(walk(path, ())), path.resolve().name, 0
    while not one:
        inside = [item for item in items if len(item.parts) > level]
        if (one is None or (level and path.is_dir())) and is_one_students(inside, level):
            break
        groups = by_student(inside, level)
        wrapped = len(groups) == 1 and any(len(item.parts) > level + 1 for item in inside)
        if not wrapped:
            if not groups and not level:
                raise UserError(f"{path} holds no submissions.")
            return [submission(student, found, wanted) for student, found in groups.items()]
        ((name, items),) = groups.items()
        level += 1
    return [submission(ARCHIVE.sub("", name), items, wanted)]


def is_one_students(items: list[Item], level: int) -> bool:
    every = entries()
    if {item.parts[level] for item in items} & {"exercises", *(e.folder for e in every)}:
        return True
    sources = [item for item in items if item.source is not None]
    if level and not sources:
        return True
    loose = all(len(item.parts) == level + 1 for item in sources)
    return loose and not {item.stem for item in sources}.isdisjoint(e.name for e in every)


def by_student(items: list[Item], level: int) -> dict[str, list[Item]]:
    """Each folder, archive or loose file is a student. Canvas's loose files go by their prefix."""
    groups: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        name = item.parts[level]
        plain_file = len(item.parts) == level + 1 and not item.folder and item.source is None
        if canvas := CANVAS.match(name):
            groups[canvas[1] + canvas[2]].append(item)
        elif plain_file and PAPERWORK.search(name):
            note(f"Not taken for a submission: {item.path}")
        else:
            groups[name].append(item)
    short = [ARCHIVE.sub("", SOURCE.sub("", name)) for name in groups]
    names = [s if short.count(s) == 1 else full for s, full in zip(short, groups, strict=True)]
    return dict(sorted(zip(names, groups.values(), strict=True), key=lambda p: p[0].casefold()))


def definitions(source: bytes) -> set[bytes]:
    """By pattern, since a file with a syntax error is still somebody's answer."""
    return set(re.findall(rb"^(?:\xef\xbb\xbf)?(?:def|class) +(\w+)", source, re.MULTILINE))


def candidates(items: list[Item]) -> dict[Entry, list[tuple[int, Item]]]:
    """For each exercise, the files that may answer it, each with the rank of its evidence."""
    needs = {entry: definitions(entry.stub.read_bytes()) for entry in entries()}
    found = defaultdict(list)
    for item in items:
        if item.source is None:
            continue
        defined = definitions(item.source)
        evidence = [
            [e for e in needs if e.name == item.stem and item.parts[-2:-1] == (e.folder,)],
            [e for e in needs if e.name == item.stem],
            [e for e in needs if f"Exercise {e.id}:".encode() in item.source],
            [e for e in needs if needs[e] and needs[e] <= defined],
        ]
        rank = next((rank for rank, owners in enumerate(evidence) if owners), 0)
        for entry in evidence[rank] if rank < 2 else {*evidence[2], *evidence[3]}:
            found[entry].append((rank, item))
    return found


def submission(name: str, items: list[Item], wanted: list[Entry]) -> Submission:
    result = Submission(printable(name))
    result.notes += [f"{item.path} {item.problem}." for item in items if item.problem]
    found = candidates(items)
    for entry in sorted(found):
        # Work before an untouched stub, then the best evidence, then the shallowest.
        options = sorted(
            (is_stub(item.source, entry.stub), rank, len(item.parts), item.path, item.source)
            for rank, item in found[entry]
            if item.source is not None
        )
        _, rank, _, path, source = options[0]
        if entry not in wanted:
            result.other_answers[entry] = source
            continue
        result.answers[entry] = source
        if rivals := [o[3] for o in options if not o[0] and o[4] != source]:
            result.notes.append(f"{entry.id}: graded {path}, and not {', '.join(rivals)}.")
        elif rank > 1:
            result.notes.append(f"{entry.id}: graded {path}.")
    known = {item for options in found.values() for _, item in options}
    if not result.answers:
        files = [item.path for item in items if not item.folder and not item.problem]
        among = f" among {', '.join(files[:5])}{', ...' * (len(files) > 5)}" if files else ""
        result.notes.append(f"No answer to these exercises was found{among}.")
    elif strays := [i.path for i in items if i.source and i not in known and i.stem != "conftest"]:
        listed = ", ".join(strays[:5]) + ", ..." * (len(strays) > 5)
        result.notes.append(f"Matched to no exercise: {listed}.")
    return result
