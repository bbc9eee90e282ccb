"""Pieces that take a layer's bare weights, such as feed_forward(x, w1, b1, w2, b2).

Kernels and exercises have that form, and never call the layers that hold the weights. So one can
stand in for a layer's method only while those layers are the library's own, with no method changed.
"""

import functools
from collections.abc import Callable
from inspect import isfunction
from operator import attrgetter
from typing import Any, TypeAlias, get_type_hints

from minitransformer.messages import note

Function: TypeAlias = Callable[..., Any]

# Kernels are written for the layers of these modules.
WITH_KERNELS = ("minitransformer.nn.", "minitransformer.language.")
_methods: dict[type, dict[str, Any]] = {}  # of each of the library's layers, as it was defined


def record_methods(layer: type) -> None:
    if layer.__module__.startswith((*WITH_KERNELS, "minitransformer.models.")):
        found = vars(layer).items()
        _methods[layer] = {k: v for k, v in found if k != "__init__" and isfunction(v)}


def is_librarys(layer: Any) -> bool:
    """Whether a layer is of one of the library's classes exactly, with that class's own methods."""
    kind = type(layer)
    return kind in _methods and all(
        getattr(kind, name) is method and name not in vars(layer)
        for name, method in _methods[kind].items()
    )


def unchanged(layer: Any) -> bool:
    """Whether a layer is one that kernels are written for."""
    return is_librarys(layer) and type(layer).__module__.startswith(WITH_KERNELS)


def with_bare_override(
    name: str,
    weights: tuple[str, ...],
    method: Function,
    override: Callable[[], Function | None],
    is_kernel: Callable[[Function], bool],
) -> Function:
    """The method, which gives way to the piece's override where that is safe."""
    weights_of = [attrgetter(path) for path in weights]
    holders = {path.rpartition(".")[0] for path in weights}

    @functools.wraps(method)
    def dispatch(layer: Any, *inputs: Any, **constants: Any) -> Any:
        if (function := override()) and all(x.ndim == 2 for x in inputs):
            parts = [getattr(layer, holder) if holder else layer for holder in holders]
            if not (own := [part for part in parts if not unchanged(part)]):
                return function(*inputs, *(get(layer) for get in weights_of), **constants)
            if not is_kernel(function):
                warn_once(name, type(own[0]).__name__)
        return method(layer, *inputs, **constants)

    return dispatch


@functools.cache
def warn_once(name: str, kind: str) -> None:
    note(
        f"Warning: your {name} takes bare weights, so it would skip your {kind}. "
        f"Where there is a {kind}, the layers are called and your {name} is not."
    )


def on_bare_weights(name: str, weights: tuple[str, ...], method: Function) -> Function:
    """The piece's reference: the method, on a layer that is put together from the weights."""

    def reference(*arguments: Any, **constants: Any) -> Any:
        kind = method.__globals__[method.__qualname__.partition(".")[0]]
        layer, inputs = object.__new__(kind), arguments[: -len(weights)]
        for path, weight in zip(weights, arguments[len(inputs) :], strict=True):
            part, _, attribute = path.rpartition(".")
            if part and part not in vars(layer):
                vars(layer)[part] = object.__new__(get_type_hints(kind)[part])
            vars(vars(layer)[part] if part else layer)[attribute] = weight
        return method(layer, *inputs, **constants)

    reference.__name__ = name
    return reference
