"""Exercise 19.5: tiled attention's backward (section 3.2.1). About 30 minutes.

The forward kept no weights. Compute each tile of them again, from q, k and lse, and use it at once.
The check measures your memory.

Check it with course.check("19.5") in the chapter.
"""

import math

import numpy as np

from minitransformer.backend import Array


def tiled_backward(
    q: Array,
    k: Array,
    v: Array,
    y: Array,
    lse: Array,
    dy: Array,
    *,
    causal: bool = False,
    tile: int = 64,
) -> tuple[Array, Array, Array]:
    """q: (T, d_k), k: (S, d_k), v: (S, d_v); y, dy: (T, d_v); lse: (T,) -> (dq, dk, dv)

    y and lse are what the forward of 19.4 returned.
    """
    raise NotImplementedError
