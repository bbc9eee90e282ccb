"""A clone's own course folder. Work in the clone's chapters/ and exercises/ is copied to it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from minitransformer.course.folders import updating, workspace
from minitransformer.course.folders.material import (
    RECORD,
    Files,
    as_json,
    cell_fingerprints,
    fingerprint,
    is_material,
    material,
)
from minitransformer.course.folders.shipped import Shipped, is_authored, read_file
from minitransformer.messages import UserError, note

WORKED_IN = ("chapters", "exercises")
LEFT_BY_COMMANDS = ("chapters/runs/*", "exercises/runs/*", "exercises/.hints/*")
LEDGER = "exercises/.carried.json"
NAMES_SHOWN = 8
# The downloads of two releases have no list of their files. These records describe them.
UNLISTED_RECORDS = (updating.FORMAT_1_RECORD, Path(__file__).with_name("unlisted_download.json"))


@dataclass(frozen=True)
class Work:
    """One version of a file that is not as shipped."""

    name: str
    version: str  # git's id or, for a file on disk, its time and size
    on_disk: bool
    began_as: str | None = None  # git's id of the version that was edited


@dataclass
class Ledger:
    format: int = 1
    material: str = ""  # a fingerprint of what the folder was last given
    seen: list[str] = field(default_factory=list)  # each version is carried over only once
    latest: dict[str, str] = field(default_factory=dict)  # fingerprints of the last copies


def is_learners_clone(root: Path) -> bool:
    """A clone or a download of the repository, unless the course is being written in it."""
    return workspace.is_repository(root) and not is_authored(root)


def course_folder(clone: Path, *, restore: bool = False) -> Path:
    """Make the clone's course folder or bring it up to date, and return its exercises/.

    With `restore`, the clone's files are then put back as git has them.
    """
    carrier = Carrier(clone)
    before = as_json(vars(carrier.ledger))
    carrier.prepare()
    carrier.carry_over()
    if (after := as_json(vars(carrier.ledger))) != before:
        workspace.write(carrier.root / LEDGER, after)
    if restore and carrier.restore():
        workspace.write(carrier.root / LEDGER, as_json(vars(carrier.ledger) | {"latest": {}}))
    elif not restore and carrier.found_on_disk and carrier.shipped.commit:
        note("So that they do not block `git pull`, run: minitransformer course update")
    return carrier.root / "exercises"


class Carrier:
    def __init__(self, clone: Path) -> None:
        self.clone, self.root = clone, clone / workspace.DEFAULT_NAME
        self.shipped = Shipped(clone)
        self.ledger = Ledger(**workspace.read_json(self.root / LEDGER))
        self.found_on_disk = False

    @cached_property
    def material(self) -> Files:
        return material(complete=False)

    @cached_property
    def unlisted(self) -> list[dict[str, Any]]:
        return [] if self.shipped.known else list(map(workspace.read_json, UNLISTED_RECORDS))

    def prepare(self) -> None:
        self.shipped.keep_originals()
        package = Shipped()
        current = fingerprint(json.dumps(package.ids, default=sorted).encode())
        if not (self.root / RECORD).exists():
            workspace.add_missing(self.root, self.material)
            note(f"Made your course folder: {self.root}")
        elif self.ledger.material != current:
            result = updating.update(self.root / "exercises")
            if result.changed:
                note(f"The course has changed, so {self.root.name}/ was updated.\n{result}")
        self.ledger.material = current

    def carry_over(self) -> None:
        placed, aside, seen = [], [], set(self.ledger.seen)
        for work in [*self.in_git(), *self.on_disk()]:  # the oldest first
            if (key := f"{work.version} {work.name}") in seen or not is_material(work.name):
                continue
            seen.add(key)
            self.ledger.seen.append(key)
            if (place := self.place(work)) is None:
                continue
            self.found_on_disk |= work.on_disk and work.name in self.shipped.ids
            if place == self.root / work.name:
                placed.append(work.name)
            else:
                aside.append(f"{work.name}: {place.relative_to(self.root).as_posix()}")
        self.copy_runs_and_hints()
        workspace.copy_hidden_backups(self.clone, self.root)
        report(f"Copied your work from the clone to {self.root.name}/", placed, NAMES_SHOWN)
        report(
            f"You changed these in {self.root.name}/ too, and those stay. The clone's are there as",
            aside,
            len(aside),
        )

    def in_git(self) -> Iterator[Work]:
        """What was stashed, staged or committed, and the learner's side of a conflict."""
        git = self.shipped
        if not git.commit:
            return
        index = self.index()
        for name, stage, blob in index:
            if stage != "1" and blob not in git.ids.get(name, ()):
                bases = [b for n, s, b in index if (n, s) == (name, "1")] or git.ids.get(name, [])
                yield Work(name, blob, False, min(bases, default=None))
        for stash in reversed((git.git_line("stash", "list", "--format=%H") or "").split()):
            base = git.tree(f"{stash}^1", WORKED_IN)
            stashed = git.tree(stash, WORKED_IN) | git.tree(f"{stash}^3", WORKED_IN)  # untracked
            for name, blob in stashed.items():
                if blob != base.get(name):
                    yield Work(name, blob, False, base.get(name))

    def index(self) -> list[tuple[str, str, str]]:
        """(name, stage, id). Stage 0 is a file with no conflict, and 1 is a conflict's base."""
        rows = (row.split("\t", 1) for row in self.shipped.git_items("ls-files", "-s", *WORKED_IN))
        return [(name, fields.split()[2], fields.split()[1]) for fields, name in rows]

    def on_disk(self) -> Iterator[Work]:
        shipped = self.shipped if self.shipped.known else Shipped()
        names = set(shipped.names())
        for path in sorted(p for folder in WORKED_IN for p in (self.clone / folder).rglob("*")):
            name = path.relative_to(self.clone).as_posix()
            if not is_material(name) or not path.is_file():
                continue
            if name in names:
                content = path.read_bytes()
                # Both sides of a conflict are in git, without its markers.
                marked = self.shipped.commit and b"\n<<<<<<< " in b"\n" + content
                earlier = (record["files"].get(name) for record in self.unlisted)
                if marked or shipped.is_original(name, content) or fingerprint(content) in earlier:
                    continue
            status = path.stat()
            yield Work(name, f"{status.st_mtime_ns}-{status.st_size}", True)

    def place(self, work: Work) -> Path | None:
        """Copy it into the course folder, and say where. None if it is there already."""
        content = self.content_of(work)
        path = self.root / work.name
        there = read_file(path)
        if there is not None:
            if fingerprint(there) == fingerprint(content):
                return None
            handed_out = workspace.read_record(self.root / "exercises").get("files", {})
            if fingerprint(there) == self.ledger.latest.get(work.name):
                workspace.back_up(self.root, work.name, there)
            elif fingerprint(there) != handed_out.get(work.name):
                return workspace.back_up(self.root, work.name, content)
        workspace.write(path, content)
        self.ledger.latest[work.name] = fingerprint(content)
        return path

    def content_of(self, work: Work) -> bytes:
        """A notebook that began as an earlier version gets the chapter's new cells."""
        git = self.shipped
        content = read_file(self.clone / work.name) if work.on_disk else git.blob(work.version)
        if content is None:
            raise UserError(f"Cannot read your {work.name} from {self.clone}.")
        if not work.name.endswith(".ipynb"):
            return content
        originals = " ".join(record["cells"].get(work.name, "") for record in self.unlisted).strip()
        if work.began_as and work.began_as not in git.ids.get(work.name, ()):
            with suppress(ValueError, KeyError, TypeError):  # that version is no notebook
                originals = cell_fingerprints(git.blob(work.began_as) or b"")
        new = originals and self.material.get(work.name)
        if new and (merged := updating.merge(content, new, originals)):
            workspace.back_up(self.root, work.name, content)
            return merged
        return content

    def copy_runs_and_hints(self) -> None:
        for path in (path for pattern in LEFT_BY_COMMANDS for path in self.clone.glob(pattern)):
            name = path.relative_to(self.clone).as_posix()
            if name not in self.ledger.seen and not (self.root / name).exists():
                (self.root / name).parent.mkdir(parents=True, exist_ok=True)
                (shutil.copytree if path.is_dir() else shutil.copy)(path, self.root / name)
                self.ledger.seen.append(name)

    def restore(self) -> bool:
        """Put back the files that git tracks, each only once the course folder holds its bytes."""
        git = self.shipped
        if not git.commit:
            return False
        merging = git.git_line("rev-parse", "--verify", "MERGE_HEAD")
        target = git.commit if merging else "HEAD"
        tracked = git.tree(target, WORKED_IN)
        conflicts = {name for name, stage, _ in self.index() if stage != "0"}
        changed = conflicts | {
            name
            for where in ([], ["--cached"])
            for name in git.git_items("diff", "--name-only", "--no-renames", *where, target, "--")
            if name in tracked
        }
        for name in changed:
            content = read_file(self.clone / name)
            if content is not None and content != read_file(self.root / name):
                workspace.back_up(self.root, name, content)
        if changed:
            known = sorted(changed & tracked.keys())
            if git.git("reset", "-q", target, "--", *changed) is None or (
                known and git.git("checkout", "-q", "--", *known) is None
            ):
                note(f"Git could not put back the files in {self.clone}. See `git status` there.")
                return False
            heading = f"Your versions are in {self.root.name}/, so the clone's were put back"
            report(heading, sorted(changed), NAMES_SHOWN)
            note("To change the course itself, see docs/writing-exercises.md.")
        if merging or (conflicts and git.git_line("rev-parse", "--verify", "REBASE_HEAD")):
            note("A pull is unfinished. `git status` in the clone says how to finish it.")
        elif tracked != git.tree(git.commit, WORKED_IN):
            note(
                "Your own commits change the clone's chapters or exercises, so `git pull` may "
                "stop at a conflict.\nIf it does, run: minitransformer course update"
            )
        return bool(changed)


def report(heading: str, lines: list[str], most: int) -> None:
    lines = list(dict.fromkeys(lines))
    if lines:
        more = [f"and {len(lines) - most} more"] if len(lines) > most else []
        note("\n  ".join([f"{heading}:", *lines[:most], *more]))
