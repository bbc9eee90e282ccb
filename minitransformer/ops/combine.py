"""Joining tensors, and choosing among their elements."""

from collections.abc import Sequence
from itertools import accumulate

from minitransformer.autograd import Backward, Tensor, op
from minitransformer.autograd.arithmetic import unbroadcast
from minitransformer.autograd.axes import Axis
from minitransformer.autograd.habits import with_dim
from minitransformer.autograd.tensor import Operand, as_tensors
from minitransformer.backend import Array, array_module
from minitransformer.ops.arguments import parts_to_join


@with_dim
def concatenate(tensors: Sequence[Operand], axis: int = 0) -> Tensor:
    """Join tensors along an existing axis."""

    @op
    def concatenate(*arrays: Array) -> tuple[Array, Backward]:
        xp, ends = array_module(arrays[0]), list(accumulate(x.shape[axis] for x in arrays))
        return xp.concatenate(arrays, axis), lambda dy: tuple(xp.split(dy, ends[:-1], axis))

    return concatenate(*parts_to_join(tensors))


@with_dim
def stack(tensors: Sequence[Operand], axis: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis."""
    parts = parts_to_join(tensors)
    shape = array_module(parts[0].data).expand_dims(parts[0].data, axis).shape
    if len(shapes := {x.shape for x in parts}) > 1:
        raise ValueError(f"stack needs tensors of one shape, not {sorted(shapes)}")
    return concatenate([x.reshape(shape) for x in parts], axis)


def where(condition: Array, a: Operand, b: Operand) -> Tensor:
    """a where the condition holds, and b elsewhere. All three broadcast."""

    @op
    def where(a: Array, b: Array) -> tuple[Array, Backward]:
        xp = array_module(a)
        holds = xp.asarray(condition.data if isinstance(condition, Tensor) else condition)

        def backward(dy: Array) -> tuple[Array, Array]:
            da, db = xp.where(holds, dy, 0), xp.where(holds, 0, dy)
            return unbroadcast(da, a.shape), unbroadcast(db, b.shape)

        return xp.where(holds, a, b), backward

    return where(*as_tensors([a, b]))


@with_dim
def reduce_max(x: Tensor, axis: Axis = None, keepdims: bool = False) -> Tensor:
    """The same as x.max(axis, keepdims)."""
    return x.max(axis, keepdims)


def absolute(x: Tensor) -> Tensor:
    """The absolute value, as Python's abs(x). Its gradient at 0 is 0."""
    return abs(x)
