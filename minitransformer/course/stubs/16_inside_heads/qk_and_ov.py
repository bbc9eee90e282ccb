"""Exercise 16.4: a head's two matrices (section 3.2.2). About 15 minutes.

The weights are NumPy arrays, as a Linear stores them: it computes x @ weight. The heads stand side
by side in them, as in chapter 7, and count from 0. H * d_k and H * d_v need not equal D. Leave the
biases out, and keep float32 as float32.

Check it with course.check("16.4") in the chapter.
"""

import math

import numpy as np


def qk_matrix(w_q: np.ndarray, w_k: np.ndarray, heads: int, head: int) -> np.ndarray:
    """The matrix for which x @ QK @ memory.T is this head's scores, as they enter the softmax.

    w_q, w_k: (D, H * d_k) -> (D, D)
    """
    raise NotImplementedError


def ov_matrix(w_v: np.ndarray, w_o: np.ndarray, heads: int, head: int) -> np.ndarray:
    """The matrix for which pattern @ memory @ OV is this head's term of the sub-layer's output.

    w_v: (D, H * d_v), w_o: (H * d_v, D) -> (D, D)
    """
    raise NotImplementedError
