"""What an op accepts besides Tensors of one dtype. There is no mathematics here."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from minitransformer.autograd.graph import Backward, Node
from minitransformer.autograd.habits import Habits
from minitransformer.backend import Array


def are_plain(inputs: Sequence[Any], constants: dict[str, Any]) -> bool:
    """The usual call of an op: every input is a Tensor, and no constant is."""
    for x in inputs:
        if not isinstance(x, Habits):
            return False
    return not constants or (bool(inputs) and not any(map(holds_tensors, constants.values())))


def is_numeric(value: Any) -> bool:
    return isinstance(value, Habits | int | float | list | tuple) or hasattr(value, "flags")


def constant(value: Any, role: str) -> Any:
    """The value with arrays in place of its Tensors, none of which may expect a gradient."""
    if isinstance(value, Habits):
        if value.node is not None:
            raise TypeError(
                f"{role} is a constant, so this Tensor would get no gradient. Make it a "
                "positional argument of the op, or pass tensor.detach() if it needs none."
            )
        return value.data
    if holds_tensors(value):
        parts = [constant(part, role) for part in value]
        return parts if isinstance(value, list) else tuple(parts)
    return value


def holds_tensors(value: Any) -> bool:
    if type(value) in (list, tuple):
        return any(map(holds_tensors, value))
    return isinstance(value, Habits)


def inputs_and_constants(
    rule: Callable[..., Any], positional: Sequence[Any], keywords: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Sort a call's arguments: a Tensor given by name for a positional argument is an input."""
    inputs, keywords = list(positional), dict(keywords)
    for each in list(inspect.signature(rule).parameters.values())[len(inputs) :]:
        if each.kind != each.POSITIONAL_OR_KEYWORD or each.name not in keywords:
            break
        if each.default is not each.empty and not isinstance(keywords[each.name], Habits):
            break
        inputs.append(keywords.pop(each.name))
    return inputs, {
        name: constant(value, f"`{name}` of {rule.__name__}") for name, value in keywords.items()
    }


def undoing_promotion(
    backward: Backward, parents: Sequence[Node | None], arrays: Sequence[Array], output: Array
) -> Backward:
    """float32 times float64 is float64, but the first one's gradient must be float32 again.

    A rule that widens its output for no such reason is left for `Node.check` to name.
    """
    wide = output.dtype
    if all(x.dtype != wide and x.dtype.kind == "f" for x in arrays):
        return backward

    def narrowed(share: Any, parent: Node | None) -> Any:
        promoted = hasattr(share, "flags") and share.dtype == wide
        return share.astype(parent.dtype, copy=False) if parent and promoted else share

    def narrowing(dy: Array) -> Any:
        shares: Any = backward(dy)
        fitting = isinstance(shares, tuple) and len(shares) == len(parents)
        return tuple(map(narrowed, shares, parents)) if fitting else shares

    return narrowing
