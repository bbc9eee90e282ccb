"""Holding out passages of a text: from all through it, and with no copy left to train on."""

import re
from itertools import compress
from typing import NamedTuple

import numpy as np

from minitransformer.data.hashes import hashes_of

HELD_OUT_SHARE, MOST_HELD_OUT = 0.05, 100_000  # characters, for validation and again for test
PASSAGE_CHARACTERS, FEWEST_PASSAGES, MOST_PASSAGES = 400, 10, 100
# A line or, of a long line, a sentence, or else as many words as fit.
LINE = re.compile(r".{0,200}\n|.{20,200}?(?:[.!?][\"'”’]? |[。！？])|.{1,200} |.{1,200}")
# Shorter stretches recur in any text, so a short line is only a copy if what precedes it is too.
SHORTEST_COPY = 40
FEWEST_DIFFERENT_CHARACTERS = 1000


class TextSplits(NamedTuple):
    train: str
    val: str
    test: str


def hashed_lines(text: str) -> tuple[list[str], np.ndarray]:
    """The lines, which add up to the text, and the hash by which a copy of each is known."""
    lines = LINE.findall(text)
    lengths = np.fromiter(map(len, lines), np.int64)
    ends = lengths.cumsum()
    starts = (ends - lengths.clip(min=SHORTEST_COPY)).clip(min=0)
    return lines, hashes_of(text[start:end] for start, end in zip(starts, ends, strict=True))


def split_text(text: str) -> TextSplits:
    """Validation and test passages take turns, evenly spaced among the different lines."""
    lines, hashes = hashed_lines(text)
    different = np.sort(np.unique(hashes, return_index=True)[1])
    characters = sum(len(lines[index]) for index in different)
    if characters < FEWEST_DIFFERENT_CHARACTERS:
        # A few lines over and over leave nothing to hold out. The score's name will say so.
        hashes = different = np.arange(len(lines))
        characters = len(text)
    size = min(MOST_HELD_OUT, characters * HELD_OUT_SHARE)
    count = max(1, round(len(different) * size / characters))  # lines, for each split
    passages = min(count, int(np.clip(size / PASSAGE_CHARACTERS, FEWEST_PASSAGES, MOST_PASSAGES)))
    lengths = np.diff(np.arange(passages + 1) * count // passages)

    def chosen(offset: float) -> np.ndarray:
        starts = ((np.arange(passages) + offset) * len(different) / passages).astype(int)
        runs = [different[start : start + n] for start, n in zip(starts, lengths, strict=True)]
        return np.concatenate(runs)

    val, test = chosen(0.25), chosen(0.75)
    trained_on = ~np.isin(hashes, hashes[np.concatenate([val, test])])
    return TextSplits(
        "".join(compress(lines, trained_on)),
        "".join(lines[index] for index in val),
        "".join(lines[index] for index in test),
    )


def split_off_the_end(text: str) -> TextSplits:
    """Version 1 of the split, which the runs that were begun with it keep."""
    size = min(MOST_HELD_OUT, int(len(text) * HELD_OUT_SHARE))

    def cut(place: int) -> int:
        """At the start of a line, if one is near."""
        return text.find("\n", place, place + size // 2) + 1 or place

    first, second = cut(len(text) - 2 * size), cut(len(text) - size)
    return TextSplits(text[:first], text[first:second], text[second:])
