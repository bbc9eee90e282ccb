"""Exercise 21.2: RMSNorm (Zhang and Sennrich, 2019), in place of section 3.1. About 20 minutes.

    y = gain * x / sqrt(mean(x ** 2) + eps),  with the mean over each token's features

This is an op: it works on plain arrays and returns (output, backward), as layer norm did in
exercise 8.2. Use ** 0.5 for the root, and it runs on a GPU too.

Check it with course.check("21.2") in the chapter.
"""

import numpy as np

from minitransformer.autograd import Backward
from minitransformer.backend import Array


def rms_norm(x: Array, gain: Array, *, eps: float = 1e-6) -> tuple[Array, Backward]:
    """x: (N, D), gain: (D,) -> (N, D), and backward(dy) -> (dx, dgain)"""
    raise NotImplementedError
