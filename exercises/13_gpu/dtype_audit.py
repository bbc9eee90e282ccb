"""Exercise 13.2: a dtype audit (section 3.4). About 15 minutes.

This function's values are right. But given float32, it computes in float64, for three separate
reasons. Fix all three, so that no operation promotes x to float64. A cast at the end is not enough.
Given float64, it must still return float64.

Check it with course.check("13.2") in the chapter.
"""

import math

import numpy as np

from minitransformer.backend import Array, array_module


def sentence_vectors(x: Array, lengths: Array) -> Array:
    """The mean of each sentence's embeddings, times sqrt(D), with the padding left out.

    x: (B, T, D) floats, lengths: (B,) int32 -> (B, D)
    """
    xp, (_, longest, width) = array_module(x), x.shape
    scaled = x * np.sqrt(width)
    real = xp.where(xp.arange(longest) < lengths[:, None], 1.0, 0.0)
    totals = (scaled * real[:, :, None]).sum(axis=1)
    return totals / lengths[:, None]
