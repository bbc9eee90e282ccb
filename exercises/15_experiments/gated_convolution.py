"""Exercise 15.2: a gated convolution (the convolutional layer of Table 1). About 20 minutes.

    a[t] = the sum over j = 0 .. k-1 of x[t - j * dilation] @ w[j]
    b[t] = the same with g in place of w
    y[t] = a[t] * sigmoid(b[t])

Before the start of the sentence, x counts as zeros. You work on Tensors, and may use:

    a @ b, a + b, a * b    either side may be a NumPy array, such as a mask
    x[rows]                the rows that an array of integers names; w[j] is one matrix
    ops.sigmoid

Check it with course.check("15.2") in the chapter.
"""

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor


def gated_convolution(x: Tensor, w: Tensor, g: Tensor, dilation: int) -> Tensor:
    """Each output uses its own position and k - 1 earlier ones, `dilation` apart.

    x: (T, D), one sentence, which may be shorter than the reach; w and g: (k, D, E) -> (T, E)
    """
    raise NotImplementedError
