"""Exercise 16.5: what each token contributes (equation 1 and section 3.2.2). About 15 minutes.

With its patterns frozen, an attention sub-layer is linear in its memory. So its output is a sum of
one term for each row of the memory. All arguments are NumPy arrays, and there are no biases.

Check it with course.check("16.5") in the chapter.
"""

import numpy as np


def contributions(patterns: np.ndarray, memory: np.ndarray, ovs: np.ndarray) -> np.ndarray:
    """Entry [t, s] is the vector that key s adds to the output of query t, through all the heads.

    Summed over s, the result is the sub-layer's output. ovs[h] is head h's OV matrix, as in 16.4.

    patterns: (H, T, S), memory: (S, D), ovs: (H, D, D) -> (T, S, D)
    """
    raise NotImplementedError
