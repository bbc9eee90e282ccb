"""Exercise 10.2: how low can the smoothed loss go? (section 5.4). About 10 minutes.

Derive it on paper. `math.log` is all that you need.

Check it with course.check("10.2") in the chapter.
"""

import math


def loss_floor(vocabulary: int, smoothing: float) -> float:
    """The least that -sum(q * log(p)) can be for one token, over all predictions p.

    q is a row of the targets of exercise 10.1. smoothing may be 0.
    """
    raise NotImplementedError
