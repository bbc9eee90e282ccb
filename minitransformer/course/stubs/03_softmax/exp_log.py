"""Exercise 3.1: exp and log (the parts of the softmax in section 3.4). About 5 minutes.

Both are ops: return the output and the backward function, and backward(dy) returns (dx,).
Call xp.exp and xp.log through `xp = array_module(x)`, which is NumPy here and CuPy on a GPU.

Check it with course.check("3.1") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module


def exp(x: Array) -> tuple[Array, Backward]:
    """e to the power of each element. x: any shape -> the same shape"""
    raise NotImplementedError


def log(x: Array) -> tuple[Array, Backward]:
    """The natural logarithm of each element. x: positive, of any shape -> the same shape"""
    raise NotImplementedError
