"""Exercise 0.2: reading an attention map (section 3.2.3). About 5 minutes.

This code is written already, and it has one bug. Fix it.
Whatever your code prints is shown with the verdict, so try `print` first.

Check it with course.check("0.2") in the chapter.
"""

import numpy as np


def most_read(weights: np.ndarray, source: list[str]) -> list[str]:
    """For each of the T rows, the source token that has the row's largest weight.

    weights: (T, S), source: S tokens -> a list of T tokens
    """
    columns = weights.argmax(axis=0)
    return [source[column] for column in columns]
