"""Exercise 17.3: a tree's brackets (Table 4). About 15 minutes.

A tree is a tuple, (label, child, ...), whose children are trees or words, as in exercise 17.1.
Each phrase has one bracket: (label, start, end) says that words[start:end] of the
sentence are a phrase of that kind.

    ("TOP", ("S", ("NP", "she"), ("VP", "saw", "it")))

has the brackets ("S", 0, 3), ("NP", 0, 1) and ("VP", 1, 3). Punctuation is a word like any other.

Check it with course.check("17.3") in the chapter.
"""


def brackets(tree: tuple) -> list[tuple[str, int, int]]:
    """One bracket for each phrase that is not labelled TOP, in any order."""
    raise NotImplementedError
