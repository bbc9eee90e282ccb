"""Exercise 13.1: a portable op (section 3.2.3). About 20 minutes.

Masked self-attention with equal scores gives each position the mean of itself and all before it.
Write that as an op that runs on NumPy's arrays and on a GPU's, in the dtype that it is given.

xp = array_module(x) has NumPy's functions, such as xp.arange, xp.cumsum and xp.flip.
The check uses the simulated GPU, so you need no real one.

Check it with course.check("13.1") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module


def running_mean(x: Array) -> tuple[Array, Backward]:
    """y[t] = (x[0] + ... + x[t]) / (t + 1)

    x: (T, D) -> y: (T, D), and a backward function from dy to the tuple (dx,)
    """
    raise NotImplementedError
