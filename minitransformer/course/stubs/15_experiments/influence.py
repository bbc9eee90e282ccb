"""Exercise 15.4: measuring the receptive field (section 4, path length). About 10 minutes.

You may use:

    Tensor(x, requires_grad=True)    a Tensor that will be given a gradient, in its .grad
    y[i]                             one row of a Tensor
    y.backward(dy)                   go backward from y, whose own gradient is the array dy
    np.linalg.norm

Check it with course.check("15.4") in the chapter.
"""

from collections.abc import Callable

import numpy as np

from minitransformer.autograd import Tensor


def influence(
    layer: Callable[[Tensor], Tensor], x: np.ndarray, position: int, dy: np.ndarray
) -> np.ndarray:
    """For each row of x, the norm of the gradient that it gets from one row of the output.

    layer maps a Tensor (T, D) to a Tensor (T, E). The output's row `position` has the gradient
    dy, and its other rows have none.
    x: (T, D), dy: (E,) -> (T,)
    """
    raise NotImplementedError
