"""Exercise 17.1: a tree as a sequence (section 6.3). About 10 minutes.

A tree is a tuple: its label, and then its children. A child is another tree, or a word, which is
a string.

    ("S", ("NP", "she"), ("VP", "sleeps"), ".")

becomes these nine tokens:

    (S  (NP  XX  )NP  (VP  XX  )VP  XX  )S

Check it with course.check("17.1") in the chapter.
"""


def linearise(tree: tuple) -> list[str]:
    """One flat list: "(LABEL" where a phrase opens, ")LABEL" where it closes, "XX" for a word."""
    raise NotImplementedError
