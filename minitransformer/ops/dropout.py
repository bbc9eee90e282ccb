"""Dropout (Srivastava et al., 2014)."""

import math

import numpy as np

from minitransformer.autograd import Backward, op
from minitransformer.backend import Array, array_module
from minitransformer.ops.arguments import with_checked_rate
from minitransformer.pieces import piece
from minitransformer.randomness import Key, generator


@piece
def keep_mask(like: Array, rate: float, key: Key) -> Array:
    """Booleans shaped like an array, each False with probability rate. One key, one mask."""
    # Each raw draw has 64 random bits, and 16 are plenty for one element.
    draws = generator(key).bit_generator.random_raw(math.ceil(like.size / 4))
    levels = draws.view(np.uint16)[: like.size].reshape(like.shape)
    return array_module(like).asarray(levels >= round(rate * 2**16))


@with_checked_rate
@op
@piece
def dropout(x: Array, *, rate: float, key: Key | None) -> tuple[Array, Backward]:
    """Zero a random fraction of x, and scale up the rest to keep the mean (section 5.4).

    Without a key, as in evaluation, x passes unchanged.
    """
    if key is None or rate == 0:
        return x, lambda dy: (dy,)
    keep = keep_mask(x, rate, key)
    return x * keep / (1 - rate), lambda dy: (dy * keep / (1 - rate),)
