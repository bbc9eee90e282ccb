"""Finding the Python values that a CUDA graph would freeze.

A replay runs no Python. Code that reads the step number, counts its calls or draws from NumPy's
generator would go on as at the moment of capture, and one comparison of results can miss that.
"""

import gc
import itertools
import operator
import random
import sys
import traceback
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import Array, array_module
from minitransformer.nn import Module
from minitransformer.pieces import REFERENCES

LIBRARIES = {"minitransformer", "numpy", "cupy", "cupyx", "cupy_backends", *sys.stdlib_module_names}
PLAIN = (int, float, complex, str, bytes, type(None), np.generic)
CONTAINERS = (dict, list, tuple, set, deque)
MOST_ITEMS = 2000  # a longer container is watched by its length, and a larger array by identity


class StepNumber:
    """Stands for the step in a dropout key while a graph is captured. Any use of it is an error."""

    def refuse(self, *_: Any) -> NoReturn:
        raise TypeError("it reads the step number, which a graph would freeze")

    __index__ = __int__ = __float__ = __bool__ = __len__ = __str__ = __repr__ = refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __neg__ = refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = refuse
    __hash__ = object.__hash__


def is_users(module: str | None) -> bool:
    return (module or "").partition(".")[0] not in LIBRARIES


def blame(error: BaseException) -> str:
    """The user's function in which an error arose, or else the piece, and the error."""
    frames = list(traceback.walk_tb(error.__traceback__))[::-1]
    users = (each for each in frames if is_users(each[0].f_globals.get("__name__")))
    pieces = (each for each in frames if each[0].f_code.co_name in REFERENCES)
    frame, line = next(itertools.chain(users, pieces, frames))
    name, file = frame.f_code.co_qualname.partition(".<locals>")[0], frame.f_code.co_filename
    cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    if "capturing" in cause:  # CuPy's words for a transfer
        cause = "it copies a value between the host and the GPU"
    return f"{name} ({Path(file).name}, line {line}) cannot be captured: {cause}"


@cache
def names_in(code: CodeType) -> tuple[str, ...]:
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return tuple(dict.fromkeys(itertools.chain(code.co_names, *inner)))


