"""Exercise 4.2: three activation functions (equation 2 uses the first). About 15 minutes.

These are ops: each takes a plain array, and returns its output and its backward function.
backward(dy) returns (dx,), a tuple of one. Output and gradient have x's shape and dtype.
Call array functions through `xp = array_module(x)`: xp.maximum, xp.where, xp.exp, xp.tanh.

Check it with course.check("4.2") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module


def relu(x: Array) -> tuple[Array, Backward]:
    """max(0, x). At the corner, where x is exactly 0, take the derivative to be 0."""
    raise NotImplementedError


def tanh(x: Array) -> tuple[Array, Backward]:
    """The hyperbolic tangent. You may use xp.tanh for the forward."""
    raise NotImplementedError


def sigmoid(x: Array) -> tuple[Array, Backward]:
    """1 / (1 + exp(-x)). Neither it nor its gradient may be NaN, even at x = 1000 or -1000."""
    raise NotImplementedError
