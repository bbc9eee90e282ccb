"""Exercise 19.3: attention in two parts (section 3.2.1). About 10 minutes.

The same T queries have attended to two separate sets of keys, a and b. Find what they would have
got from all the keys together. np.logaddexp(s, t) is log(exp(s) + exp(t)), without overflow.

Check it with course.check("19.3") in the chapter.
"""

import numpy as np

from minitransformer.backend import Array


def merge_parts(y_a: Array, lse_a: Array, y_b: Array, lse_b: Array) -> tuple[Array, Array]:
    """y: (T, d_v) is a part's output, and lse: (T,) the log of its sum of exp(score).

    -> (y, lse) of both together. One of the two may have no keys: y = 0 and lse = -inf.
    """
    raise NotImplementedError
