"""Exercise 11.1: the key-value cache. About 15 minutes.

A cache holds one layer's keys, or its values, as a plain array (B, K, H, T, d): sentences,
hypotheses for each sentence, heads, positions so far, and the width of a head.
Call array functions through `xp = array_module(new)`, so that they work on a GPU.

Check it with course.check("11.1") in the chapter.
"""

from minitransformer.backend import Array, array_module


def extend_cache(cache: Array | None, new: Array) -> Array:
    """cache: (B, K, H, T, d), or None at first; new: (B, K, H, 1, d) -> (B, K, H, T + 1, d)"""
    raise NotImplementedError


def reorder_cache(cache: Array, sentences: Array, parents: Array) -> Array:
    """Copy each new hypothesis's parent's rows. (B, K, H, T, d) -> (B', K', H, T, d)

    sentences: (B',), the rows that go on
    parents: (B', K'). New hypothesis k of row b continues hypothesis parents[b, k] of the old row
    sentences[b]. A parent may have several children, or none.
    """
    raise NotImplementedError
