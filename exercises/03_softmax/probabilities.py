"""Exercise 3.2: the softmax, forward only (section 3.4). About 10 minutes.

Plain NumPy is all you need. Return just the array: the backward comes in 3.3.

Check it with course.check("3.2") in the chapter.
"""

import numpy as np


def probabilities(scores: np.ndarray) -> np.ndarray:
    """The softmax along the last axis. scores: (..., K) -> (..., K)

    "..." stands for any leading axes, or for none. It must work for scores of any size, even if
    one row is near +1000 and the next is near -1000.
    """
    raise NotImplementedError
