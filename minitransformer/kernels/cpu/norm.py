"""Same results as ops.layer_norm and nn.layers.add_and_norm, in two (N, D) buffers.

The sum is centred and scaled in place, and in the backward pass that buffer holds the
corrections. Row statistics are matrix-vector products, with the gain folded into the vector.
"""

import numpy as np

from minitransformer.autograd import Backward, op
from minitransformer.autograd.tensor import is_recording
from minitransformer.kernels.cpu.sums import column_sums, row_means
from minitransformer.ops import keep_mask
from minitransformer.ops.layer_norm import EPSILON
from minitransformer.randomness import Key


def normalize_in_place(
    x_hat: np.ndarray, gain: np.ndarray, bias: np.ndarray, eps: float
) -> tuple[np.ndarray, Backward]:
    width = len(gain)
    x_hat -= row_means(x_hat)[:, None]
    inv_std = (1 / np.sqrt(np.vecdot(x_hat, x_hat) / width + eps))[:, None]
    x_hat *= inv_std
    y = np.multiply(x_hat, gain, out=None if is_recording() else x_hat)  # only backward needs x_hat
    y += bias

    def backward(dy: np.ndarray) -> tuple[np.ndarray, ...]:
        dx = dy * x_hat
        dgain, mean_gain = column_sums(dx), gain / width
        corrections = np.multiply(x_hat, (dx @ mean_gain)[:, None], out=x_hat)
        corrections += (dy @ mean_gain)[:, None]
        np.multiply(dy, gain, out=dx)
        dx -= corrections
        dx *= inv_std
        return dx, dgain, column_sums(dy)

    return y, backward


def layer_norm(
    x: np.ndarray, gain: np.ndarray, bias: np.ndarray, *, eps: float = EPSILON
) -> tuple[np.ndarray, Backward]:
    return normalize_in_place(x.copy(), gain, bias, eps)


def dropped(x: np.ndarray, keep: np.ndarray, rate: float) -> np.ndarray:
    # Casting the mask first is faster than letting the product cast it piecemeal.
    y = keep.astype(x.dtype)
    y *= x
    y *= 1 / (1 - rate)
    return y


@op
def add_and_norm(
    x: np.ndarray,
    update: np.ndarray,
    gain: np.ndarray,
    bias: np.ndarray,
    *,
    rate: float,
    key: Key | None,
) -> tuple[np.ndarray, Backward]:
    keep = keep_mask(update, rate, key) if key is not None and rate else None
    if keep is None:
        total = x + update
    else:
        total = dropped(update, keep, rate)
        total += x
    y, norm_backward = normalize_in_place(total, gain, bias, EPSILON)

    def backward(dy: np.ndarray) -> tuple[np.ndarray, ...]:
        dx, dgain, dbias = norm_backward(dy)
        return dx, dx if keep is None else dropped(dx, keep, rate), dgain, dbias

    return y, backward
