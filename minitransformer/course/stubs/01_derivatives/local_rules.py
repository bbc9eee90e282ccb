"""Exercise 1.2: three backward functions (before the paper). About 10 minutes.

An op returns a pair: its output y, and a function `backward`. Given dy, the loss's gradient with
respect to y, backward returns a tuple with the gradient of each input. Here is the op for a - b:

    def minus(a, b):
        def backward(dy):
            return (dy, -dy)

        return a - b, backward

Everything here is a plain number.
Check it with course.check("1.2") in the chapter.
"""

import math

from minitransformer.autograd import Backward


def times(a: float, b: float) -> tuple[float, Backward]:
    """a * b. backward(dy) returns (da, db)."""
    raise NotImplementedError


def over(a: float, b: float) -> tuple[float, Backward]:
    """a / b. backward(dy) returns (da, db)."""
    raise NotImplementedError


def sine(x: float) -> tuple[float, Backward]:
    """sin(x). backward(dy) returns (dx,), a tuple of one."""
    raise NotImplementedError
