"""Exercise 2.5: sums along axes (before the paper). About 15 minutes.

Call array functions through `xp = array_module(x)`, which is NumPy here and CuPy on a GPU:

    xp.expand_dims(array, axis)     inserts axes of size 1; axis is a number or a tuple
    xp.broadcast_to(array, shape)   stretches an array to a shape

Check it with course.check("2.5") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.autograd.axes import Axis
from minitransformer.backend import Array, array_module


def reduce_sum(x: Array, *, axis: Axis = None, keepdims: bool = False) -> tuple[Array, Backward]:
    """x.sum(axis=axis, keepdims=keepdims). backward(dy) returns (dx,), shaped like x.

    axis: None for all axes, or a number, or a tuple of numbers; they may be negative
    """
    raise NotImplementedError
