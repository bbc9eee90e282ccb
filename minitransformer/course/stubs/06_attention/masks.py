"""Exercise 6.4: the two masks (section 3.2.3). About 15 minutes.

A mask is an array of booleans, True where a query may attend to a key. It has to broadcast to
the scores, which are (B, H, T, S): sentences, heads, queries, keys.
Indexing with None and comparisons are enough, and they work on a GPU's arrays too.

Check it with course.check("6.4") in the chapter.
"""

from minitransformer.backend import Array


def padding_mask(real: Array) -> Array:
    """No query, in any head, may attend to padding.

    real: (B, S), True for a token and False for padding -> (B, 1, 1, S)
    """
    raise NotImplementedError


def causal_mask(places: Array) -> Array:
    """A query may attend to its own position and earlier ones.

    places: (T,), the numbers 0 .. T-1 -> (T, T), a row for each query and a column for each key
    """
    raise NotImplementedError
