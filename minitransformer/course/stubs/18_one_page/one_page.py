"""Exercise 18.1: autograd, from an empty file. About 45 minutes.

This file is your page: the whole chapter's code goes here, in any design that you like. Use NumPy
and the standard library only. An answer that runs minitransformer or PyTorch does not pass.

Begin with a class for tensors. For now it needs:

    a + b, a * b    with broadcasting; b is a tensor or a Python number
    a @ b           two tensors with two or more axes, broadcast as in NumPy
    a.sum()         of all elements

and a way to find the gradients. Keep the dtype: checks give float64, and training float32.

Check it with course.check("18.1") in the chapter.
"""

import math
from collections.abc import Callable

import numpy as np


def gradients(f: Callable, arrays: list[np.ndarray]) -> tuple[float, list[np.ndarray]]:
    """Wrap each array in your tensor, and call f(*tensors) once. It returns a tensor of one number.

    -> that number, and its gradient by each array, as plain arrays
    """
    raise NotImplementedError
