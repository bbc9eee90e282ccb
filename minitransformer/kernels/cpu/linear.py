"""Same results as nn.layers.linear and feed_forward, each as one node of the graph.

Biases and the ReLU are applied in place, in the buffer that the product has just filled.
"""

import numpy as np

from minitransformer.autograd import Backward, op
from minitransformer.kernels.cpu.sums import column_sums, constant


@op
def linear(x: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, Backward]:
    rows = x.reshape(-1, x.shape[-1])
    y = rows @ weight
    y += bias

    def backward(dy: np.ndarray) -> tuple[np.ndarray, ...]:
        dy = dy.reshape(len(rows), -1)
        return (dy @ weight.T).reshape(x.shape), rows.T @ dy, column_sums(dy)

    return y.reshape(*x.shape[:-1], weight.shape[1]), backward


@op
def feed_forward(
    x: np.ndarray, w1: np.ndarray, b1: np.ndarray, w2: np.ndarray, b2: np.ndarray
) -> tuple[np.ndarray, Backward]:
    hidden = x @ w1
    hidden += b1
    # Against a row of zeros, because NumPy does not vectorize maximum() with a scalar.
    np.maximum(hidden, constant(0, len(b1), hidden.dtype), out=hidden)
    y = hidden @ w2
    y += b2

    def backward(dy: np.ndarray) -> tuple[np.ndarray, ...]:
        dw2 = hidden.T @ dy
        active = hidden > 0
        dhidden = np.matmul(dy, w2.T, out=hidden)  # the activations are no longer needed
        dhidden *= active
        return dhidden @ w1.T, x.T @ dhidden, column_sums(dhidden), dw2, column_sums(dy)

    return y, backward
