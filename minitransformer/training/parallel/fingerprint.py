"""Whether another process has the same code and the same model as this one.

A worker imports the library from disk. It would miss a function that the user has replaced in
this process, and it would see a file that was edited after this process imported it.
"""

import hashlib
import operator
import sys
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from itertools import chain
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.guard.comparison import first_difference
from minitransformer.internals.constants import beside
from minitransformer.nn import Transformer
from minitransformer.nn.module import contents
from minitransformer.pieces import Table

# For each module, a digest of each of its globals.
Fingerprint: TypeAlias = dict[str, dict[str, str]]
CONSTANTS = (bool, int, float, complex, str, bytes, type(None), np.generic)
DEPTH = 12  # of wrappers and containers; a function's closure may hold the function itself


def library_modules() -> list[str]:
    return ["numpy", *(name for name in sys.modules if name.startswith("minitransformer."))]


def fingerprint(modules: Iterable[str]) -> Fingerprint:
    return {
        module: {
            name: digest(value, module)
            for name, value in vars(sys.modules[module]).items()
            if not name.startswith("__") and not isinstance(value, ModuleType)
        }
        for module in modules
        if module in sys.modules
    }


def differing_global(theirs: Fingerprint) -> str:
    """The name of a global that is not the same here. Either side may have imported more."""
    pairs = (
        (f"{module}.{name}", ours.get(name), value)
        for module, ours in fingerprint(theirs).items()
        for name, value in theirs[module].items()
    )
    return first_difference(pairs, tolerance=None)


def outline(model: Transformer, table: Table) -> dict[str, str]:
    """A digest of each piece, and of each part of a model but the values of its weights."""
    beside(model.embedding.table, model.embedding.places)  # which casts sinusoids on first use
    weights = model.all_weights()
    found = {name: digest(function) for name, function in table.items()}
    for name, value in contents(model):
        content = (value.shape, value.requires_grad) if name in weights else value
        found[f"model.{name}"] = digest((type(value), content))
    return found


def digest(value: Any, module: str = "") -> str:
    description = describe(value, DEPTH)
    if isinstance(value, type) and value.__module__ == module != "numpy":
        # Python adds some double-underscore data to a class on first use, such as __slotnames__.
        description += [
            (name, describe(member, DEPTH))
            for name, member in sorted(vars(value).items())
            if not name.startswith("__") or isinstance(member, FunctionType)
        ]
    return hashlib.sha256(repr(description).encode()).hexdigest()


def describe(value: Any, depth: int) -> list[Any]:
    """Code and constants by content. Lists and dicts are often caches, so those by type alone."""
    if isinstance(value, CONSTANTS):
        return [value]
    if isinstance(value, type):
        return [value.__module__, value.__qualname__]
    inside = [describe(part, depth - 1) for part in parts(value)] if depth else []
    return [type(value).__name__, sorted(inside, key=repr) if type(value) is frozenset else inside]


def parts(value: Any) -> Iterable[Any]:
    if isinstance(value, FunctionType):
        cells = tuple(cell.cell_contents for cell in value.__closure__ or () if cell != CellType())
        return value.__code__, value.__defaults__, *(value.__kwdefaults__ or {}).items(), cells
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_consts
    if isinstance(value, tuple | frozenset):
        return value
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, Tensor):
        return value.data, value.requires_grad
    if isinstance(value, SimpleNamespace) or is_dataclass(value):
        return getattr(value, "__dict__", {}).items()
    if isinstance(value, property):
        return value.fget, value.fset
    # functools.cache, staticmethod, classmethod and cached_property; a ufunc has only its name
    inner = ("__wrapped__", "func", "__name__")
    return [getattr(value, name, None) for name in inner]


class Watch:
    """A test, quick enough for every step, of whether a global or a method has been rebound."""

    def __init__(self, modules: Iterable[str]) -> None:
        spaces = {name: vars(sys.modules[name]) for name in modules if name in sys.modules}
        self.spaces: list[Mapping[str, Any]] = list(spaces.values())
        self.spaces += [
            vars(value)
            for module, space in spaces.items()
            for value in space.values()
            if isinstance(value, type) and value.__module__ == module != "numpy"
        ]
        self.seen: list[Any] = []

    def changed(self) -> bool:
        """Since the last call. The first call says yes."""
        now = list(chain.from_iterable(space.values() for space in self.spaces))
        before, self.seen = self.seen, now
        return len(now) != len(before) or any(map(operator.is_not, now, before))
