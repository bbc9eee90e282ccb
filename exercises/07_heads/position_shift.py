"""Exercise 7.5: a shift by k positions is linear (section 3.5). About 15 minutes.

The paper says that PE[pos + k] is a linear function of PE[pos]. Find the function, from

    sin(a + b) = sin a cos b + cos a sin b        cos(a + b) = cos a cos b - sin a sin b

Plain NumPy, and a loop if you like.

Check it with course.check("7.5") in the chapter.
"""

import numpy as np


def shift_matrix(offset: int, width: int) -> np.ndarray:
    """The matrix M for which PE[pos] @ M equals PE[pos + offset], at every pos.

    width is even, and offset may be negative. -> (width, width)
    """
    raise NotImplementedError
