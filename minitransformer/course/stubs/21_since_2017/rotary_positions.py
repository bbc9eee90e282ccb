"""Exercise 21.3: rotary positions (Su et al., 2021), in place of section 3.5. About 25 minutes.

A head's d features form d / 2 pairs: feature i with feature i + d / 2. At position p, pair i turns
counter-clockwise by the angle p * base ** (-2 * i / d), so that (1, 0) goes to (cos, sin).

This is an op: it works on plain arrays and returns (output, backward). float32 must stay float32.
array_module(x) is NumPy, or CuPy on a GPU.

Check it with course.check("21.3") in the chapter.
"""

import numpy as np

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module


def rotary(x: Array, *, positions: Array, base: float = 10_000.0) -> tuple[Array, Backward]:
    """Rotate queries or keys. The rows are packed, so positions start again in each sentence.

    x: (N, H, d) with d even, positions: (N,) integers -> (N, H, d), and backward(dy) -> (dx,)
    """
    raise NotImplementedError
