"""Keeping tokens out of every search."""

from collections.abc import Sequence

import numpy as np

from minitransformer.backend import Array, array_module
from minitransformer.search.cache import Decoder


class Suppressing:
    """A decoder that never offers certain tokens, such as a published model's padding."""

    def __init__(self, decoder: Decoder, tokens: Sequence[int]) -> None:
        self.decoder, self.tokens = decoder, np.array(tokens, int)

    def step(self, tokens: np.ndarray) -> Array:
        logits = self.decoder.step(tokens)
        logits[..., array_module(logits).asarray(self.tokens)] = -np.inf
        return logits

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.decoder.select(sentences, parents)
