"""Exercise 2.6: the mean, built from the sum (before the paper). About 5 minutes.

You may call reduce_sum(x, axis=axis) from 2.5, which returns (total, backward).
array.size is the number of elements.

Check it with course.check("2.6") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.autograd.axes import Axis, reduce_sum
from minitransformer.backend import Array


def reduce_mean(x: Array, *, axis: Axis = None) -> tuple[Array, Backward]:
    """x.mean(axis=axis), with axis as in 2.5. backward(dy) returns (dx,), shaped like x."""
    raise NotImplementedError
