"""Attention between whole words, from that between subwords."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from minitransformer.search.bleu_tokenizers import lacks_spaces

MARKERS = ("</s>", "<start>")
_BYTE = re.compile("<0x([0-9A-F]{2})>")


@dataclass
class Word:
    text: str
    tokens: list[int]  # its places in the sentence


def words_of(tokens: list[str]) -> list[Word]:
    """Punctuation stands alone, and so does each subword of a script without spaces."""
    words: list[Word] = []
    for part in _whole_characters(tokens):
        if words and _continues(words[-1].text, part.text):
            words[-1] = Word(words[-1].text + part.text, words[-1].tokens + part.tokens)
        else:
            words.append(part)
    return [Word(word.text.replace("▁", " ").strip(), word.tokens) for word in words]


def _whole_characters(tokens: list[str]) -> list[Word]:
    """The tokens, with the bytes that spell one character joined."""
    spelled: list[tuple[bytes, list[int]]] = []
    for place, token in enumerate(tokens):
        byte = _BYTE.fullmatch(token)
        raw = bytes.fromhex(byte[1]) if byte else token.encode()
        if place and 0x80 <= raw[0] < 0xC0 and _BYTE.fullmatch(tokens[place - 1]):
            spelled[-1] = spelled[-1][0] + raw, [*spelled[-1][1], place]
        else:
            spelled.append((raw, [place]))
    return [Word(raw.decode(errors="replace"), places) for raw, places in spelled]


def _continues(word: str, part: str) -> bool:
    if word in MARKERS or part in MARKERS or part.startswith("▁"):
        return False
    if word == "▁" or unicodedata.category(part[0])[0] == "M":  # an accent or a vowel sign
        return True
    seam = word[-1] + part[0]
    in_a_word = all(unicodedata.category(c)[0] in "LMN" or c in "-'’\u200c\u200d" for c in seam)
    return in_a_word and not lacks_spaces([seam])


def between_words(weights: np.ndarray, queries: list[Word], keys: list[Word]) -> np.ndarray:
    """Add up a key's subwords and average a query's, so that rows keep their sum.

    weights: (query tokens, key tokens) -> (query words, key words)
    """
    by_key = np.stack([weights[:, word.tokens].sum(axis=1) for word in keys], axis=1)
    return np.stack([by_key[word.tokens].mean(axis=0) for word in queries])
