"""Exercise 20.5: top-k. About 10 minutes.

A logit of -inf gets probability 0 from the softmax, and the others then sum to 1 by themselves.
Leave the input as it is.

Check it with course.check("20.5") in the chapter.
"""

import numpy as np


def keep_top_k(logits: np.ndarray, k: int) -> np.ndarray:
    """The k largest logits, in their places, with -inf in place of the rest.

    k is at least 1, and may be more than V. In a tie keep any, but no more than k in all.
    logits: (V,) -> (V,)
    """
    raise NotImplementedError
