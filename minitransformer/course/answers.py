"""Reading a learner's file."""

import ast
import traceback
from pathlib import Path

from minitransformer.runs.sources import as_piece as as_piece
from minitransformer.runs.sources import execute as execute
from minitransformer.runs.sources import imported_files as imported_files


def without_docstrings(tree: ast.AST) -> str:
    for node in ast.walk(tree):
        holder = isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef)
        if holder and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return ast.dump(tree)


def is_untouched(path: Path, stub: Path) -> bool:
    try:
        return is_stub(path.read_bytes(), stub)
    except OSError:
        return False


def is_stub(source: bytes, stub: Path) -> bool:
    """Whether the code is still the stub's. Comments, layout and line endings do not count."""
    try:
        theirs = without_docstrings(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return theirs == without_docstrings(ast.parse(stub.read_bytes()))


def unwritten(source: bytes) -> set[str]:
    """The functions that do nothing but raise NotImplementedError."""
    last = {n.name: n for n in ast.parse(source).body if isinstance(n, ast.FunctionDef)}
    return {
        name
        for name, node in last.items()
        for statement in node.body[ast.get_docstring(node) is not None :][:1]
        if ast.unparse(statement).startswith("raise NotImplementedError")
    }


def last_line_in(error: BaseException, filename: str) -> int | None:
    if isinstance(error, SyntaxError) and error.filename == filename:
        return error.lineno
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == filename]
    return lines[-1] if lines else None
