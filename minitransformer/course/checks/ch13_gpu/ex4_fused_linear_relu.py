import math

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module
from minitransformer.course.checks.ch13_gpu import download, on_the_gpu, upload
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import (
    expect,
    incoming,
    keeps_float32,
    same,
    same_backward,
    same_forward,
)
from minitransformer.course.pretend import log
from minitransformer.nn.layers import linear


def linear_relu(x: Array, weight: Array, bias: Array) -> tuple[Array, Backward]:
    y = x @ weight  # ours alone, so it may be overwritten
    y += bias
    array_module(y).maximum(y, 0, out=y)

    def backward(dy: Array) -> tuple[Array, Array, Array]:
        dz = dy * (y > 0)  # the output tells where the ReLU was open
        return dz @ weight.T, x.T @ dz, dz.sum(axis=0)

    return y, backward


ours = linear_relu
exercise = Exercise(
    supplies=[linear_relu],
    forbids=[linear, ops.relu],
    hints=[
        "Only the product needs a new array. Nobody else has seen that array yet.",
        "y += b and xp.maximum(y, 0, out=y) make nothing new. The backward does not need the "
        "values before the ReLU: the output is positive in just the same places.",
        "Let dz be dy where y > 0, and 0 elsewhere, in a new array. Then dx = dz W^T, "
        "dW = x^T dz, and db is dz summed over the rows.",
    ],
)


def case(rng, tokens, d_in, d_out):
    return [rng.normal(size=shape) for shape in [(tokens, d_in), (d_in, d_out), (d_out,)]]


@exercise.check
def the_forward(linear_relu, rng):
    same_forward(linear_relu, ours, *case(rng, 4, 2, 3))


@exercise.check
def the_backward(linear_relu, rng):
    for sizes in [(3, 3, 3), (5, 2, 4), (1, 3, 2)]:
        same_backward(linear_relu, ours, *case(rng, *sizes))
    keeps_float32(linear_relu, *case(rng, 4, 2, 3))


@exercise.check
def on_a_gpu_the_forward_makes_one_large_array(linear_relu, rng):
    arrays = [array.astype(np.float32) for array in case(rng, 7, 2, 5)]
    want, our_backward = ours(*arrays)
    with on_the_gpu():
        y, backward = linear_relu(*map(upload, arrays))
        large = sum(math.prod(shape) >= want.size and kind.kind != "b" for shape, kind in log.made)
        gradients = [download(each, "A gradient") for each in backward(upload(incoming(want)))]
        same(download(y, "The output"), want, "After the backward, the output")
    same(gradients, our_backward(incoming(want)), "On the GPU, a gradient")
    expect(
        large == 1,
        f"The values are right, but the forward makes {large} arrays of (N, D_out). After the "
        "product, each + makes another, and so does each function that is not given out=.",
    )


exercise.mistake(
    "upstream-ignored",
    "This is the local derivative alone. The chain rule multiplies it by dy.",
    {"dy * (y > 0)": "(y > 0).astype(dy.dtype)"},
)
exercise.mistake(
    "relu-gate",
    "The gradient passes where the ReLU was shut. After it, y >= 0 is true everywhere.",
    {"dy * (y > 0)": "dy"},
)
exercise.mistake(
    "unbroadcast",
    "The bias was added to every row, so its gradient is the sum over the rows.",
    {"dz.sum(axis=0)": "dz"},
    {"dz.sum(axis=0)": "dz.mean(axis=0)"},
    {"dz.sum(axis=0)": "dz.sum(axis=1)"},
)
exercise.mistake(
    "matmul-grad",
    "A transpose is missing or misplaced. For Z = X W, dX = dZ W^T and dW = X^T dZ.",
    {"weight.T": "weight"},
    {"x.T @ dz": "x @ dz"},
    {"x.T @ dz": "dz.T @ x"},
)
