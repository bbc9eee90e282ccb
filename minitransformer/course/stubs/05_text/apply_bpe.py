"""Exercise 5.2: applying byte-pair encoding (section 5.1). About 15 minutes.

Plain Python. `from learn_bpe import merge_pair` gives you your function of 5.1.

Check it with course.check("5.2") in the chapter.
"""


def apply_merges(word: str, merges: list[tuple[str, str]]) -> list[str]:
    """Split a word, seen before or not, just as learning would have split it.

    merges is what learn_merges returned. A character that is in no merge stays by itself.
    apply_merges("slow", [("l", "o"), ("lo", "w")]) is ["s", "low"].
    """
    raise NotImplementedError
