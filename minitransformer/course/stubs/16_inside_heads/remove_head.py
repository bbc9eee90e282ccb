"""Exercise 16.6: removing a head (section 3.2.2). About 15 minutes.

The sub-layer ends with concat @ w_o + b_o, where a row of concat holds the heads' outputs side by
side, each d_v wide. Heads count from 0, and H * d_v need not equal D. All arrays are NumPy's.

Return new arrays: the model's own must stay as they are, or each removal would affect the next.
Check it with course.check("16.6") in the chapter.
"""

import numpy as np


def remove_head(
    w_o: np.ndarray, b_o: np.ndarray, heads: int, head: int, constant: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A weight and a bias with which the sub-layer acts as if this head always put out `constant`.

    w_o: (H * d_v, D), b_o: (D,), constant: (d_v,), such as zeros or the head's mean output
    """
    raise NotImplementedError
