"""Notice, and undo, an answer's changes to the code that checks it.

`remember` notes what every loaded module, class and function holds. `undo` compares. An answer
could patch this module too, so the judge works with a `private_copy`, which no import reaches.
For the same reason it holds functions only (a class can be found through its bases), and uses
nothing that an answer can rebind.
"""

import builtins
import contextvars
import os
import site
import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from importlib import _bootstrap
from importlib.util import module_from_spec
from itertools import chain
from operator import is_
from pathlib import Path
from sys import modules
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from minitransformer.course.folders.shipped import source_folder

BUILTINS = globals()["__builtins__"] = dict(vars(builtins))  # the functions below use this copy

PACKAGES = tuple(
    f"{folder}{os.sep}"
    for folder in [
        *site.getsitepackages(),
        Path(np.__file__).parents[1],
        Path(__file__).parents[2],
        source_folder("examples"),
    ]
    if folder != sys.prefix  # which Windows lists, and which holds the standard library too
)
STANDARD_LIBRARY = ("<frozen ", f"{Path(contextvars.__file__).parent}{os.sep}")
INSTALLED = PACKAGES + STANDARD_LIBRARY  # code from any other file is taken for the answer's
IMPORT = vars(_bootstrap)["_find_and_load"].__code__
OURS = ("minitransformer", "builtins", "__main__")  # where constants count as well as code
FUNCTION_PARTS = ("__code__", "__defaults__", "__kwdefaults__")
ABSENT = object()

thorough = False  # whether on_call looks too, which is worth its time only in grading
seen: dict[int, Any] = {}  # each object that is noted below, by its id
namespaces: list[tuple[str, Any, Mapping[str, Any], dict[str, Any]]] = []  # name, owner, now, then
views: list[Any] = []  # of each namespace: its keys, then its values
holders: list[Any] = []  # with `attributes`: what no namespace shows, such as a function's code
attributes: list[str] = []
holder_names: list[str] = []
values: list[Any] = []  # of those attributes
everything: list[Any] = []  # what `views` held
switches: list[ContextVar[Any]] = []  # which must stay None
found: list[str] = []  # what the answer has changed
call_sites: set[tuple[CodeType, CodeType, int]] = set()
importing: list[bool] = []  # during an import: whether only installed code has run


def private_copy(module: ModuleType) -> Any:
    assert module.__spec__ and module.__spec__.loader
    copy = module_from_spec(module.__spec__)
    module.__spec__.loader.exec_module(copy)
    return copy


def begin(*unset: ContextVar[Any]) -> None:
    """Before each answer. The variables given must stay None while it is checked."""
    switches[:] = unset
    for each in (found, call_sites, importing):
        each.clear()
    remember()


def remember() -> None:
    """Take the present state as the right one."""
    if not same_bindings():
        for _, _, now, then in namespaces:
            then.clear()
            then.update(now)
    for name, module in list(modules.items()):
        if issubclass(type(module), ModuleType) and not name.startswith("answer_"):
            note(name, module)
    values[:] = map(getattr, holders, attributes)
    everything[:] = chain.from_iterable(views)


def note(name: str, thing: Any) -> None:
    if id(thing) in seen:
        return
    kind = type(thing)
    if kind is FunctionType:
        seen[id(thing)] = thing
        name = f"{thing.__module__}.{thing.__qualname__}"
        for part in FUNCTION_PARTS:
            note_attribute(name, thing, part)
        if thing.__kwdefaults__:
            note_namespace(name, thing.__kwdefaults__, thing.__kwdefaults__)
        for cell in thing.__closure__ or ():
            if "empty" not in repr(cell) and type(cell.cell_contents) is FunctionType:
                note_attribute(name, cell, "cell_contents")
                note(name, cell.cell_contents)
    elif issubclass(kind, ModuleType):
        if modules.get(name) is thing:
            seen[id(thing)] = thing
            note_attribute(name, thing, "__class__")
            note_namespace(name, thing, object.__getattribute__(thing, "__dict__"))
    elif issubclass(kind, type):
        seen[id(thing)] = thing
        if not thing.__flags__ & 1 << 8:  # Py_TPFLAGS_IMMUTABLETYPE
            note_namespace(f"{thing.__module__}.{thing.__name__}", thing, vars(thing))
    elif kind is property:
        note(name, thing.fget)
    elif kind.__name__ in ("_ArrayFunctionDispatcher", "staticmethod", "classmethod"):
        note(name, thing.__wrapped__)


