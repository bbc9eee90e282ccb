"""Exercise 21.4: T5's buckets of distances (Raffel et al., 2020). About 20 minutes.

An offset is the key's position minus the query's, so earlier keys have negative offsets.

    causal       All n = buckets are for earlier keys. A later key counts as distance 0.
    not causal   Each side has n = buckets // 2. Later keys (offset > 0) get the upper half.

Within a side, with exact = n // 2, a distance below `exact` is its own bucket. Any other goes to

    exact + floor((n - exact) * log(distance / exact) / log(far / exact)),  but at most n - 1.

You work on plain arrays. array_module(offsets) is NumPy, or CuPy on a GPU.

Check it with course.check("21.4") in the chapter.
"""

import math

import numpy as np

from minitransformer.backend import Array, array_module


def relative_buckets(offsets: Array, buckets: int, far: int, causal: bool) -> Array:
    """offsets: integers of any shape -> integers of that shape, from 0 to buckets - 1"""
    raise NotImplementedError
