"""A convolution along each sentence, with a gated linear unit (Dauphin et al., 2017)."""

import math

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array, array_module
from minitransformer.nn import Layout, Linear, Module
from minitransformer.nn.module import parameter


@op
def windows(x: Array, *, layout: Layout, offsets: range) -> tuple[Array, Backward]:
    """Each token's neighbours side by side, with zeros beyond the ends of its sentence.

    x: (N, D) -> (N, k * D), for k offsets
    """
    xp, (tokens, width) = array_module(x), x.shape
    shifts = xp.asarray(list(offsets))
    places = layout.positions[:, None] + shifts
    lengths = layout.lengths[layout.cells // layout.real.shape[1]]
    inside = (places >= 0) & (places < lengths[:, None])
    rows = xp.where(inside, xp.arange(tokens)[:, None] + shifts, tokens)  # row N is the zeros

    def backward(dy: Array) -> tuple[Array]:
        dx = xp.zeros((tokens + 1, width), dy.dtype)
        for column, share in enumerate(xp.split(dy, len(offsets), 1)):
            dx[rows[:, column]] += share  # at one offset, no token is read twice
        return (dx[:tokens],)

    padded = xp.concatenate([x, xp.zeros((1, width), x.dtype)])
    return padded[rows].reshape(tokens, -1), backward


@op
def glu(x: Array) -> tuple[Array, Backward]:
    """The gated linear unit: half of the features, times the sigmoid of the other half.

    x: (N, 2D) -> (N, D)
    """
    xp = array_module(x)
    values, gates = xp.split(x, 2, 1)
    opening = ops.sigmoid(Tensor(gates)).data
    y = values * opening
    return y, lambda dy: (xp.concatenate([dy * opening, dy * y * (1 - opening)], 1),)


def scaled_linear(d_in: int, d_out: int, rng: np.random.Generator, variance: float = 1.0) -> Linear:
    """A layer that at first multiplies the variance of its input by this much."""
    layer = Linear(d_in, d_out, rng)
    layer.weight = parameter(rng.normal(0, math.sqrt(variance / d_in), (d_in, d_out)))
    return layer


class GatedConvolution(Module):
    """Reads `kernel` tokens, `dilation` apart: around each token, or if causal, ending with it."""

    def __init__(
        self,
        width: int,
        kernel: int,
        rng: np.random.Generator,
        *,
        causal: bool = False,
        dilation: int = 1,
        gain: float = 1.0,
    ) -> None:
        first = -dilation * (kernel - 1 if causal else kernel // 2)
        self.offsets = range(first, first + kernel * dilation, dilation)
        # A gate is about half open at first, which leaves a quarter of the variance.
        self.filters = scaled_linear(kernel * width, 2 * width, rng, variance=4 * gain**2)

    def __call__(self, x: Tensor, layout: Layout) -> Tensor:
        """(N, D) -> (N, D)"""
        return self.read(windows(x, layout=layout, offsets=self.offsets))

    def read(self, window: Tensor) -> Tensor:
        """(N, k * D) -> (N, D)"""
        return glu(self.filters(window))
