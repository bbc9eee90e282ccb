"""Random numbers with no stored state: every draw follows from a key that says what it is for.

A resumed run therefore draws what an uninterrupted run would have, with nothing to save.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Purpose(IntEnum):
    WEIGHTS = 0
    BATCHES = 1
    DROPOUT = 2
    SUBWORDS = 3
    SAMPLING = 4


class Key(NamedTuple):
    """A random key, which fixes a stream of random numbers, as in JAX.

    It always has five numbers, because NumPy seeds (1, 2) and (1, 2, 0) alike.
    """

    seed: int
    purpose: Purpose = Purpose.DROPOUT
    step: int = 0
    micro_batch: int = 0
    site: int = 0  # counts the uses of dropout in a forward pass


def generator(key: Key) -> np.random.Generator:
    """The random numbers of a key: the same key always gives the same ones."""
    return np.random.Generator(np.random.SFC64(key))
