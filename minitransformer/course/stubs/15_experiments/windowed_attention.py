"""Exercise 15.3: attention restricted to a window (section 4, Table 1). About 25 minutes.

The result is equation 1 where query t attends only to the keys from t - reach to t + reach. But
the cost must be linear in T, so no array may be (T, T). The check measures your memory.

You work on Tensors, and may use:

    k[rows]                                   rows of shape (T, r) give (T, r, d_k)
    q[:, None, :], a * b, a @ b, a.sum(axis=...)
    ops.softmax(scores)                       along the last axis
    ops.mask_scores(scores, allowed=allowed)  makes the scores that are not allowed hugely negative

Check it with course.check("15.3") in the chapter.
"""

import math

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor


def windowed_attention(q: Tensor, k: Tensor, v: Tensor, reach: int) -> Tensor:
    """One head on one sentence. Near the ends, a query has fewer keys.

    q and k: (T, d_k), v: (T, d_v) -> (T, d_v). reach is at least 1, and may exceed T.
    """
    raise NotImplementedError
