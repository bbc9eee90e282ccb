"""Exercise 16.1: a head's share, and chance (section 4's last paragraph). About 15 minutes.

A head's possible role is a matrix of booleans, `wanted`, with a row for each query and a column
for each key. It is True where a head with that role should attend. A query may have several
wanted keys. A query with none is left out, and at least one query has some.

All arguments are NumPy arrays.
Check it with course.check("16.1") in the chapter.
"""

import numpy as np


def attention_share(weights: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each head, the total weight that a query puts on its wanted keys, averaged over queries.

    weights: (H, T, S), wanted: (T, S) -> (H,)
    """
    raise NotImplementedError


def even_share(wanted: np.ndarray, allowed: np.ndarray) -> float:
    """The share of a head that spreads each query's weight uniformly over its allowed keys.

    wanted, allowed: (T, S) booleans. Every wanted key is allowed, and every query has some allowed.
    """
    raise NotImplementedError
