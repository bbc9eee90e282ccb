"""Exercise 17.5: constrained decoding (section 6.3). About 20 minutes.

The tokens are those of exercise 17.1, "(LABEL", ")LABEL" and "XX", and also "END". A valid output
is the tokens of one tree, and then END:

    one outermost phrase holds everything, with exactly one XX for each word
    every phrase has a word somewhere inside it, and closes under its own label
    at most max_depth phrases are open at a time

Check it with course.check("17.5") in the chapter.
"""


def allowed_tokens(prefix: list[str], words: int, labels: list[str], max_depth: int) -> set[str]:
    """Every token that can follow `prefix` in some valid output, and no other.

    prefix: the beginning of a valid output, perhaps empty, and without END
    words: how many the whole sentence has, at least 1
    labels: those that a phrase may have, such as ["S", "NP"]
    """
    raise NotImplementedError
