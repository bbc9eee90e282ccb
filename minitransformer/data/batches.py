"""Batches by token count (section 5.1), in an order that follows from the seed alone."""

from dataclasses import dataclass

import numpy as np

from minitransformer.data.sentences import Sentences
from minitransformer.pieces import piece
from minitransformer.randomness import Key, Purpose, generator


@piece
def token_batches(lengths: np.ndarray, budget: int) -> list[np.ndarray]:
    """Group sentences of similar length, so that no group padded to its longest exceeds the budget.

    lengths: (B,) -> each group's indices, shortest first. A sentence over budget goes alone.
    """
    order = np.argsort(lengths, kind="stable")
    batches, start = [], 0
    while start < len(order):
        candidates = order[start : start + budget // lengths[order[start]]]
        padded = lengths[candidates] * np.arange(1, len(candidates) + 1)
        size = max(1, int(np.count_nonzero(padded <= budget)))
        batches.append(order[start : start + size])
        start += size
    return batches


@dataclass(frozen=True)
class Pairs:
    """Some sentence pairs, as lists of ids on the host."""

    sources: list[list[int]]
    targets: list[list[int]]

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def target_tokens(self) -> int:
        return sum(map(len, self.targets))

    @property
    def padded_tokens(self) -> int:
        return len(self) * max(map(len, self.sources + self.targets), default=0)

    def split(self, parts: int) -> list["Pairs"]:
        """Parts of nearly equal size, filled in turn. Some are empty if the pairs are few."""
        return [Pairs(self.sources[i::parts], self.targets[i::parts]) for i in range(parts)]


class Batches:
    """The batch of any step, computed from the seed, so a resumed run can start anywhere."""

    def __init__(self, source: Sentences, target: Sentences, budget: int, seed: int) -> None:
        self.source, self.target, self.budget, self.seed = source, target, budget, seed
        self.lengths = np.maximum(source.lengths, target.lengths)
        self._shuffle(epoch=0)
        self.per_epoch = len(self.groups)  # the same each time, since the lengths are

    def _shuffle(self, epoch: int) -> None:
        """Shuffle both which pairs share a batch and the order of the batches."""
        rng = generator(Key(self.seed, Purpose.BATCHES, epoch))
        mixed = rng.permutation(len(self.lengths))
        groups = token_batches(self.lengths[mixed], self.budget)
        self.epoch, self.groups = epoch, [mixed[groups[i]] for i in rng.permutation(len(groups))]

    def at(self, step: int) -> Pairs:
        """Steps count from 1."""
        epoch, index = divmod(step - 1, self.per_epoch)
        if epoch != self.epoch:
            self._shuffle(epoch)
        group = self.groups[index]
        return Pairs(self.source.lists(group), self.target.lists(group))
