"""The attention weights of one sentence pair, as figure.py and viewer.py draw them."""

from dataclasses import dataclass, field

import numpy as np

KINDS = ("encoder", "decoder", "cross")


@dataclass(frozen=True, eq=False)
class WeightArrays:
    """Each array is (layers, heads, queries, keys). After a softmax, each row sums to 1.

    Row t of decoder and of cross is the position that predicts target[t]. Its input is prefix[t].
    """

    source: list[str]  # S subwords, the end token last
    target: list[str]  # T subwords, likewise
    translation: str
    encoder: np.ndarray = field(repr=False)  # (L, H, S, S)
    decoder: np.ndarray = field(repr=False)  # (L, H, T, T)
    cross: np.ndarray = field(repr=False)  # (L, H, T, S)

    @property
    def prefix(self) -> list[str]:
        """What the decoder reads: the target, shifted right."""
        return ["<start>", *self.target[:-1]]
