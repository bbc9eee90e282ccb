"""Same result as optim.adam_update, a cache-sized block at a time, with one scratch buffer."""

import math

import numpy as np

BLOCK = 1 << 16


def adam_update(
    weights: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    *,
    step: int,
    rate: float,
    beta1: float,
    beta2: float,
    eps: float,
) -> None:
    # Both bias corrections move out of the arrays and into two scalars.
    root_correction = math.sqrt(1 - beta2**step)
    step_size = rate * root_correction / (1 - beta1**step)
    rows = max(1, BLOCK // math.prod(weights.shape[1:]))
    buffer = np.empty_like(weights[:rows])
    for start in range(0, len(weights), rows):
        w, g, m, v = (array[start : start + rows] for array in (weights, gradient, mean, square))
        scratch = buffer[: len(w)]
        np.subtract(g, m, out=scratch)
        scratch *= 1 - beta1
        m += scratch
        np.square(g, out=scratch)
        scratch -= v
        scratch *= 1 - beta2
        v += scratch
        np.sqrt(v, out=scratch)
        scratch += eps * root_correction
        np.divide(m, scratch, out=scratch)
        scratch *= step_size
        w -= scratch
