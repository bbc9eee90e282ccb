"""Exercise 2.8: rearranging (how heads are split in section 3.2.2). About 15 minutes.

Use the array's own methods. Each backward(dy) returns (dx,), shaped like x.

Check it with course.check("2.8") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.backend import Array


def reshape(x: Array, *, shape: tuple[int, ...]) -> tuple[Array, Backward]:
    """x.reshape(shape). One size may be -1, for "whatever is left"."""
    raise NotImplementedError


def transpose(x: Array, *, axes: tuple[int, ...]) -> tuple[Array, Backward]:
    """x.transpose(axes): axis i of the output is axis axes[i] of x.

    axes names every axis once. Some may be negative, as in (0, -1, -2).
    """
    raise NotImplementedError
