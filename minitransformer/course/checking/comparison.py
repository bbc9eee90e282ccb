"""One result of an answer beside the right one: how they differ, and how to show them briefly."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from minitransformer.autograd import Tensor

Numeric = np.ndarray | np.generic | int | float
WRONG_VALUES = "has wrong values"
NOT_FINITE = "contains NaN or infinity"
WIDTH = 90  # characters for one value


@dataclass(frozen=True)
class Comparison:
    what: str  # "The gradient by x"
    got: Any
    want: Any
    given: dict[str, Any]
    problem: str | None  # "has wrong values", or None if they agree

    def case(self, room: int) -> str:
        """The two results and as many of the inputs as fit into this many characters."""
        place, got, want = first_difference(self.got, self.want)
        results = [f"  yours{place} = {show(got)}", f"  expected{place} = {show(want)}"]
        inputs: list[str] = []
        for name, value in self.given.items():
            line = f"  {name} = {show(value)}"
            if is_data(value) and len("\n".join([*inputs, line, *results])) <= room:
                inputs.append(line)
        text = "\n".join(inputs + results)
        return text if len(text) <= room else ""


def plain(value: Any, keep_tuples: bool = False) -> Any:
    """Tensors as arrays, through any lists, tuples and dicts."""
    if isinstance(value, list | tuple):
        items = [plain(item, keep_tuples) for item in value]
        return tuple(items) if keep_tuples and isinstance(value, tuple) else items
    if isinstance(value, dict):
        return {key: plain(item, keep_tuples) for key, item in value.items()}
    value = value.data if isinstance(value, Tensor) else value
    # A copy, since the check may go on to write into the array.
    return copy.copy(value) if isinstance(value, np.ndarray) else value


def difference(got: Any, want: Any, tolerance: float | None = None) -> str | None:
    if got is None and want is not None:
        return "is None, as when a return is missing"
    if isinstance(want, dict):
        if not isinstance(got, dict) or got.keys() != want.keys():
            return "has the wrong keys"
        got, want = [got[key] for key in want], list(want.values())
    if isinstance(want, list | tuple):
        if not (isinstance(got, list | tuple) or (isinstance(got, np.ndarray) and got.ndim)):
            return f"should be a sequence of {len(want)}"
        if len(got) != len(want):
            return f"has length {len(got)}, but should have {len(want)}"
        found = (difference(a, b, tolerance) for a, b in zip(got, want, strict=True))
        return next(filter(None, found), None)
    if not isinstance(want, Numeric):
        # Not ==, which would let a subclass in the answer say that it equals everything.
        equal = isinstance(got, type(want)) and want.__eq__(got) is True
        return None if equal or got is want else "is wrong"
    if not isinstance(got, Numeric):
        return f"should be {'an array' if np.ndim(want) else 'a number'}, not {type(got).__name__}"
    a, b = np.asarray(got), np.asarray(want)
    if a.shape != b.shape:
        return f"has shape {a.shape}, but should have {b.shape}"
    if a.dtype.kind == "O" and b.dtype.kind != "O":
        return f"holds Python objects, but should hold {b.dtype}"
    if isinstance(want, np.ndarray | np.float32):
        integers = a.dtype.kind in "iu" and b.dtype.kind in "iu"
        if a.dtype != b.dtype and not integers:
            return f"is {a.dtype}, but should be {b.dtype}"
    if b.dtype.kind != "f" or a.dtype.kind not in "biufc":
        return None if np.array_equal(a, b) else WRONG_VALUES
    if np.isfinite(b).all() and not np.isfinite(a).all():
        return NOT_FINITE
    limit = tolerance or (1e-4 if b.dtype == np.float32 else 1e-6)
    return None if np.allclose(a, b, limit, limit, equal_nan=True) else WRONG_VALUES


def first_difference(got: Any, want: Any, place: str = "") -> tuple[str, Any, Any]:
    """The two values, or if they are too long to show, the first parts of them that differ."""
    if is_short(got) and is_short(want):
        return place, got, want
    parts: list[Any] = []
    if isinstance(got, np.ndarray) and isinstance(want, np.ndarray):
        if got.shape == want.shape and got.dtype.kind in "biuf":
            wrong = np.argwhere(~np.isclose(got, want, 1e-5, 1e-7, equal_nan=True)).tolist()
            if wrong:
                return f"{place}{wrong[0]}", got[*wrong[0]], want[*wrong[0]]
    elif isinstance(got, dict) and isinstance(want, dict) and got.keys() == want.keys():
        parts = list(want)
    elif isinstance(got, list | tuple) and isinstance(want, list | tuple):
        parts = list(range(len(want))) if len(got) == len(want) else []
    for part in parts:
        if difference(got[part], want[part]):
            return first_difference(got[part], want[part], f"{place}[{part!r}]")
    return place, got, want


def is_data(value: Any) -> bool:
    """Whether it is worth printing, as a whole model is not."""
    return isinstance(value, Numeric | str | bytes | list | tuple | dict | None)


def is_short(value: Any) -> bool:
    text = show(value)
    return "an array of" not in text and not text.endswith("...")


def show(value: Any) -> str:
    """One short line."""
    if isinstance(value, np.ndarray | np.generic):
        if value.size > (6 if value.dtype.kind == "f" else 16):
            return f"an array of shape {value.shape}"
        value = value.tolist()
    if isinstance(value, float):
        return f"{value:.5g}"
    if isinstance(value, dict):
        text = "{" + ", ".join(f"{key!r}: {show(item)}" for key, item in value.items()) + "}"
    elif isinstance(value, list | tuple):
        items = ", ".join(map(show, value[:WIDTH]))
        text = f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    else:
        text = repr(value)
    return shorten(text, WIDTH)


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."