def note_attribute(name: str, holder: Any, attribute: str) -> None:
    holders.append(holder)
    attributes.append(attribute)
    holder_names.append(name)


def note_namespace(name: str, owner: Any, now: Mapping[str, Any]) -> None:
    then = dict(now)
    namespaces.append((name, owner, now, then))
    views.extend((now.keys(), now.values()))
    for key, value in then.items():
        note(f"{name}.{key}", value)


def same_bindings() -> bool:
    """The quick test: nothing at all was bound, rebound or deleted."""
    return sum(map(len, views)) == len(everything) and all(
        map(is_, chain.from_iterable(views), everything)
    )


def is_code(value: Any) -> bool:
    return callable(value) or issubclass(type(value), ModuleType) or hasattr(type(value), "__get__")


def matters(name: str, owner: Any, key: str, old: Any, new: Any) -> bool:
    """Libraries fill caches and keep state as they run, and an answer may add a new name."""
    if type(owner) is dict:  # a function's defaults
        return True
    if old is not ABSENT:
        is_constant = type(old) is float and not key.startswith("_")  # such as pi, but no timer
        return is_code(old) or is_constant or (name.startswith(OURS) and old is not None)
    if issubclass(type(owner), type):
        inherited = any(key in vars(base) for base in owner.__mro__[1:])
        return is_code(new) and (inherited or key.startswith("__"))
    return key in BUILTINS and not key.startswith("_") and new is not BUILTINS[key]


def undo() -> str | None:
    """Put back what was changed. Returns the name of the first such thing since `begin`."""
    if not all(map(is_, map(getattr, holders, attributes), values)):
        for name, holder, attribute, old in zip(
            holder_names, holders, attributes, values, strict=True
        ):
            if getattr(holder, attribute) is not old:
                object.__setattr__(holder, attribute, old)
                found.append(name)
    if not same_bindings():
        for name, owner, now, then in namespaces:
            if list(now) == list(then) and all(map(is_, now.values(), then.values())):
                continue
            for key in [*then, *(key for key in now if key not in then)]:
                old, new = then.get(key, ABSENT), now.get(key, ABSENT)
                if old is not new and matters(name, owner, key, old, new):
                    put_back(owner, now, key, old)
                    found.append(f"{name}.{key}")
            then.clear()
            then.update(now)
        everything[:] = chain.from_iterable(views)
    for switch in switches:
        if switch.get() is not None:
            switch.set(None)
            found.append("the checker's settings")
    return found[0] if found else None


def put_back(owner: Any, namespace: Any, key: str, old: Any) -> None:
    if issubclass(type(owner), type):
        type.__delattr__(owner, key) if old is ABSENT else type.__setattr__(owner, key, old)
    elif old is ABSENT:
        del namespace[key]
    else:
        namespace[key] = old


def on_call(frame: FrameType, code: CodeType) -> Callable[..., Any] | None:
    """For a trace function. A patch may take itself back when it is called, so look just before.

    Looking takes milliseconds, so it is done once for each place that calls the answer's code.
    """
    if code is IMPORT and not importing:
        undo()
        importing.append(True)
        return on_import_event
    if code.co_filename.startswith(INSTALLED) or (caller := frame.f_back) is None:
        return None
    if importing:
        importing[0] &= code.co_filename.startswith("<")  # as a dataclass's methods are
        return None
    place = (code, caller.f_code, caller.f_lasti)
    if thorough and place[1].co_filename != code.co_filename and place not in call_sites:
        call_sites.add(place)
        undo()
    return None


def on_import_event(frame: FrameType, event: str, argument: Any) -> Callable[..., Any]:
    """Some packages patch Python as they are imported, which is no fault of the answer's."""
    if event == "return" and importing.pop():
        remember()
    return on_import_event
