"""Element-wise functions: each backward is dy times the derivative."""

import math

from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array, array_module
from minitransformer.pieces import piece


@op
@piece
def relu(x: Array) -> tuple[Array, Backward]:
    """max(0, x), the feed-forward network's nonlinearity (equation 2)."""
    y = array_module(x).maximum(x, 0)
    return y, lambda dy: (dy * (y > 0),)


@op
@piece
def exp(x: Array) -> tuple[Array, Backward]:
    """e to the power x."""
    y = array_module(x).exp(x)
    return y, lambda dy: (dy * y,)


@op
@piece
def log(x: Array) -> tuple[Array, Backward]:
    """The natural logarithm."""
    return array_module(x).log(x), lambda dy: (dy / x,)


@op
@piece
def tanh(x: Array) -> tuple[Array, Backward]:
    """The hyperbolic tangent."""
    y = array_module(x).tanh(x)
    return y, lambda dy: (dy * (1 - y * y),)


@op
@piece
def sigmoid(x: Array) -> tuple[Array, Backward]:
    """The logistic function."""
    xp = array_module(x)
    y = (1 + xp.tanh(x / 2)) / 2  # 1 / (1 + exp(-x)), but it cannot overflow
    # Far to the left, 1 + tanh rounds to 0. This form keeps the digits, so log(y) stays right.
    small = xp.exp(xp.minimum(x, 0))
    y = xp.where(x < -5, small / (1 + small), y)
    return y, lambda dy: (dy * y * (1 - y),)


@op
def sqrt(x: Array) -> tuple[Array, Backward]:
    """The square root."""
    y = array_module(x).sqrt(x)
    return y, lambda dy: (dy / (2 * y),)


def silu(x: Tensor) -> Tensor:
    """x * sigmoid(x), also called swish."""
    return x * sigmoid(x)


@op
def gelu(x: Array) -> tuple[Array, Backward]:
    """The Gaussian error linear unit, in GPT-2's tanh form: PyTorch's approximate="tanh"."""
    scale, cubic = math.sqrt(2 / math.pi), 0.044715
    z = x.clip(-10, 10)  # beyond this t is exactly -1 or 1, and x * x could overflow
    t = array_module(x).tanh(scale * z * (1 + cubic * z * z))

    def backward(dy: Array) -> tuple[Array]:
        return (dy * (1 + t + z * (1 - t * t) * scale * (1 + 3 * cubic * z * z)) / 2,)

    return x * ((1 + t) / 2), backward
