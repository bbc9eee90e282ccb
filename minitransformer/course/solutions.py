"""An exercise's solution as a learner's file, put together from the live source."""

import ast
import inspect
import sys
import textwrap
from functools import cache
from itertools import groupby
from typing import Any

from minitransformer.course.exercise import Change, Exercise, is_piece

Definition = ast.FunctionDef | ast.ClassDef


@cache
def top_level(module: str) -> tuple[list[str], dict[str, ast.stmt]]:
    """A module's lines, and for each global name the statement that binds it."""
    source = inspect.getsource(sys.modules[module])
    bound: dict[str, ast.stmt] = {}
    for node in ast.parse(source).body:
        if isinstance(node, Definition):
            bound[node.name] = node
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = (
                    ast.ImportFrom(node.module, [alias], 0)
                    if isinstance(node, ast.ImportFrom)
                    else ast.Import([alias])
                )
                bound[alias.asname or alias.name.partition(".")[0]] = single
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for name in ast.walk(node):
                if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                    bound[name.id] = node
    return source.splitlines(), bound


def solution_source(exercise: Exercise) -> str:
    parts: list[Any] = [*exercise.helpers, *exercise.supplies]
    done = {part.__name__ for part in parts}
    imports: set[str] = set()
    bodies: list[str] = []

    def copy(module: str, name: str, *, bare: bool = False, text: str = "") -> None:
        lines, bound = top_level(module)
        if not text:
            node = bound[name]
            decorators = getattr(node, "decorator_list", [])
            first = node.lineno if bare or not decorators else decorators[0].lineno
            text = "\n".join(lines[first - 1 : node.end_lineno])
        used = {n.id for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Name)}
        for other in sorted(used & bound.keys()):
            if other in done:
                continue
            done.add(other)
            if isinstance(bound[other], ast.Import | ast.ImportFrom):
                imports.add(ast.unparse(bound[other]))
            elif module.startswith("minitransformer.course.checks."):
                copy(module, other)
            else:
                imports.add(f"from {module} import {other}")
        if text not in bodies:
            bodies.append(text)

    for part in parts:
        copy(part.__module__, part.__name__, bare=is_piece(part), text=as_function(part))
    return "\n\n\n".join([import_block(imports), *bodies]).lstrip() + "\n"


def as_function(part: Any) -> str:
    """A layer's __call__ as the function of a layer that a learner writes; else nothing."""
    owner, _, method = part.__qualname__.rpartition(".")
    if method != "__call__":
        return ""
    text = "def " + textwrap.dedent(inspect.getsource(part)).partition("def ")[2].rstrip()
    text = text.replace("__call__", part.__name__).replace("self,", f"layer: {owner},", 1)
    return text.replace("self.", "layer.")


def import_block(imports: set[str]) -> str:
    lines = sorted(line for line in imports if line.startswith("import "))
    taken = sorted(line.split(" import ") for line in imports if line.startswith("from "))
    for origin, group in groupby(taken, key=lambda pair: pair[0]):
        lines.append(f"{origin} import {', '.join(name for _, name in group)}")
    return "\n".join(lines)


def changed(source: str, change: Change) -> str:
    if isinstance(change, str):
        return f"{source}\n\n{textwrap.dedent(change)}\n"
    for old, new in change.items():
        if old not in source:
            raise ValueError(f"the solution has no {old!r} to change")
        source = source.replace(old, new)
    return source
