"""A typed sentence as a treebank's words."""

import re
import unicodedata
from collections.abc import Container

# A number such as 3.5 or 22,000; the two halves of don't; 's; a word; any other character.
WORD = re.compile(
    r"-[LR][RSC]B-|``|''|\d+(?:[.,]\d+)+|\w+?(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|\w+|\S"
)
COMPOUND = re.compile(r"\w+(?:-\w+)+")


def split_words(line: str, known: Container[str] = ()) -> list[str]:
    """Split off punctuation, unless the parser knows the word with it, as it may know "e.g."."""
    # CRAFT makes a word of every hyphen, and the Wall Street Journal does not.
    pattern = WORD.pattern if "-" in known else f"{COMPOUND.pattern}|{WORD.pattern}"
    words: list[str] = []
    for chunk in unicodedata.normalize("NFC", line).replace("’", "'").split():
        words += [chunk] if chunk in known else re.findall(pattern, chunk)
    return words


def escaped(word: str) -> str:
    """As treebanks write a bracket that is a word, or part of one."""
    if not word or re.search(r"\s", word, re.ASCII):
        raise ValueError(f"A word cannot be empty or hold a space, as {word!r} does.")
    return word.replace("(", "-LRB-").replace(")", "-RRB-")
