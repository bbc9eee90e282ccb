"""The splits of "phrasebook"."""

from collections import Counter
from functools import cache

from ..choices import Chooser
from ..lexicon import Translation
from ..phrases import capitalize
from ..spelling import as_typed, perhaps_unfinished
from .grammar import EverydayGrammar

SEED = 1706
SENTENCES = 51_000
HELD_OUT = 500
MOST_WORDS = 9


@cache
def splits(source: str) -> dict[str, list[Translation]]:
    """(English, German), with the `source` language as people type it."""
    typist = Chooser(SEED + 1)

    def typed(english: str, german: str) -> Translation:
        if source == "en":
            return as_typed(english, typist), capitalize(german)
        return capitalize(english), perhaps_unfinished(capitalize(german), typist)

    return {split: [typed(*pair) for pair in pairs] for split, pairs in _sentences().items()}


@cache
def _sentences() -> dict[str, list[Translation]]:
    """Common sentences repeat in training. One that is held out occurs nowhere else, however it
    is worded: its German is unique.
    """
    grammar = EverydayGrammar(SEED)
    pairs: list[Translation] = []
    while len(pairs) < SENTENCES:
        english, german = grammar.sentence()
        length = len(english.split())
        # Long sentences cost the most to train on, and are typed the least.
        if length <= MOST_WORDS - 2 or (length <= MOST_WORDS and grammar.chance(0.6)):
            pairs.append((english, german))
    keys = [german.rstrip(".?!").lower() for _, german in pairs]
    counts = Counter(keys)
    unique = [i for i, key in enumerate(keys) if counts[key] == 1]
    spread = unique[:: len(unique) // (2 * HELD_OUT)][: 2 * HELD_OUT]
    val, test = spread[::2], spread[1::2]
    held_out = {*val, *test}
    return {
        "train": [pair for i, pair in enumerate(pairs) if i not in held_out],
        "val": [pairs[i] for i in val],
        "test": [pairs[i] for i in test],
    }
