"""Same results as nn.layers.linear and feed_forward, each as one node of the graph.

The bias, the ReLU and their gradients are epilogues of the products. Where cuBLASLt has none to
offer, they are one more pass over the product's output, by the kernels of linear.cu. Those sum
columns in two launches and with no atomics, so the sums never vary between runs.
"""

import numpy as np

from minitransformer.autograd import Backward, Tensor
from minitransformer.autograd.tensor import apply
from minitransformer.backend import Array
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.epilogues import Epilogue, mask_shape, product_then
from minitransformer.kernels.cuda.gradients import (
    add_weight_gradient,
    gradient_buffer,
    input_gradient,
)
from minitransformer.kernels.cuda.launcher import FLOAT32, THREADS, blocks, dense, kernel
from minitransformer.kernels.cuda.precision import by_reference, cast, converted, precision, unfit
from minitransformer.kernels.cuda.products import product

ROWS_AT_ONCE, COLUMNS_AT_ONCE = 8, 256  # of one block
MOST_PARTIAL_SUMS = 512


def affine(x: Array, weight: Array, bias: Array) -> Array:
    """x @ weight + bias"""
    y = card().empty((len(x), weight.shape[1]), x.dtype)
    if not product_then(Epilogue.BIAS, x, weight, out=y, bias=converted(bias, x.dtype)):
        add_bias(product(x, weight, out=y), bias, relu=False)
    return y


def affine_relu(x: Array, weight: Array, bias: Array) -> tuple[Array, Array | None]:
    """max(0, x @ weight + bias), and cuBLASLt's mask of where that is positive, if it made one."""
    y = card().empty((len(x), weight.shape[1]), x.dtype)
    mask, narrow_bias = card().empty(mask_shape(y), np.uint8), converted(bias, x.dtype)
    if product_then(Epilogue.RELU_AUX_BIAS, x, weight, out=y, bias=narrow_bias, mask=mask):
        return y, mask
    add_bias(product(x, weight, out=y), bias, relu=True)
    return y, None


def add_bias(y: Array, bias: Array, *, relu: bool) -> None:
    grid = blocks(len(y), 2 * ROWS_AT_ONCE), blocks(y.shape[1], COLUMNS_AT_ONCE)
    kernel("linear", "add_bias", y.dtype)(grid, THREADS, y, bias, *y.shape, relu)


def add_affine_gradients(weight: Tensor, bias: Tensor, x: Array, dy: Array) -> None:
    if weight.node is not None:
        product_and_sums(x, dy, gradient_buffer(weight), gradient_buffer(bias), add=True)
    elif bias.node is not None:
        add_column_sums(dy, gradient_buffer(bias))


def product_and_sums(
    x: Array, dy: Array, out: Array, left: Array | None, right: Array | None = None, *, add: bool
) -> None:
    """x.T @ dy, written or added to out; and add_column_sums, from the same reading of dy."""
    sums = card().empty((1, dy.shape[1]), FLOAT32)
    if product_then(Epilogue.BGRADA, x, dy, "a", out=out, bias=sums, add=add):
        add_partial_sums(sums, left, right)
    else:
        product(x, dy, "a", out=out, add=add)
        add_column_sums(dy, left, right)


def add_column_sums(
    dy: Array, left: Array | None, right: Array | None = None, *, relu_output: Array | None = None
) -> None:
    """Add the sums of dy's first and last columns to two vectors. A ReLU's output changes dy."""
    rows, width = dy.shape
    grid = min(blocks(rows, 4 * ROWS_AT_ONCE), MOST_PARTIAL_SUMS), blocks(width, COLUMNS_AT_ONCE)
    partial = card().empty((grid[0], width), FLOAT32)
    kernel("linear", "sum_columns", dy.dtype)(grid, THREADS, partial, dy, relu_output, rows, width)
    add_partial_sums(partial, left, right)


def add_partial_sums(partial: Array, left: Array | None, right: Array | None) -> None:
    left_width, right_width = (0 if part is None else len(part) for part in (left, right))
    kernel("linear", "add_partial_sums")(
        partial.shape[1] // 8,
        THREADS,
        partial,
        *partial.shape,
        left,
        left_width,
        right,
        right_width,
    )


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if x.shape == (0, len(weight)):  # the memory in a step of decoding
        return Tensor(card().empty((0, weight.shape[1]), FLOAT32))
    if reason := unfit([x], [weight, bias]):
        return by_reference("linear", reason, x, weight, bias)
    x = cast(x, precision().products)
    node = x.node

    def linear(rows: Array, *_: Array) -> tuple[Array, Backward]:
        w = converted(weight.data, rows.dtype)

        def backward(dy: Array) -> tuple[Array | None, ...]:
            dy = dense(dy)
            add_affine_gradients(weight, bias, rows, dy)
            return input_gradient(node, dy, w), None, None

        return affine(rows, w, bias.data), backward

    return cast(apply(linear, x, weight, bias), precision().between)


def feed_forward(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    if reason := unfit([x], [w1, b1, w2, b2]):
        return by_reference("feed_forward", reason, x, w1, b1, w2, b2)
    x = cast(x, precision().products)
    node = x.node

    def feed_forward(rows: Array, *_: Array) -> tuple[Array, Backward]:
        inner, outer = converted(w1.data, rows.dtype), converted(w2.data, rows.dtype)
        hidden, mask = affine_relu(rows, inner, b1.data)

        def backward(dy: Array) -> tuple[Array | None, ...]:
            dy = dense(dy)
            add_affine_gradients(w2, b2, hidden, dy)
            dhidden = card().empty(hidden.shape, hidden.dtype)
            if mask is not None and product_then(
                Epilogue.DRELU, dy, outer, "b", out=dhidden, mask=mask
            ):
                add_affine_gradients(w1, b1, rows, dhidden)
            else:
                product(dy, outer, "b", out=dhidden)
                add_column_sums(dhidden, gradient_buffer(b1), relu_output=hidden)
                add_weight_gradient(w1, rows, dhidden)
            return input_gradient(node, dhidden, inner), None, None, None, None

        return affine(hidden, outer, b2.data), backward

    return cast(apply(feed_forward, x, w1, b1, w2, b2), precision().between)
