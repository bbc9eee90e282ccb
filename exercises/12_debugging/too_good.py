"""Exercise 12.4: an impossibly low loss (sections 3.1 and 3.2.3). About 20 minutes.

Symptom: trained on throws of a fair die, it reaches a loss well below ln 6, on fresh throws.
A Tensor's .T, unlike an array's, swaps only the last two axes.

Find the cause with the chapter's tests, then fix it.
Check it with course.check("12.4") in the chapter.
"""

import math

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor

BEGIN = 0  # the id that stands before a sentence's first token


def next_token_logits(
    sentences: np.ndarray, table: Tensor, places: Tensor, output: Tensor
) -> Tensor:
    """A one-layer decoder. Position t predicts sentences[:, t] from BEGIN and the tokens before t.

    sentences: (B, T) ids, table: (V, D), places: (at least T, D), output: (D, V) -> (B, T, V)
    """
    length = sentences.shape[1]
    inputs = np.roll(sentences, 1, axis=1)
    inputs[0] = BEGIN
    x = table[inputs] + places[:length]
    scores = x @ x.T / math.sqrt(x.shape[-1])
    allowed = np.arange(length)[None, :] <= np.arange(length)[:, None]
    context = ops.softmax(ops.mask_scores(scores, allowed=allowed)) @ x
    return context @ output
