"""Exercise 6.1: scaled dot-product attention (section 3.2.1, equation 1). About 15 minutes.

    Attention(Q, K, V) = softmax(Q K^T / sqrt(d_k)) V

You work on Tensors, so the autograd supplies the backward. You may use:

    a @ b, a / number, a.shape
    a.T                                       a Tensor's, unlike NumPy's, swaps the last two axes
    ops.softmax(scores)                       along the last axis
    ops.mask_scores(scores, allowed=allowed)  makes the scores that are not allowed hugely negative

Check it with course.check("6.1") in the chapter.
"""

import math

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.backend import Array


def scaled_dot_product_attention(q: Tensor, k: Tensor, v: Tensor, allowed: Array) -> Tensor:
    """For each of T queries, a weighted average of the values of its allowed keys.

    q: (..., T, d_k), k: (..., S, d_k), v: (..., S, d_v) -> (..., T, d_v)
    allowed: booleans that broadcast to (..., T, S); True where the query may attend to the key
    "..." stands for any leading axes, such as sentences and heads, or for none.
    """
    raise NotImplementedError
