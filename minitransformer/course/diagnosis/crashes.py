"""An exception, explained by its line, its expression, the values there and its usual cause."""

import ast
import re
import traceback
from types import FrameType, TracebackType
from typing import Any

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.course.checking.comparison import shorten, show
from minitransformer.course.exercise import Failure

# A pattern in the error's text, and what it means, in terms that a learner knows.
CAUSES = [
    (r"name '(\w+)' is not defined", r"\1 is not defined or imported"),
    (r"local variable '(\w+)'", r"\1 is read before this function has assigned to it"),
    (r"'NoneType'|NoneType", "a value is None"),
    (r"'Tensor' object has no attribute '(\w+)'", r"a Tensor has no .\1"),
    (r"'numpy.ndarray' object has no attribute '(node|grad)'", "an array is used as a Tensor"),
    (r"memoryview", "an array is used as a Tensor"),
    (r"'Tensor'.*ufunc|ufunc.*Tensor", "a NumPy function is given a Tensor"),
    (r"'(\w+)' object is not callable", r"a \1 is called as if it were a function"),
    (
        r"could not be broadcast|could not broadcast|non-broadcastable|broadcast together",
        "the shapes do not broadcast",
    ),
    (r"matmul: Input operand|not aligned", "the shapes do not fit a matrix product"),
    (r"truth value of an array", "a whole array is used as one True or False"),
    (r"math domain error", "a logarithm or root is taken of a number that has none"),
    (r"read-only", "it writes into a read-only view, such as broadcast_to returns"),
]
POSITION = "lineno", "col_offset", "end_lineno", "end_col_offset"
OUTSIDE_THE_CODE = (Failure, NotImplementedError, SystemExit, EOFError, RecursionError)


def explain_crash(error: BaseException, source: bytes, filename: str) -> str | None:
    if isinstance(error, OUTSIDE_THE_CODE):
        return None
    kind = type(error).__name__
    if isinstance(error, SyntaxError):
        where = (
            f" on line {error.lineno}" if error.filename == filename else f" in {error.filename}"
        )
        return f"{kind}{where if error.filename else ''}: {error.msg}"
    text = " ".join(str(error).split())
    meanings = (m.expand(cause) for pattern, cause in CAUSES if (m := re.search(pattern, text)))
    meaning = next(meanings, None)
    if meaning is None or "None" in meaning:
        meaning = shorten(text, 130).rstrip(".")

    step, last = error.__traceback__, None
    while step is not None:
        last = step if step.tb_frame.f_code.co_filename == filename else last
        step = step.tb_next
    if last is None:
        return f"The check cannot use your function as the stub describes it ({kind}: {meaning})"
    node = failed_expression(last, source)
    code = f" in `{shorten(ast.unparse(node), 60)}`" if node else ""
    values = operands(node, last.tb_frame) if node else []
    detail = f" ({', '.join(values[:3])})" if values else ""
    return f"Line {last.tb_lineno} raises {kind}{code}: {meaning}{detail}"


def failed_expression(step: TracebackType, source: bytes) -> ast.AST | None:
    frame = traceback.extract_tb(step, 1)[0]
    place = frame.lineno, frame.colno, frame.end_lineno, frame.end_colno
    for node in ast.walk(ast.parse(source)):
        quotable = isinstance(node, ast.expr | ast.Assign | ast.AugAssign)
        if quotable and tuple(getattr(node, name) for name in POSITION) == place:
            return node
    return None


def operands(node: ast.AST, frame: FrameType) -> list[str]:
    """What the local variables in an expression hold."""
    names = dict.fromkeys(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
    held = {name: summary(frame.f_locals[name]) for name in names if name in frame.f_locals}
    return [f"{name} {text}" for name, text in held.items() if text]


def summary(value: Any) -> str | None:
    if isinstance(value, Tensor):
        return f"is a Tensor of shape {value.shape}"
    if isinstance(value, np.ndarray):
        return f"has shape {value.shape}"
    if isinstance(value, list | tuple | dict | set) and len(show(value)) > 25:
        return f"is a {type(value).__name__} of {len(value)}"
    if isinstance(value, int | float | str | np.generic | list | tuple | dict | set | None):
        return f"is {shorten(show(value), 25)}"
    return None
