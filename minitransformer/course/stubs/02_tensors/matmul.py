"""Exercise 2.7: the matrix product (every projection in section 3). About 15 minutes.

You may use `@`, unbroadcast(gradient, shape), and array.swapaxes(-1, -2), which transposes each
matrix of a stack.

Check it with course.check("2.7") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.autograd.arithmetic import unbroadcast
from minitransformer.backend import Array


def matmul(a: Array, b: Array) -> tuple[Array, Backward]:
    """a @ b. backward(dy) returns (da, db), each shaped like its input.

    a: (..., M, K), b: (..., K, N) -> (..., M, N)
    Both have two axes or more. The leading axes, "...", broadcast, and may be absent.
    """
    raise NotImplementedError