def used_by(function: FunctionType) -> Iterator[tuple[Any, Any]]:
    """The variables outside a function that it can read or change."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    enclosed = [(name, value) for name, cell in cells for value in gc.get_referents(cell)]
    if not is_users(function.__globals__.get("__name__")):  # ours, but it may wrap a user's
        yield from (each for each in enclosed if isinstance(each[1], FunctionType | partial))
        return
    yield from enclosed
    yield from vars(function).items()
    yield "a default argument", function.__defaults__
    yield from (function.__kwdefaults__ or {}).items()
    names = names_in(function.__code__)
    for name in filter(function.__globals__.__contains__, names):
        value = function.__globals__[name]
        if not isinstance(value, ModuleType):
            yield name, value
        elif is_users(value.__name__):
            yield from ((f"{name}.{n}", vars(value)[n]) for n in names if n in vars(value))


def is_weight(value: Any) -> bool:
    return isinstance(value, Tensor) and value.node is not None and not value.node.parents


def contents(value: Any) -> Iterator[tuple[Any, Any]]:
    """(name, part) for whatever in a value can change."""
    kind = type(value)
    if isinstance(value, CONTAINERS):
        yield "length", len(value)
        if len(value) <= MOST_ITEMS:
            yield from value.items() if isinstance(value, dict) else enumerate(value)
    elif isinstance(value, Tensor):
        # A weight's values are the optimizer's business.
        yield "data", f"{id(value.data)} {id(value.grad)}" if is_weight(value) else value.data
    elif isinstance(value, FunctionType):
        yield from used_by(value)
    elif isinstance(value, np.ndarray):
        yield "values", value.tobytes() if value.size <= MOST_ITEMS else None
    elif isinstance(value, np.random.Generator):
        yield "state", str(value.bit_generator.state)
    elif isinstance(value, np.random.RandomState):
        yield "state", random_state(value)
    elif isinstance(value, random.Random):
        yield "state", hash(value.getstate())
    elif isinstance(value, itertools.count):
        yield "next", repr(value)
    elif isinstance(value, type):
        for base in value.__mro__:
            if is_users(base.__module__):
                yield from vars(base).items()
    elif isinstance(value, MethodType | partial | staticmethod) or hasattr(kind, "cache_info"):
        yield from enumerate(sorted(gc.get_referents(value), key=id))  # a cache reorders its own
    elif is_users(kind.__module__) or kind.__module__.startswith("minitransformer."):
        if is_users(kind.__module__):
            yield kind.__name__, kind
        has_dict = hasattr(value, "__dict__")
        yield from vars(value).items() if has_dict else enumerate(gc.get_referents(value))
    elif isinstance(value, SimpleNamespace):
        yield from vars(value).items()


def random_state(generator: Any) -> int:
    _, words, *rest = generator.get_state()
    return hash((words.tobytes(), *rest))


def shared_generators() -> tuple[int, int]:
    return random_state(np.random), hash(random.getstate())


class PythonState:
    """A snapshot of all that some functions and models can reach. It keeps those objects alive."""

    def __init__(self, roots: Mapping[str, Any]) -> None:
        self.arrays: list[Array] = []  # those on the device, which a graph may update in place
        self.entries: list[tuple[str, Any, Any]] = []  # root, name, value
        self.users: dict[str, None] = {}  # the roots that reach code of the user's, in order
        # For is_current: live views of dicts and lists, the weights, and all else with its parts.
        self.views: list[Collection[Any]] = []
        self.weights: list[Tensor] = []
        self.others: list[tuple[Any, list[Any]]] = []
        seen: set[int] = set()
        stack: list[tuple[str, Any, Any]] = [(name, name, root) for name, root in roots.items()]
        while stack:
            root, name, value = entry = stack.pop()
            self.entries.append(entry)
            if isinstance(value, PLAIN) or id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, FunctionType) and is_users(value.__globals__.get("__name__")):
                self.users[root] = None
            if array_module(value) is not np:
                self.arrays.append(value)
                continue
            parts = list(contents(value))
            self.watch(value, [part for _, part in parts])
            # The parts of a container go by the name of the variable that holds it.
            named = not isinstance(value, (*CONTAINERS, np.ndarray, Tensor))
            stack += [(root, n if named and isinstance(n, str) else name, p) for n, p in parts]
        self.held = list(self.holding())

    def watch(self, value: Any, parts: list[Any]) -> None:
        if isinstance(value, Module):
            self.views.append(vars(value).values())
        elif isinstance(value, dict | list) and len(value) <= MOST_ITEMS:
            self.views.append(value.values() if isinstance(value, dict) else value)
        elif is_weight(value):
            self.weights.append(value)
        else:
            self.others.append((value, parts))

    def holding(self) -> Iterator[Any]:
        arrays = map(operator.attrgetter("data", "grad"), self.weights)
        return itertools.chain(*self.views, *arrays)

    def is_current(self) -> bool:
        """A test that is quick enough for every step. If it fails, take a new snapshot."""
        held = list(self.holding())
        if len(held) != len(self.held) or not all(map(operator.is_, held, self.held)):
            return False
        for value, before in self.others:
            now = [part for _, part in contents(value)]
            if len(now) != len(before) or not all(map(same, now, before)):
                return False
        return True

    def change_since(self, earlier: "PythonState") -> str:
        """Who changed what, or nothing."""
        for now, before in itertools.zip_longest(self.entries, earlier.entries):
            if not (now and before and same(now[2], before[2])):
                root, name, _ = now or before
                return f"{root} keeps a value in Python that changes ({name})"
        return ""


def same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(same, a, b))
    return isinstance(a, PLAIN) and bool(a == b)
