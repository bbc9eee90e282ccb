"""Exercise 6.2: why sqrt(d_k) (section 3.2.1, footnote 4). About 10 minutes.

Measure how widely raw scores spread, then derive it. Plain NumPy is all you need.

Check it with course.check("6.2") in the chapter.
"""

import numpy as np


def measured_variance(q: np.ndarray, k: np.ndarray) -> float:
    """The variance (as np.var has it) of the N unscaled scores q[n] . k[n].

    q: (N, d_k), k: (N, d_k). Each query is multiplied only with the key in its own row.
    """
    raise NotImplementedError


def predicted_variance(d_k: int, q_variance: float, k_variance: float) -> float:
    """What that variance should be, by a formula.

    All the components are independent, with mean 0. Those of q have variance q_variance, and
    those of k have variance k_variance.
    """
    raise NotImplementedError
