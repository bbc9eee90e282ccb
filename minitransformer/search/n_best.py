"""N-best lists: the next best output is the best one, once those before it are ruled out.

So beam search itself makes the list, one entry a pass, whoever wrote that beam search.
"""

from collections.abc import Sequence

import numpy as np

from minitransformer.backend import Array, array_module, to_host
from minitransformer.data.tokenizer import UNKNOWN
from minitransformer.nn.layout import START
from minitransformer.search.cache import Decoder


class Excluding:
    """A decoder that cannot finish certain outputs. All others keep their probabilities."""

    def __init__(self, decoder: Decoder, excluded: Sequence[Sequence[Sequence[int]]]) -> None:
        """excluded: for each sentence, whole outputs, with the end token if they have one."""
        self.decoder = decoder
        self.prefixes: list[list[tuple[int, ...]]] = [[()] for _ in excluded]
        # For each sentence, the tokens that may not follow a prefix.
        self.forbidden: list[dict[tuple[int, ...], list[int]]] = [{} for _ in excluded]
        for forbidden, outputs in zip(self.forbidden, excluded, strict=True):
            for *prefix, last in outputs:
                forbidden.setdefault((START, *prefix), []).append(last)

    def step(self, tokens: np.ndarray) -> Array:
        logits = self.decoder.step(tokens)
        for row, prefixes in enumerate(self.prefixes):
            for column, token in enumerate(tokens[row].tolist()):
                prefixes[column] += (token,)
                if forbidden := self.forbidden[row].get(prefixes[column]):
                    changed = without(to_host(logits[row, column]), forbidden)
                    logits[row, column] = array_module(logits).asarray(changed)
        return logits

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.decoder.select(sentences, parents)
        self.forbidden = [self.forbidden[row] for row in sentences]
        self.prefixes = [
            [self.prefixes[row][column] for column in columns]
            for row, columns in zip(sentences, parents, strict=True)
        ]


def without(logits: np.ndarray, tokens: list[int]) -> np.ndarray:
    """Give these tokens' probability to UNKNOWN, which no search takes. logits: (V,) -> (V,)

    Merely removing them would let the softmax share it out, and make poor outputs look likely.
    """
    changed = logits.copy()
    changed[tokens] = -np.inf
    changed[UNKNOWN] = np.logaddexp.reduce(logits[list({UNKNOWN, *tokens})])
    return changed
