"""The splits of "phrasebook-1", whose pairs come with a tree and a word alignment."""

from collections import Counter
from functools import cache
from itertools import chain

from .grammar import Grammar
from .phrases import Example

SEED = 1706
CANDIDATES = 26_600
HELD_OUT = 500
MIN_OCCURRENCES = 30


def examples(split: str) -> tuple[Example, ...]:
    """The "train", "val" or "test" pairs of "phrasebook-1": the same on every machine."""
    if split not in ("train", "val", "test"):
        raise ValueError(f"The generated phrasebook has train, val and test, but no {split!r}.")
    return _splits()[split]


@cache
def _splits() -> dict[str, tuple[Example, ...]]:
    pairs = _without_rare_words(_distinct_pairs())
    # Short sentences run out as generation goes on, so the held-out ones are spread evenly.
    stride = len(pairs) // HELD_OUT
    val = range(0, stride * HELD_OUT, stride)
    test = range(1, stride * HELD_OUT, stride)
    return {
        "train": tuple(pair for i, pair in enumerate(pairs) if i not in val and i not in test),
        "val": tuple(pairs[i] for i in val),
        "test": tuple(pairs[i] for i in test),
    }


def _distinct_pairs() -> list[Example]:
    """Keyed by the German, which "bought" and "has bought" share, so neither side repeats."""
    grammar = Grammar(SEED)
    pairs: dict[str, Example] = {}
    while len(pairs) < CANDIDATES:
        pair = grammar.sentence()
        pairs.setdefault(pair.german, pair)
    return list(pairs.values())


def _without_rare_words(pairs: list[Example]) -> list[Example]:
    """Drop the pairs that have a word form too rare to learn in a short run."""
    english = Counter(chain.from_iterable(pair.english_words for pair in pairs))
    german = Counter(chain.from_iterable(pair.german_words for pair in pairs))
    while True:  # dropping a pair can make its other words rare
        rare_english, rare_german = _rare(english), _rare(german)
        if not rare_english and not rare_german:
            return pairs
        kept = []
        for pair in pairs:
            if rare_english.isdisjoint(pair.english_words) and rare_german.isdisjoint(
                pair.german_words
            ):
                kept.append(pair)
            else:
                english.subtract(pair.english_words)
                german.subtract(pair.german_words)
        pairs = kept


def _rare(counts: Counter[str]) -> set[str]:
    return {form for form, count in counts.items() if 0 < count < MIN_OCCURRENCES}
