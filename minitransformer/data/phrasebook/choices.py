"""Random choices that are the same on every machine."""

import random
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


class Chooser:
    def __init__(self, seed: int) -> None:
        # Python promises the same sequence in every version only for random() itself.
        self.random = random.Random(seed).random
        self.mentioned: set[object] = set()

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.random() * len(options))]

    def pick_new(self, options: Sequence[T]) -> T:
        """Avoid what the sentence has mentioned: "the man helps the man" is confusing."""
        choice = self.pick(options)
        if choice in self.mentioned:
            choice = self.pick([each for each in options if each not in self.mentioned] or options)
        self.mentioned.add(choice)
        return choice
