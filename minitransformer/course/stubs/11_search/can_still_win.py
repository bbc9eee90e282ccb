"""Exercise 11.5: when to stop (section 6.1, "terminate early when possible"). About 10 minutes.

You may use length_penalty(length, alpha), on a number or an array. alpha is never negative.

Check it with course.check("11.5") in the chapter.
"""

import numpy as np

from minitransformer.search.beam import length_penalty


def can_still_win(
    live: np.ndarray, finished: np.ndarray, limits: np.ndarray, alpha: float
) -> np.ndarray:
    """For each sentence, whether its best live hypothesis could yet beat its best finished one.

    live: (B,), a log-probability, with no penalty; -inf if nothing is live
    finished: (B,), a final score, already divided by its penalty; -inf if nothing has finished
    limits: (B,), the greatest length that each may reach -> (B,) booleans
    """
    raise NotImplementedError
