"""Exercise 11.4: the length penalty (section 6.1, after Wu et al., 2016). About 5 minutes.

Check it with course.check("11.4") in the chapter.
"""

from minitransformer.backend import Array


def length_penalty(length: Array, alpha: float) -> Array:
    """What to divide a log-probability by: the chapter's lp(L).

    length: a number, or an array of them. It counts the end token already.
    """
    raise NotImplementedError
