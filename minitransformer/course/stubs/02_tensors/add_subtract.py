"""Exercise 2.2: a + b and a - b (the residual connections of section 3.1). About 5 minutes.

These are ops, as in 1.2, but on arrays: return the output and the backward function.
backward(dy) returns (da, db), each shaped like its input. Never write into a, b or dy.
Call unbroadcast(gradient, shape) from 2.1.

Check it with course.check("2.2") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.autograd.arithmetic import unbroadcast
from minitransformer.backend import Array


def add(a: Array, b: Array) -> tuple[Array, Backward]:
    """a + b, for any two shapes that broadcast."""
    raise NotImplementedError


def subtract(a: Array, b: Array) -> tuple[Array, Backward]:
    """a - b, for any two shapes that broadcast."""
    raise NotImplementedError
