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
    """Common sentences repeat in training. One that is held out occurs nowhere else, however it
    is typed: its German is unique.
    """
    grammar, typist = EverydayGrammar(SEED), Chooser(SEED + 1)
    pairs: list[Translation] = []
    while len(pairs) < SENTENCES:
        english, german = grammar.sentence()
        if english.count(" ") >= MOST_WORDS:
            continue
        if source == "en":
            pairs.append((as_typed(english, typist), capitalize(german)))
        else:
            pairs.append((capitalize(english), perhaps_unfinished(capitalize(german), typist)))
    keys = [german.rstrip(".?!") for _, german in pairs]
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
