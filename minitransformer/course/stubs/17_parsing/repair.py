"""Exercise 17.2: any tokens back to a tree (section 6.3). About 20 minutes.

Trees and tokens are as in exercise 17.1, but a model wrote these tokens, so they may be in any
order. Begin with one open phrase, TOP, and read them from left to right:

    "(LABEL"    opens a phrase inside the innermost open one
    "XX"        puts the next word in the innermost open phrase; ignored if no word is left
    ")LABEL"    closes the innermost open phrase, whatever its label; ignored if that is TOP

At the end, the words left over go in the innermost phrase that is still open, and everything
closes. A phrase with no word anywhere inside it is left out. For example:

    repair(["(S", "(NP", ")NP", "XX"], ["go", "home"]) == ("TOP", ("S", "go", "home"))

Check it with course.check("17.2") in the chapter.
"""


def repair(tokens: list[str], words: list[str]) -> tuple:
    """A tree labelled TOP that has each of the words once, in order. Change neither list."""
    raise NotImplementedError
