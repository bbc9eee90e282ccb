"""Which training pairs are dropped, with a count for each reason."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from minitransformer.data.hashes import among, hash_set, pair_hashes
from minitransformer.data.text import Pair

EMPTY = "empty side"
COPY = "copy"
TOO_LONG = "too long"
RATIO = "length ratio"
HELD_OUT = "in validation or test"

SOURCES_FOR_A_LABEL = 10


@dataclass(frozen=True)
class Cleaning:
    """Lengths are in tokens and count END. A `max_ratio` of 0 allows any ratio."""

    max_length: int
    max_ratio: float
    drop_copies: bool

    def clean_text(self, pairs: Iterable[Pair], dropped: Counter[str]) -> Iterator[Pair]:
        """The pairs that pass the checks that need no vocabulary."""
        for pair in pairs:
            source, target = pair[0].strip(), pair[1].strip()
            if not source or not target:
                dropped[EMPTY] += 1
            elif self.drop_copies and source.casefold() == target.casefold():
                dropped[COPY] += 1
            else:
                yield pair

    def reason_to_drop(self, source_length: int, target_length: int) -> str | None:
        shorter, longer = sorted((source_length, target_length))
        if shorter == 1:  # Invisible characters, such as U+200B, give no tokens.
            return EMPTY
        if longer > self.max_length:
            return TOO_LONG
        if self.max_ratio and longer > self.max_ratio * shorter:
            return RATIO
        return None


class HeldOut:
    """Finds the training pairs that share a sentence, on either side, with a held-out pair."""

    def __init__(self, pairs: Sequence[Pair], training_sample: Sequence[Pair]) -> None:
        self.with_targets = not has_labels(training_sample)
        self.hashes = hash_set(pair_hashes(pairs, self.with_targets))

    def keep_out(self, pairs: list[Pair], dropped: Counter[str]) -> tuple[list[Pair], np.ndarray]:
        """The other pairs, and their hashes: (len(others), 2)."""
        hashes = pair_hashes(pairs, self.with_targets)
        kept = np.asarray(~among(hashes, self.hashes).any(axis=1))
        if not kept.all():
            dropped[HELD_OUT] += int((~kept).sum())
        return list(compress(pairs, kept)), hashes[kept]


def has_labels(pairs: Sequence[Pair]) -> bool:
    """Whether the targets are a few classes, which training must share with the held-out pairs."""
    sources, targets = ({pair[side] for pair in pairs} for side in (0, 1))
    return len(sources) >= SOURCES_FOR_A_LABEL * len(targets)


def describe_dropped(dropped: dict[str, int]) -> str:
    return ", ".join(f"{reason}: {count:,}" for reason, count in dropped.items())
