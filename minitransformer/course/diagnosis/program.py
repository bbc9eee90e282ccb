"""A file that can be run again and again with small edits, within a time limit."""

import ast
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any

from minitransformer.course.checking import answers
from minitransformer.course.checking.trial import Functions, functions_of
from minitransformer.course.exercise import Exercise

# container[key] is a node or a list of statements, in a node's own fields or in one of its lists.
Slot = tuple[Any, Any]


@dataclass(frozen=True)
class Edit:
    node: Any  # the expression or statement that it is about
    changes: list[tuple[Slot, Any]]  # each a node, a list of statements, or an expression's text
    look_at: str  # for an edit that fixes the answer: what is wrong there. {} is the code
    as_if: str = ""  # for an edit that makes the solution behave like the answer: what it does


class OutOfTime(BaseException):
    """Not an Exception, which the learner's code might catch."""


class Program:
    def __init__(self, exercise: Exercise, source: bytes | str, filename: str) -> None:
        self.exercise, self.source, self.filename = exercise, source, filename
        self.tree = parse(source)
        self.names: dict[str, Any] = {}  # defined before the file runs
        self.values: dict[ast.AST, Any] = {}  # each expression's last value under `recorder`
        self.history: list[Any] = []  # the first few hundred arrays that its operations made
        self.slots: dict[ast.AST, Slot] = {}
        self.parents: dict[ast.AST, Any] = {}
        for parent in ast.walk(self.tree):
            for slot, child in children(parent):
                self.slots[child], self.parents[child] = slot, parent
        self.loops = any(isinstance(n, ast.While | ast.For | ast.comprehension) for n in self.slots)

    def ancestors(self, node: ast.AST) -> Iterator[Any]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def function_of(self, node: ast.AST) -> ast.FunctionDef | None:
        """The outermost function around a node."""
        around = [each for each in self.ancestors(node) if isinstance(each, ast.FunctionDef)]
        return around[-1] if around else None

    def load(self, edit: Edit | None = None) -> Functions:
        changes = edit.changes if edit else []
        before = [container[key] for (container, key), _ in changes]
        try:
            for (container, key), new in changes:
                container[key] = ast.parse(new, mode="eval").body if isinstance(new, str) else new
            defined = answers.execute(self.tree, self.filename, **self.names)
        finally:
            for ((container, key), _), old in zip(changes, before, strict=True):
                container[key] = old
        return functions_of(self.exercise, defined)

    def recorder(self) -> Functions:
        """The functions, changed to note the value of each expression that they evaluate."""
        tree = parse(self.source)
        originals = list(ast.walk(self.tree))
        numbers = {node: number for number, node in enumerate(ast.walk(tree))}
        for parent in numbers:
            if not isinstance(parent, ast.JoinedStr | ast.FormattedValue | ast.pattern):
                for (container, key), child in list(children(parent)):
                    if is_value(child):
                        arguments = [ast.Constant(numbers[child]), child]
                        call = ast.Call(ast.Name("_note", ast.Load()), arguments, [])
                        container[key] = ast.copy_location(call, child)

        def note(number: int, value: Any) -> Any:
            node = originals[number]
            self.values[node] = value
            made = isinstance(node, ast.Call | ast.BinOp) and hasattr(value, "shape")
            if made and len(self.history) < 300:
                self.history.append(value)
            return value

        ast.fix_missing_locations(tree)
        return functions_of(self.exercise, answers.execute(tree, self.filename, _note=note))

    @contextmanager
    def limited(self, seconds: float) -> Iterator[None]:
        """Raise OutOfTime in this file's code after so much processor time: an edit may loop."""
        wall, processor = time.monotonic() + seconds, time.process_time() + seconds

        def trace(frame: FrameType, event: str, argument: Any) -> Any:
            if frame.f_code.co_filename != self.filename:
                return None
            if time.monotonic() > wall and time.process_time() > processor:
                raise OutOfTime
            return trace

        previous = sys.gettrace()
        sys.settrace(trace if self.loops else None)
        try:
            yield
        finally:
            sys.settrace(previous)


def parse(source: bytes | str) -> ast.Module:
    """Without annotations and docstrings, which no edit should touch."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
            if ast.get_docstring(node) is not None and len(node.body) > 1:
                del node.body[0]
        elif isinstance(node, ast.AnnAssign):
            node.annotation = ast.copy_location(ast.Constant(None), node)
    return tree


def children(parent: ast.AST) -> Iterator[tuple[Slot, Any]]:
    for field, value in ast.iter_fields(parent):
        if isinstance(value, list):
            yield from (((value, at), x) for at, x in enumerate(value) if isinstance(x, ast.AST))
        elif isinstance(value, ast.AST) and field != "annotation":
            yield (vars(parent), field), value


def is_value(node: ast.AST) -> bool:
    readable = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return isinstance(node, ast.expr) and readable and not isinstance(node, ast.Starred | ast.Slice)
