"""Layer normalization (Ba, Kiros and Hinton, 2016)."""

from minitransformer.autograd import Backward, op
from minitransformer.backend import Array, array_module
from minitransformer.ops.arguments import on_any_rank
from minitransformer.pieces import piece

EPSILON = 1e-5


@on_any_rank
@op
@piece
def layer_norm(
    x: Array, gain: Array, bias: Array, *, eps: float = EPSILON
) -> tuple[Array, Backward]:
    """Standardize each token's features, then scale and shift them (section 3.1).

    x: (N, D), gain: (D,), bias: (D,) -> (N, D)
    """
    centred = x - x.mean(axis=-1, keepdims=True)
    variance = (centred * centred).mean(axis=-1, keepdims=True)
    inv_std = 1 / array_module(x).sqrt(variance + eps)
    x_hat = centred * inv_std

    def backward(dy: Array) -> tuple[Array, Array, Array]:
        dx_hat = dy * gain
        # One feature moves its row's mean and variance too, hence two corrections.
        via_mean = dx_hat.mean(axis=-1, keepdims=True)
        via_variance = x_hat * (dx_hat * x_hat).mean(axis=-1, keepdims=True)
        dx = (dx_hat - via_mean - via_variance) * inv_std
        return dx, (dy * x_hat).sum(axis=0), dy.sum(axis=0)

    return x_hat * gain + bias, backward
