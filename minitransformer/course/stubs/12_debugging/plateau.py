"""Exercise 12.3: a plateau (section 3.2.1). About 15 minutes.

Symptom: the outputs are right to the last digit, and the loss does fall at first. But on the
lookup task of chapter 6, this attention does no better than an average.
You may use Tensor's operators and anything in `ops`, but not the library's attention.
A Tensor's .T, unlike an array's, swaps only the last two axes.

Find the cause with the chapter's tests, then fix it.
Check it with course.check("12.3") in the chapter.
"""

import math

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor


def read_list(question: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Equation 1, unmasked. question: (B, 1, d_k), keys: (B, S, d_k), values: (B, S, d_v)

    -> (B, 1, d_v)
    """
    scores = question @ keys.T / math.sqrt(keys.shape[-1])
    top = scores.data.max(axis=-1, keepdims=True)
    exponentials = np.exp(scores.data - top)
    weights = exponentials / exponentials.sum(axis=-1, keepdims=True)
    return weights @ values
