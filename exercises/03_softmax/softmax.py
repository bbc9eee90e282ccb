"""Exercise 3.3: the softmax as an op (sections 3.2.1 and 3.4). About 15 minutes.

Bring your forward over from 3.2, with `xp = array_module(x)` in place of np, and add the backward.

Check it with course.check("3.3") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module


def softmax(x: Array) -> tuple[Array, Backward]:
    """The softmax along the last axis, for scores of any size. backward(dy) returns (dx,).

    x: (..., K) -> (..., K)
    """
    raise NotImplementedError
