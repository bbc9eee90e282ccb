"""Exercise 21.8: a smaller cache for a trained model (Ainslie et al., 2023). About 15 minutes.

Count the bytes of chapter 11's cache. Then turn the key or value projection of section 3.2.2 into a
grouped one, by averaging the heads of each group. As in exercise 21.7, neighbouring heads share a
group. You work on plain numbers and arrays.

Check it with course.check("21.8") in the chapter.
"""

import numpy as np

from minitransformer.backend import Array


def cache_bytes(tokens: int, layers: int, groups: int, d: int, itemsize: int) -> int:
    """The size of a decoder's self-attention cache, for one text of this many tokens.

    A layer has `groups` heads of keys and of values, each d wide. A number takes `itemsize` bytes.
    """
    raise NotImplementedError


def pool_heads(weight: Array, heads: int, groups: int) -> Array:
    """weight: (D, H * d) -> (D, G * d), or a bias: (H * d,) -> (G * d,)"""
    raise NotImplementedError
