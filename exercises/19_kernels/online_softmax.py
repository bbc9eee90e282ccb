"""Exercise 19.2: the online softmax (section 3.2.1). About 15 minutes.

The scores of T rows arrive a few columns at a time, and each block is gone when the next comes.
Keep what the softmax needs. Scores are finite, but may be in the thousands, of either sign.

Check it with course.check("19.2") in the chapter.
"""

from collections.abc import Iterable

import numpy as np

from minitransformer.backend import Array


def running_totals(blocks: Iterable[Array]) -> tuple[Array, Array]:
    """blocks: arrays of (T, any width), for one `for` loop -> top: (T,), total: (T,)

    top is each row's largest score, and total its sum of exp(score - top).
    """
    raise NotImplementedError
