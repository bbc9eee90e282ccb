"""Exercise 8.2: layer normalization, both ways (section 3.1). About 35 minutes.

This is an op: it takes plain arrays, and returns its output and its backward function.
The formulas are in the chapter. Use .mean, .sum (with axis= and keepdims=) and
array_module(x).sqrt. The first two checks need only the forward, so you can check that first,
with a backward that does nothing yet.

Check it with course.check("8.2") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module


def layer_norm(x: Array, gain: Array, bias: Array, *, eps: float = 1e-5) -> tuple[Array, Backward]:
    """Standardize each token's D features, then multiply by gain and add bias.

    x: (N, D), gain: (D,), bias: (D,) -> (N, D)
    backward(dy) returns (dx, dgain, dbias).
    """
    raise NotImplementedError
