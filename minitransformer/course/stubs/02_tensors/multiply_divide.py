"""Exercise 2.3: a * b and a / b (the scale factors of sections 3.2.1 and 3.4). About 10 minutes.

Return the output and the backward function. backward(dy) returns (da, db), each shaped like its
input. Call unbroadcast(gradient, shape) from 2.1.

Check it with course.check("2.3") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.autograd.arithmetic import unbroadcast
from minitransformer.backend import Array


def multiply(a: Array, b: Array) -> tuple[Array, Backward]:
    """a * b, element by element, for any two shapes that broadcast."""
    raise NotImplementedError


def divide(a: Array, b: Array) -> tuple[Array, Backward]:
    """a / b, element by element, for any two shapes that broadcast. No element of b is 0."""
    raise NotImplementedError
