"""Exercise 1.1: a gradient by finite differences (before the paper). About 10 minutes.

Plain NumPy is all you need. `np.ndindex(x.shape)` yields every index of an array of any shape.

Check it with course.check("1.1") in the chapter.
"""

from collections.abc import Callable

import numpy as np


def numerical_gradient(
    f: Callable[[np.ndarray], float], x: np.ndarray, step: float = 1e-6
) -> np.ndarray:
    """The derivative of f with respect to each element of x, by central differences.

    f: takes an array like x and returns a number; x: floats of any shape -> the shape of x
    When you return, x must be as it was.
    """
    raise NotImplementedError
