"""Same results as ops.layer_norm and nn.layers.add_and_norm, in one pass each way."""

from collections.abc import Callable

from minitransformer.autograd import Backward, Tensor
from minitransformer.autograd.tensor import apply, is_recording
from minitransformer.backend import Array
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.dropout import Dropout
from minitransformer.kernels.cuda.gradients import gradient_buffer, unshared
from minitransformer.kernels.cuda.launcher import FLOAT32, blocks, dense, kernel
from minitransformer.kernels.cuda.linear import add_partial_sums
from minitransformer.kernels.cuda.precision import by_reference, cast, converted, precision, unfit
from minitransformer.ops.layer_norm import EPSILON
from minitransformer.randomness import Key

WARPS = 4  # of a block, each with a row
WIDEST = 2048  # a row must fit in a warp's registers
MOST_BLOCKS = 1024


def normalize(
    x: Array, update: Array | None, gain: Array, bias: Array, eps: float, dropout: Dropout
) -> tuple[Array, Callable[[Array, Array, Array], tuple[Array, Array | None]]]:
    """y, and a function that adds to dgain and dbias and returns dx and dupdate."""
    (rows, width), dtype, empty, updated = x.shape, x.dtype, card().empty, update is not None
    y, inv_std = empty(x.shape, dtype), empty(rows, FLOAT32)
    x_hat = empty(x.shape, dtype) if is_recording() else None
    kernel("norm", "normalize", dtype, WIDTH=width)(
        blocks(rows, WARPS),
        32 * WARPS,
        y,
        x_hat,
        inv_std,
        x,
        update,
        gain,
        bias,
        rows,
        eps,
        *dropout,
    )

    def backward(dy: Array, dgain: Array, dbias: Array) -> tuple[Array, Array | None]:
        dx, dupdate = empty(dy.shape, dtype), empty(dy.shape, dtype) if updated else None
        partial = empty((min(blocks(rows, 2 * WARPS), MOST_BLOCKS), 2 * width), FLOAT32)
        arrays = dx, dupdate, partial, dense(dy), x_hat, inv_std, gain
        kernel("norm", "normalize_backward", dtype, WIDTH=width)(
            len(partial), 32 * WARPS, *arrays, rows, *dropout
        )
        add_partial_sums(partial, dgain, dbias)
        return dx, dupdate

    return y, backward


def too_wide(x: Array) -> str:
    return f"d_model is above {WIDEST}" if x.shape[-1] > WIDEST else ""


def layer_norm_by_reference(
    reason: str, x: Array, gain: Array, bias: Array, *, eps: float = EPSILON
) -> tuple[Array, Backward]:
    """In float32, even where a pre-norm model's kernels hand over 16 bits."""
    dtype = x.dtype
    if dtype.itemsize != 2:
        return by_reference("layer_norm", reason, x, gain, bias, eps=eps)
    y, wide_backward = layer_norm_by_reference(reason, converted(x, FLOAT32), gain, bias, eps=eps)

    def backward(dy: Array) -> tuple[Array, ...]:
        dx, *others = wide_backward(converted(dy, FLOAT32))
        return converted(dx, dtype), *others

    return converted(y, dtype), backward


def layer_norm(
    x: Array, gain: Array, bias: Array, *, eps: float = EPSILON
) -> tuple[Array, Backward]:
    if reason := unfit([Tensor(x)], [Tensor(gain), Tensor(bias)]) or too_wide(x):
        return layer_norm_by_reference(reason, x, gain, bias, eps=eps)
    y, norm_backward = normalize(dense(x), None, gain, bias, eps, Dropout())

    def backward(dy: Array) -> tuple[Array, ...]:
        dgain, dbias = card().xp.zeros((2, len(gain)), FLOAT32)
        return norm_backward(dy, dgain, dbias)[0], dgain, dbias

    return y, backward


def add_and_norm(
    x: Tensor, update: Tensor, gain: Tensor, bias: Tensor, *, rate: float, key: Key | None
) -> Tensor:
    if reason := unfit([x, update], [gain, bias]) or too_wide(x.data):
        return by_reference("add_and_norm", reason, x, update, gain, bias, rate=rate, key=key)
    if x.shape != update.shape:
        raise ValueError(f"x has shape {x.shape}, but its update has {update.shape}")
    x, update = cast(x, precision().between), cast(update, precision().between)
    node = x.node

    def add_and_norm(*arrays: Array) -> tuple[Array, Backward]:
        rows, change, scale, shift = arrays
        y, norm_backward = normalize(rows, change, scale, shift, EPSILON, Dropout.of(rate, key))

        def backward(dy: Array) -> tuple[Array | None, ...]:
            dx, dupdate = norm_backward(dy, gradient_buffer(gain), gradient_buffer(bias))
            return unshared(node, dx), dupdate, None, None

        return y, backward

    return apply(add_and_norm, x, update, gain, bias)
