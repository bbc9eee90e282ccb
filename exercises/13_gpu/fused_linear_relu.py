"""Exercise 13.4: a fused op (section 3.3). About 25 minutes.

The first half of equation 2 is three ops, and makes three arrays of (N, D_out). Write it as one
op whose forward makes only one such array of floats. It must run on a GPU too.

`y += b`, and `out=y` in a function such as xp.maximum, write into an array that exists. You may
overwrite what you made yourself, but no input, and not dy. The backward may make what it needs.

Check it with course.check("13.4") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module


def linear_relu(x: Array, weight: Array, bias: Array) -> tuple[Array, Backward]:
    """max(0, x W + b). x: (N, D_in), weight: (D_in, D_out), bias: (D_out,)

    -> y: (N, D_out), and a backward function from dy to the tuple (dx, dweight, dbias)
    """
    raise NotImplementedError
