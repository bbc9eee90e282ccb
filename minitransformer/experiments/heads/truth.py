"""The jobs that a head might have, each as a mask of the keys that every query should read.

A mask is (queries, keys) of booleans over tokens. In the decoder, position t predicts target
token t but holds token t - 1: as a query it stands for the first, and as a key for the second.
"""

import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from minitransformer.data.phrasebook import Example

Jobs: TypeAlias = dict[tuple[str, str], np.ndarray]  # by kind of attention and name
NOTHING = -1  # the word of the end token and of the start, and the phrase of a word in none
LEAF = r"\([^()]+\)"


def positional_jobs(s: int, t: int) -> Jobs:
    """Those that need no knowledge of the sentences, only their numbers of tokens."""
    return {
        ("encoder", "previous"): np.eye(s, k=-1, dtype=bool),
        ("encoder", "next"): np.eye(s, k=1, dtype=bool),
        ("decoder", "previous"): np.eye(t, k=-1, dtype=bool),
        ("decoder", "own"): np.eye(t, dtype=bool),
        ("cross", "end"): np.tile(np.arange(s) == s - 1, (t, 1)),
    }


def grammatical_jobs(example: Example, source: Sequence[str], target: Sequence[str]) -> Jobs:
    """Those that the phrasebook knows. source and target are subwords, with the end token."""
    english = words_of_tokens(source, example.english_words)
    predicted = words_of_tokens(target, example.german_words)
    held = np.concatenate([[NOTHING], predicted[:-1]])

    # Masks over words. Each has a spare last row and column, all False, which NOTHING indexes.
    links = np.zeros((len(example.german_words) + 1, len(example.english_words) + 1), bool)
    for english_word, german_word in example.alignment:
        links[german_word, english_word] = True
    phrases = np.append(noun_phrases(example.tree), NOTHING)
    together = (phrases[:, None] == phrases) & (phrases != NOTHING)
    # A German word is in the phrase of the English words that it translates.
    across = links @ together
    german_together = across @ links.T

    def others(table: np.ndarray) -> np.ndarray:
        return table & ~np.eye(len(table), dtype=bool)

    return {
        ("encoder", "phrase"): others(together)[np.ix_(english, english)],
        ("decoder", "phrase"): np.tril(others(german_together)[np.ix_(predicted, held)]),
        ("cross", "aligned"): links[np.ix_(predicted, english)],
        ("cross", "behind"): links[np.ix_(held, english)],
        ("cross", "phrase"): (across & ~links)[np.ix_(predicted, english)],
    }


def words_of_tokens(tokens: Sequence[str], words: Sequence[str]) -> np.ndarray:
    """The index of the word that each subword is part of. A bare "▁" goes with the word it starts.

    Found by counting bytes, since punctuation is a word with no "▁" before it.
    """
    spelled = [
        bytes([int(token[1:-1], 16)])
        if re.fullmatch("<0x..>", token)
        else token.replace("▁", "").encode()
        for token in tokens[:-1]
    ]
    if b"".join(spelled) != "".join(words).encode():
        raise ValueError(f"the subwords {tokens} do not spell the words {words}")
    starts = np.cumsum([0, *map(len, spelled)])[:-1]
    word_ends = np.cumsum([len(word.encode()) for word in words])
    return np.append(np.searchsorted(word_ends, starts, side="right"), NOTHING)


def noun_phrases(tree: str) -> np.ndarray:
    """For each word, a number for its noun phrase, if that has no other phrase inside it."""
    phrases = np.full(len(re.findall(LEAF, tree)), NOTHING)
    for number, found in enumerate(re.finditer(rf"\(NP(?: {LEAF})+\)", tree)):
        first = len(re.findall(LEAF, tree[: found.start()]))
        phrases[first : first + len(re.findall(LEAF, found[0]))] = number
    return phrases
