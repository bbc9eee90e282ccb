"""When one function may do the work of several layers.

A kernel, or an exercise's answer, takes bare weights and never calls the layers that hold them.
That is right only while those layers are the library's own, with no method changed.
"""

import functools
from collections.abc import Callable
from operator import attrgetter
from typing import Any, TypeVar, cast

from minitransformer import pieces
from minitransformer.messages import note
from minitransformer.nn.module import contents
from minitransformer.pieces import F

C = TypeVar("C", bound=type)

_methods: dict[type, dict[str, Any]] = {}


def built_in(layer: C) -> C:
    """Mark a class that kernels are written for."""
    _methods[layer] = {name: value for name, value in vars(layer).items() if callable(value)}
    del _methods[layer]["__init__"]
    return layer


def unchanged(layer: Any) -> bool:
    """Whether a layer is of a built-in class exactly, with that class's own methods."""
    kind = type(layer)
    return kind in _methods and all(
        getattr(kind, name) is method and name not in vars(layer)
        for name, method in _methods[kind].items()
    )


def changed_parts(model: Any) -> list[str]:
    """The dotted names of the layers and functions in a model that are a user's own."""
    found = contents(model)
    return [name or "the model" for name, part in found if callable(part) and not unchanged(part)]


def fusable(name: str, *weights: str) -> Callable[[F], F]:
    """Let an override of this piece run in a method's place, given the inputs and these weights."""
    weights_of = [attrgetter(path) for path in weights]
    holders = {path.rpartition(".")[0] for path in weights}

    def decorate(method: F) -> F:
        @functools.wraps(method)
        def dispatch(layer: Any, *inputs: Any, **constants: Any) -> Any:
            override = pieces.stand_ins().get(name)
            if override is not None and all(x.ndim == 2 for x in inputs):
                parts = [getattr(layer, holder) if holder else layer for holder in holders]
                if not (own := [part for part in parts if not unchanged(part)]):
                    return override(*inputs, *(get(layer) for get in weights_of), **constants)
                if pieces.own_pieces({name: override}):
                    warn_once(name, type(own[0]).__name__)
            return method(layer, *inputs, **constants)

        return cast(F, dispatch)

    return decorate


@functools.cache
def warn_once(name: str, kind: str) -> None:
    note(
        f"Warning: your {name} takes bare weights, so it would skip your {kind}. "
        f"Where there is a {kind}, the layers are called and your {name} is not."
    )
