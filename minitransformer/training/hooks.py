"""Hooks: seeing what a layer returns, and the gradient that comes back to it."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array, to_host
from minitransformer.guard.probes import in_self_check
from minitransformer.messages import UserError
from minitransformer.nn.module import Module, contents
from minitransformer.training.terms import current_step


class Seen(NamedTuple):
    """What a hook is given. `step` is the training step, and None in validation or a search."""

    name: str
    array: np.ndarray
    step: int | None


Callback = Callable[[Seen], Any]


def hook(
    model: Module, pattern: str, forward: Callback | None = None, backward: Callback | None = None
) -> ExitStack:
    """Call `forward` with each output of the layers that match, and `backward` with its gradient.

    In the pattern, * stands for one part of a name, as in "decoder.*.feed_forward". The hook stays
    until the result's `close()`, or the end of its `with` block. Self-checks do not call it.
    """
    matches = re.compile(re.escape(pattern).replace(r"\*", "[^.]*")).fullmatch
    layers = {name: part for name, part in contents(model) if isinstance(part, Module)}
    names = [name for name in layers if matches(name)]
    if not names:
        examples = ", ".join([name for name in layers if name][:4])
        raise UserError(f"No layer is called {pattern!r}. The model's first are {examples}.")
    removal = ExitStack()
    for name, layer in ((name, layers[name]) for name in names):
        removal.callback(setattr, layer, "__class__", type(layer))
        layer.__class__ = hooked(type(layer), name, forward, backward)
    return removal


def hooked(kind: Any, name: str, forward: Callback | None, backward: Callback | None) -> Any:
    """A subclass, which no kernel will skip, since kernels serve only the library's classes."""

    def show(callback: Callback | None, array: Array) -> None:
        if callback:
            callback(Seen(name, np.array(to_host(array)), current_step()))

    @op
    def watch_gradient(x: Array) -> tuple[Array, Backward]:
        def pass_on(dy: Array) -> tuple[Array]:
            show(backward, dy)
            return (dy,)

        return x, pass_on

    def call(layer: Module, *args: Any, **kwargs: Any) -> Any:
        output = kind.__call__(layer, *args, **kwargs)
        if in_self_check():
            return output
        if not isinstance(output, Tensor):
            raise UserError(f"{name} returns a {type(output).__name__}, and a hook needs a Tensor.")
        show(forward, output.data)
        return watch_gradient(output) if backward else output

    return type(kind.__name__, (kind,), {"__call__": call})
