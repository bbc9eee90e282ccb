"""Exercise 20.6: top-p. About 15 minutes.

Go through the tokens from the likeliest down, and stop as soon as their total is p or more. Of
[0.2, 0.5, 0.3], p = 0.6 keeps 0.5 and 0.3, and gives [0, 0.625, 0.375]. Leave the input as it is.

Check it with course.check("20.6") in the chapter.
"""

import numpy as np


def keep_top_p(probabilities: np.ndarray, p: float) -> np.ndarray:
    """The fewest likeliest tokens that add up to p or more, scaled to sum to 1. The rest get 0.

    0 < p <= 1. In a tie, keep any. probabilities: (V,) -> (V,)
    """
    raise NotImplementedError
