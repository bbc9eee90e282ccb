"""Exercise 20.2: a text as windows. About 10 minutes.

Skip the first `offset` tokens. Cut the rest into windows of `length` tokens, side by side, and
leave out any remainder that is too short for a window. Here the length is 3 and the offset 1:

    a | b c d | e f g | h i j | k

Do not shift anything: the batch makes the inputs from the labels, as in chapter 9.

Check it with course.check("20.2") in the chapter.
"""

import numpy as np


def cut_windows(tokens: np.ndarray, length: int, offset: int) -> np.ndarray:
    """Every whole window, in order. There is always at least one.

    tokens: (N,) -> (B, length), of the same dtype
    """
    raise NotImplementedError
