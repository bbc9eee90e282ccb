"""Exercise 20.9: a power law and its error. About 20 minutes.

Fit loss = a * size ** -alpha, by least squares on the logarithms of both. For a straight line
through n points (x, y):

    slope = sum((x - mean x) * (y - mean y)) / sum((x - mean x) ** 2)

and the line goes through (mean x, mean y). The chapter gives the slope's standard error.

Check it with course.check("20.9") in the chapter.
"""

import numpy as np


def fit_power_law(sizes: np.ndarray, losses: np.ndarray) -> tuple[float, float, float]:
    """(a, alpha, the standard error of alpha)

    sizes, losses: (n,), positive, with n >= 3. A size may come more than once.
    """
    raise NotImplementedError
