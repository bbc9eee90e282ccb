"""Exercise 8.1: the feed-forward network (section 3.3, equation 2). About 5 minutes.

    FFN(x) = max(0, x W1 + b1) W2 + b2

You work on Tensors. You may use linear(x, weight, bias) and ops.relu(x).

Check it with course.check("8.1") in the chapter.
"""

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.nn.layers import linear


def feed_forward(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    """x: (N, D), w1: (D, d_ff), b1: (d_ff,), w2: (d_ff, D), b2: (D,) -> (N, D)"""
    raise NotImplementedError
