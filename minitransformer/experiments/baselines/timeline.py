"""Packed tokens in the order that a recurrence reads them: all first tokens, then all second ones.

The longest sentence comes first, so those that are still going are always the first rows of the
batch, and nothing is computed for padding.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import array_module, to_host
from minitransformer.experiments.baselines.rows import concatenate, pick, split
from minitransformer.nn import Layout


def still_going(x: Tensor, sentences: int) -> Tensor:
    """Drop the rows of the sentences that have ended."""
    return x if x.shape[0] == sentences else pick(x, rows=slice(sentences))


class Timeline:
    """Converts packed rows (N, D) to one tensor for each time step, (B_t, D), and back."""

    def __init__(self, layout: Layout, backwards: bool = False) -> None:
        xp, lengths = array_module(layout.lengths), to_host(layout.lengths)
        sentences = np.argsort(-lengths, kind="stable")
        starts, lengths = to_host(layout.starts)[sentences], lengths[sentences]
        times = np.arange(lengths[0])[:, None]
        going = times < lengths  # (T, B)
        rows = (starts + (lengths - 1 - times if backwards else times))[going]
        self.sentences = xp.asarray(sentences)  # (B,) from the longest to the shortest
        self.by_time, self.by_sentence = xp.asarray(rows), xp.asarray(np.argsort(rows))
        self.steps = [slice(*ends) for ends in pairwise([0, *going.sum(axis=1).cumsum().tolist()])]

    def split(self, x: Tensor) -> list[Tensor]:
        return split(pick(x, rows=self.by_time), self.steps)

    def join(self, steps: Sequence[Tensor]) -> Tensor:
        return pick(concatenate(*steps, axis=0), rows=self.by_sentence)
