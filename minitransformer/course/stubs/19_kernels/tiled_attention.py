"""Exercise 19.4: tiled attention (section 3.2.1). About 30 minutes.

Equation 1 for one head, with only a (tile, tile) square of scores in memory at a time. The check
measures your memory. The lengths need not be multiples of the tile, and float32 stays float32.
You may use your 19.3: `from merge_parts import merge_parts`.

Check it with course.check("19.4") in the chapter.
"""

import math

import numpy as np

from minitransformer.backend import Array


def tiled_attention(
    q: Array, k: Array, v: Array, *, causal: bool = False, tile: int = 64
) -> tuple[Array, Array]:
    """q: (T, d_k), k: (S, d_k), v: (S, d_v) -> y: (T, d_v), lse: (T,)

    lse is the log of each row's sum of exp(score), with the scores divided by sqrt(d_k).
    If causal, then T == S, and query i attends only to the keys 0 to i.
    """
    raise NotImplementedError
