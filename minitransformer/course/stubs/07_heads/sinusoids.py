"""Exercise 7.4: sinusoidal positional encodings (section 3.5). About 15 minutes.

    PE[pos, 2i]     = sin(pos / 10000^(2i / width))
    PE[pos, 2i + 1] = cos(pos / 10000^(2i / width))

Plain NumPy: the encodings are computed once, and are not learned.

Check it with course.check("7.4") in the chapter.
"""

import numpy as np


def sinusoids(length: int, width: int) -> np.ndarray:
    """The rows for positions 0 .. length - 1. -> (length, width)

    If width is odd, the last column is a sine with no cosine.
    """
    raise NotImplementedError
