"""Exercise 15.6: is a difference more than noise? (section 6.2, Table 3). About 15 minutes.

Each list holds the scores of at least two runs that differ only in their seed. Plain Python will
do, and so will NumPy.

Check it with `minitransformer course check 15.6`.
"""

import math

import numpy as np


def mean_and_spread(scores: list[float]) -> tuple[float, float]:
    """The mean, and the sample standard deviation as the chapter defines it."""
    raise NotImplementedError


def standard_errors_apart(changed: list[float], base: list[float]) -> float:
    """The mean of `changed` minus the mean of `base`, over that difference's standard error.

    The lists may differ in length and in spread. At least one has some spread.
    """
    raise NotImplementedError
