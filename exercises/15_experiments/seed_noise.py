"""Exercise 15.6: is a difference more than noise? (section 6.2, Table 3). About 15 minutes.

Each list holds the scores of at least two runs that differ only in their seed. Plain Python will
do, and so will NumPy.

Check it with course.check("15.6") in the chapter.
"""

import math

import numpy as np


def mean_and_spread(scores: list[float]) -> tuple[float, float]:
    """The mean, and the sample standard deviation (the "spread") as the chapter defines it."""
    raise NotImplementedError


def standard_errors_apart(changed: list[float], base: list[float]) -> float:
    """Welch's t: the mean of `changed` minus that of `base`, over the gap's standard error.

    The lists may differ in length and in variance. At least one has a variance above 0.
    """
    raise NotImplementedError
