"""Exercise 15.5: additive attention (section 3.2.1; Bahdanau et al., 2015). About 15 minutes.

For one sentence, with the decoder's state s and the encoder's rows m_1 .. m_S:

    score_j = tanh(s W + m_j U) . v
    result  = the sum over j of softmax(score)_j * m_j

You work on Tensors, and may use:

    a @ b, a + b, a * b, a[:, None, :], a.sum(axis=...), ops.tanh
    ops.softmax(scores)                       along the last axis
    ops.mask_scores(scores, allowed=allowed)  makes the scores that are not allowed hugely negative

Check it with course.check("15.5") in the chapter.
"""

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor


def additive_attention(
    state: Tensor, memory: Tensor, w: Tensor, u: Tensor, v: Tensor, real: np.ndarray
) -> Tensor:
    """For each of B states, a weighted average of its own sentence's rows.

    state: (B, H), memory: (B, S, E), w: (H, A), u: (E, A), v: (A,) -> (B, E)
    real: (B, S) booleans, False for padding
    """
    raise NotImplementedError
