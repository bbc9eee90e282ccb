"""A learner's pieces in the real model: what `--use` loads, and the account of what ran."""

import ast
import functools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from textwrap import fill
from typing import Any

from minitransformer.course import answers
from minitransformer.course.catalog import Entry, entries
from minitransformer.course.checker import Checker
from minitransformer.course.verdict import FAILED, NOT_STARTED, PASSED, Verdict
from minitransformer.course.workspace import check_format
from minitransformer.messages import UserError, note
from minitransformer.pieces import REFERENCES, Function, Table


@dataclass
class Own:
    table: dict[str, Function] = field(default_factory=dict)
    calls: Counter[str] = field(default_factory=Counter)
    files: list[str] = field(default_factory=list)
    not_started: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def take(self, path: Path, names: list[str]) -> None:
        source, filename = path.read_bytes(), str(path.absolute())
        self.files.append(filename)
        defined, unwritten = answers.execute(source, filename), answers.unwritten(source)
        for name in names:
            if name in unwritten:
                self.not_started.append(name)
            else:
                self.table[name] = self.counted(name, answers.as_piece(defined[name]))

    def counted(self, name: str, function: Function) -> Function:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            self.calls[name] += 1
            return function(*args, **kwargs)

        return call

    def admits(self, verdict: Verdict, names: list[str], *, failing: bool) -> bool:
        """Whether to run these pieces. If not, or if they are wrong, the reason is noted."""
        if verdict.state == NOT_STARTED:
            self.not_started += names
        elif verdict.state == FAILED:
            used = failing and verdict.usable
            fate = "is used although it fails its check" if used else "is left out, and ours runs"
            self.warnings.append(f"Warning: your {verdict.name} {fate}.\n{verdict}")
            return used
        return verdict.state == PASSED


def load_folder(folder: Path, checker: Checker, *, failing: bool) -> Own:
    folder = folder / "exercises" if (folder / "exercises").is_dir() else folder
    check_format(folder)
    chapter = [entry for entry in entries() if entry.folder == folder.resolve().name]
    paths = {e: folder / (f"{e.name}.py" if chapter else e.file) for e in chapter or entries()}
    if not any(path.exists() for path in paths.values()):
        raise UserError(f"{folder} holds no exercises. Name your exercises folder, or one file.")
    own = Own()
    for entry, path in paths.items():
        if not failing and (not path.exists() or answers.is_untouched(path, entry.stub)):
            continue  # a notebook does not list these, so their checks need not be imported
        names = entry.load().pieces
        if names and own.admits(checker.check(entry, path), names, failing=failing):
            own.take(path, names)
    return own


def load_file(path: Path, checker: Checker) -> Own:
    """Any file: each function that is named like a piece stands in for it."""
    import_module("minitransformer.training.run")  # so that every piece is known
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise UserError(f"{path} is not valid Python: {error}") from None
    defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    names = [name for name in dict.fromkeys(defined) if name in REFERENCES]
    if not names:
        raise UserError(f"{path} defines no function named like a piece, such as softmax.")
    own, unchecked = Own(), set(names)
    covered: list[Entry] = [e for e in entries() if set(e.load().names) <= set(defined)]
    for entry in covered:
        supplied = entry.load().pieces
        unchecked -= set(supplied)
        if supplied and not own.admits(checker.check(entry, path), supplied, failing=True):
            names = [name for name in names if name not in supplied]
    if unchecked:
        own.warnings.append(f"Warning: no check was run on {', '.join(sorted(unchecked))}.")
    if names:
        try:
            own.take(path, names)
        except (Exception, SystemExit) as error:
            raise UserError(f"{path} cannot be loaded. {type(error).__name__}: {error}") from None
    return own


def listing(title: str, names: list[str]) -> str:
    return fill(f"{title}: {', '.join(names) or 'none'}.", 100, subsequent_indent="  ")


@contextmanager
def using_files(path: Path | list[Path] | None) -> Iterator[Table | None]:
    """The table of a learner's started pieces, with notes on what was taken and what ran."""
    if isinstance(path, list):
        path = path[-1]
    if path is None:
        yield None
        return
    path = path.expanduser()
    if not path.exists():
        raise UserError(f"--use {path}: there is no such file or folder.")
    with Checker() as checker:
        own = (
            load_folder(path, checker, failing=True) if path.is_dir() else load_file(path, checker)
        )
    for warning in own.warnings:
        note(warning)
    note(listing("Using your pieces", list(own.table)))
    if own.not_started:
        note(listing("Not started, so ours run", own.not_started))
    try:
        yield own.table
    except Exception as error:
        if not own.calls or isinstance(error, UserError | OSError | MemoryError):
            raise
        raise blamed(error, own) from error
    finally:
        ran = [f"{name} ({own.calls[name]:,})" for name in own.table if own.calls[name]]
        note(listing("Your code that ran (calls)", ran))
        if idle := [name for name in own.table if not own.calls[name]]:
            note(listing("Yours, but never called", idle))
        for warning in own.warnings:
            note(warning.splitlines()[0])


def blamed(error: Exception, own: Own) -> UserError:
    what = f"{type(error).__name__}: {error}"
    for filename in own.files:
        if line := answers.last_line_in(error, filename):
            return UserError(f"{filename}, line {line}: {what}")
    return UserError(
        f"{what}\nYour pieces were in use: `minitransformer course check` may say why."
    )
