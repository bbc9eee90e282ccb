"""Exercise 14.2: cleaning, with a count for each reason (section 5.1). About 15 minutes.

A pair is dropped for the first of these reasons that applies, and counted under that one only:

    "empty side"    a side has no words
    "copy"          the sides are the same, apart from capitals and the space around them
    "too long"      a side has more than max_length words
    "length ratio"  one side has more than max_ratio times as many words as the other

Words are what `text.split()` gives. (The trainer has the same rules, and counts subword tokens.)

Check it with course.check("14.2") in the chapter.
"""

from collections.abc import Iterable


def clean_pairs(
    pairs: Iterable[tuple[str, str]], max_length: int, max_ratio: float
) -> tuple[list[tuple[str, str]], dict[str, int]]:
    """The kept pairs, unchanged and in order, and {reason: count} for the others.

    You can loop over `pairs` only once. A reason that never applied may be left out, or be 0.
    A collections.Counter will do for the dict.
    """
    raise NotImplementedError
