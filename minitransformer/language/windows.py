"""A long text as batches: windows of max_length tokens, each read from its own beginning.

To the trainer, a window is the target of a pair whose source is an empty sentence. So the step,
its threads, its ranks and its CUDA graphs are the ones that train a translator.
"""

from types import ModuleType

import numpy as np

from minitransformer.data.batches import Pairs
from minitransformer.data.tokenizer import END
from minitransformer.nn import Batch
from minitransformer.pieces import piece
from minitransformer.randomness import Key, Purpose, generator


def pairs_of(windows: list[list[int]]) -> Pairs:
    return Pairs([[END]] * len(windows), windows)


def batch_of(windows: list[list[int]], xp: ModuleType = np) -> Batch:
    """What a LanguageModel takes. Each token is a label, and the next position's input."""
    return Batch.of(pairs_of(windows).sources, windows, xp)


@piece
def cut_windows(tokens: np.ndarray, length: int, offset: int) -> np.ndarray:
    """Whole windows side by side, the first at `offset`. tokens: (N,) -> (B, length)"""
    count = (len(tokens) - offset) // length
    return tokens[offset : offset + count * length].reshape(count, length)


class Windows:
    """The batch of any step, found directly. Each epoch cuts the text at other places."""

    def __init__(self, tokens: np.ndarray, length: int, budget: int, seed: int) -> None:
        self.tokens, self.length, self.seed = tokens, min(length, len(tokens)), seed
        self.offsets = min(self.length, len(tokens) - self.length + 1)
        fewest = (len(tokens) - self.offsets + 1) // self.length  # windows, at any offset
        self.size = max(1, min(fewest, budget // self.length))
        self.per_epoch = fewest // self.size
        self._shuffle(epoch=0)

    def _shuffle(self, epoch: int) -> None:
        rng = generator(Key(self.seed, Purpose.BATCHES, epoch))
        self.windows = cut_windows(self.tokens, self.length, int(rng.integers(self.offsets)))
        self.epoch, self.order = epoch, rng.permutation(len(self.windows))

    def at(self, step: int) -> Pairs:
        """Steps count from 1."""
        epoch, index = divmod(step - 1, self.per_epoch)
        if epoch != self.epoch:
            self._shuffle(epoch)
        chosen = self.order[index * self.size : (index + 1) * self.size]
        return pairs_of(self.windows[chosen].tolist())
