"""Exercise 11.9: averaging checkpoints (section 6.1). About 10 minutes.

Plain NumPy.

Check it with course.check("11.9") in the chapter.
"""

from collections.abc import Iterable, Mapping

import numpy as np


def average_weights(checkpoints: Iterable[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The mean of each weight over the checkpoints, in the dtype that it came in.

    A checkpoint maps names to arrays, which you must not change. There is at least one. They are
    read from disk as you loop over them, so you can loop only once, and they have no len().
    """
    raise NotImplementedError
