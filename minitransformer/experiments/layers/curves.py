"""Reading curves of cost against length: how fast one grows, and where two cross."""

import math
from collections.abc import Sequence

import numpy as np

FITTED = 3  # the longest lengths, where the cost of merely calling a layer matters least


def exponent(lengths: Sequence[int], costs: Sequence[float]) -> float:
    """The p for which c * n**p fits best: the slope on a log-log plot."""
    return float(np.polyfit(np.log(lengths[-FITTED:]), np.log(costs[-FITTED:]), 1)[0])


def crossing(lengths: Sequence[int], costs: Sequence[float], rivals: Sequence[float]) -> float:
    """The length from which on `costs` stay above `rivals`, interpolated on a log-log plot.

    It is 0 if they are above from the first length, and infinite if they are not by the last.
    """
    excess = np.log(costs) - np.log(rivals)
    cheaper = np.flatnonzero(excess <= 0)
    if not cheaper.size:
        return 0.0
    last = cheaper[-1]
    if last == len(lengths) - 1:
        return math.inf
    share = excess[last] / (excess[last] - excess[last + 1])
    return float(lengths[last] * (lengths[last + 1] / lengths[last]) ** share)
