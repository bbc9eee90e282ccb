"""A learner's pieces in the real model: what `--use` loads, and the account of what ran."""

import ast
import difflib
import functools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from textwrap import fill
from typing import Any

from minitransformer import pieces
from minitransformer.course.catalog import entries
from minitransformer.course.checker import Checker
from minitransformer.course.checking import answers
from minitransformer.course.checking.prerequisites import prerequisites
from minitransformer.course.checking.verdict import (
    FAILED,
    NOT_CHECKED,
    NOT_STARTED,
    PASSED,
    Verdict,
)
from minitransformer.course.folders.finding import locate
from minitransformer.course.folders.workspace import check_format
from minitransformer.messages import UserError, note
from minitransformer.pieces import Function, Table
from minitransformer.runs.code import load_code, piece_names


@dataclass
class Own:
    table: dict[str, Function] = field(default_factory=dict)
    calls: Counter[str] = field(default_factory=Counter)
    files: list[str] = field(default_factory=list)
    not_started: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def take(self, path: Path, names: list[str], checked: list[str]) -> None:
        self.files.append(str(path.absolute()))
        unwritten = answers.unwritten(path.read_bytes())
        self.not_started += [name for name in names if name in unwritten]
        written = [name for name in names if name not in unwritten]
        for name, function in load_code(path, written, checked=checked).items():
            if name in self.table:
                raise UserError(f"{name} is defined twice: in {path}, and in a file before it.")
            self.table[name] = self.counted(name, function)

    def counted(self, name: str, function: Function) -> Function:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            self.calls[name] += 1
            return function(*args, **kwargs)

        call.calls = self.calls  # type: ignore[attr-defined]  # a CUDA graph adds its replays
        return call

    def admits(self, verdict: Verdict, names: list[str], *, failing: bool) -> bool:
        """Whether to run these pieces. If not, or if they are wrong, the reason is noted."""
        if verdict.state == NOT_STARTED:
            self.not_started += names
        elif verdict.state == NOT_CHECKED:
            raise UserError(f"Your {verdict.name} cannot run here.\n{verdict.message}")
        elif verdict.state == FAILED:
            used = failing and verdict.usable
            fate = "is used although it fails its check" if used else "is left out, and ours runs"
            self.warnings.append(f"Warning: your {verdict.name} {fate}.\n{verdict}")
            return used
        return verdict.state == PASSED


def load_folder(folder: Path, checker: Checker, *, failing: bool, own: Own | None = None) -> Own:
    folder = folder / "exercises" if (folder / "exercises").is_dir() else folder
    check_format(folder)
    chapter = [entry for entry in entries() if entry.folder == folder.resolve().name]
    paths = {e: folder / (f"{e.name}.py" if chapter else e.file) for e in chapter or entries()}
    if not any(path.exists() for path in paths.values()):
        raise UserError(f"{folder} holds no exercises. Name your exercises folder, or one file.")
    own = own or Own()
    for entry, path in paths.items():
        if not failing and (not path.exists() or answers.is_untouched(path, entry.stub)):
            continue  # a notebook does not list these, so their checks need not be imported
        names = entry.load().pieces
        if not names:
            continue
        verdict = checker.check(entry, path, explain=failing)
        # The check had the earlier exercises solved, but here the learner's own would run.
        for earlier, file in prerequisites(entry.load(), path).items():
            if verdict.state == PASSED and not checker.passes(earlier, file.parents[1]):
                message = f"It passes its checks, but imports your {earlier.id}, which does not."
                verdict = replace(verdict, state=FAILED, message=message)
        if own.admits(verdict, names, failing=failing):
            own.take(path, names, names if verdict.state == PASSED else [])
    return own


def load_file(path: Path, checker: Checker, own: Own) -> None:
    """Any file: each function that is named like a piece replaces it."""
    names = piece_names(path)
    if not names:
        raise UserError(f"{path} defines no function named like a piece, such as softmax.")
    tree = ast.parse(path.read_bytes())
    defined = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    for name in sorted(defined - set(names)):
        used = any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(tree))
        if not used and (near := difflib.get_close_matches(name, pieces.names(), 1, 0.85)):
            raise UserError(f"{path}: there is no piece {name!r}. Did you mean {near[0]!r}?")
    unchecked, checked = set(names) - {"build"}, []
    # An exercise may write an earlier one's piece again, as a CUDA kernel. A folder leaves that
    # version out, and its own file, named here, is held to its own checks.
    for entry in sorted(entries(), key=lambda e: e.name != path.stem) if unchecked else ():
        exercise = entry.load()
        offered = exercise.names if entry.name == path.stem else exercise.pieces
        supplied = [name for name in offered if name in unchecked]
        if not supplied or not set(exercise.names) <= defined:
            continue
        unchecked -= set(supplied)
        verdict = checker.check(entry, path, explain=path.stem == entry.name)
        if exercise.missing and verdict.usable:
            own.warnings.append(f"On a CPU your {entry.name} runs in an emulator, which is slow.")
        checked += supplied if verdict.state == PASSED else []
        if verdict.state == FAILED and verdict.usable and path.stem != entry.name:
            # Outside an exercise's file, to differ from the library is usually the idea.
            own.warnings.append(f"Your {', '.join(supplied)} differs from the library's.")
        elif not own.admits(verdict, supplied, failing=True):
            names = [name for name in names if name not in supplied]
    if unchecked:
        own.warnings.append(f"No exercise checks your {', '.join(sorted(unchecked))}.")
    if names:
        own.take(path, names, checked)


def listing(title: str, names: list[str]) -> str:
    return fill(f"{title}: {', '.join(names) or 'none'}.", 100, subsequent_indent="  ")


@contextmanager
def using_files(path: Path | list[Path] | None) -> Iterator[Table | None]:
    """The table of a learner's started pieces, with notes on what was taken and what ran."""
    paths = [locate(each) for each in ([path] if isinstance(path, Path) else path or [])]
    if not paths:
        yield None
        return
    own = Own()
    with Checker() as checker:
        for each in dict.fromkeys(each.resolve() if len(paths) > 1 else each for each in paths):
            if not each.exists():
                raise UserError(f"--use {each}: there is no such file or folder.")
            if each.is_dir():
                load_folder(each, checker, failing=True, own=own)
            else:
                load_file(each, checker, own)
    for warning in own.warnings:
        note(warning)
    note(listing("Using your pieces", list(own.table)))
    if own.not_started:
        note(listing("Not started, so ours run", own.not_started))
    finished = False
    try:
        yield own.table
        finished = True
    except Exception as error:
        if not own.calls or isinstance(error, UserError | OSError | MemoryError):
            raise
        raise blamed(error, own) from error
    finally:
        ran = [f"{name} ({own.calls[name]:,})" for name in own.table if own.calls[name]]
        note(listing("Your code that ran (calls)", ran))
        if finished and (idle := [name for name in own.table if not own.calls[name]]):
            note(listing("Yours, but never called", idle))
        for warning in own.warnings:
            if warning.startswith("Warning"):
                note(warning.splitlines()[0])


def blamed(error: Exception, own: Own) -> UserError:
    what = f"{type(error).__name__}: {error}"
    for filename in own.files:
        if line := answers.last_line_in(error, filename):
            return UserError(f"{filename}, line {line}: {what}")
    checks = " `minitransformer course check` may say why." if own.table.keys() - {"build"} else ""
    return UserError(f"{what}\nYour code was in use.{checks}")
