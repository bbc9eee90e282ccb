"""The rules that sum, rearrange or select values. Each backward undoes the move."""

from typing import Any, TypeAlias

from minitransformer.autograd.graph import Backward
from minitransformer.backend import Array, array_module
from minitransformer.pieces import piece

Axis: TypeAlias = int | tuple[int, ...] | None


@piece
def reduce_sum(x: Array, *, axis: Axis = None, keepdims: bool = False) -> tuple[Array, Backward]:
    """The sum along some axes, or over all elements."""
    xp, shape = array_module(x), x.shape

    def backward(dy: Array) -> tuple[Array]:
        if axis is not None and not keepdims:
            dy = xp.expand_dims(dy, axis)
        return (xp.broadcast_to(dy, shape),)

    return x.sum(axis=axis, keepdims=keepdims), backward


def reduce_max(x: Array, *, axis: Axis = None, keepdims: bool = False) -> tuple[Array, Backward]:
    largest = x.max(axis=axis, keepdims=True)

    def backward(dy: Array) -> tuple[Array]:
        winners = (x == largest).astype(x.dtype)
        return (winners * dy.reshape(largest.shape) / winners.sum(axis=axis, keepdims=True),)

    return largest if keepdims else largest.squeeze(axis), backward


@piece
def reshape(x: Array, *, shape: tuple[int, ...]) -> tuple[Array, Backward]:
    """The same elements in another shape."""
    original = x.shape
    return x.reshape(shape), lambda dy: (dy.reshape(original),)


@piece
def transpose(x: Array, *, axes: tuple[int, ...]) -> tuple[Array, Backward]:
    """The same elements with the axes in another order."""
    inverse = sorted(range(x.ndim), key=lambda place: axes[place] % len(axes))
    return x.transpose(axes), lambda dy: (dy.transpose(inverse),)


@piece
def gather(x: Array, *, index: Any) -> tuple[Array, Backward]:
    """x[index], for any index that NumPy takes. An embedding is a gather of rows."""
    xp, shape = array_module(x), x.shape

    def backward(dy: Array) -> tuple[Array]:
        dx = xp.zeros(shape, dy.dtype)
        xp.add.at(dx, index, dy)  # dx[index] += dy would count a repeated index only once
        return (dx,)

    return x[index], backward
