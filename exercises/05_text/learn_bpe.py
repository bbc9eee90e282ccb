"""Exercise 5.1: learning byte-pair encoding (section 5.1). About 25 minutes.

Plain Python. A word is a tuple of symbols, which are strings: ("l", "o", "w"), later ("lo", "w").
You may use Counter, and pairwise("abc"), which gives ("a", "b"), ("b", "c").

Check it with course.check("5.1") in the chapter.
"""

from collections import Counter
from itertools import pairwise


def merge_pair(symbols: tuple[str, ...], pair: tuple[str, str]) -> tuple[str, ...]:
    """Join the pair wherever its two symbols are neighbours, going from left to right.

    merge_pair(("a", "a", "a", "b"), ("a", "a")) is ("aa", "a", "b").
    """
    raise NotImplementedError


def learn_merges(words: dict[str, int], count: int) -> list[tuple[str, str]]:
    """The first `count` merges, in order, or fewer if no pair is left.

    words says how often each word occurs in the text; leave it unchanged. Words begin as single
    characters, with nothing added. Each round merges the pair of neighbours that occurs most
    often in the text ("aaa" has ("a", "a") twice). In a tie, take the pair that Python sorts first.
    """
    raise NotImplementedError
