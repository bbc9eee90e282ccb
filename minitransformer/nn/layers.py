"""The position-wise layers: each treats every token independently."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.nn.config import ModelConfig
from minitransformer.nn.module import Module, parameter
from minitransformer.pieces import piece
from minitransformer.randomness import Key


@dataclass
class Noise:
    """The dropout of one forward pass. Noise(), with no key, is evaluation: no dropout."""

    rate: float = 0.0
    key: Key | None = None

    def next_key(self) -> Key | None:
        """A new random key for each use of dropout."""
        if self.key is not None:
            self.key = self.key._replace(site=self.key.site + 1)
        return self.key


@piece
def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """x: (N, D_in), weight: (D_in, D_out), bias: (D_out,) -> (N, D_out)"""
    return x @ weight + bias


class Linear(Module):
    """x W + b, with W of shape (d_in, d_out). `gain` scales the initial weights."""

    def __init__(self, d_in: int, d_out: int, rng: np.random.Generator, gain: float = 1.0) -> None:
        # Glorot initialization keeps the variance of activations and gradients about constant.
        limit = gain * math.sqrt(6 / (d_in + d_out))
        self.weight = parameter(rng.uniform(-limit, limit, (d_in, d_out)))
        self.bias = parameter(np.zeros(d_out))

    def __call__(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


class FeedForward(Module):
    """The position-wise feed-forward network (equation 2): `inner`, a ReLU, then `outer`."""

    inner: Linear
    outer: Linear

    def __init__(self, config: ModelConfig, rng: np.random.Generator) -> None:
        self.inner = Linear(config.d_model, config.d_ff, rng)
        self.outer = Linear(config.d_ff, config.d_model, rng, config.branch_gain)

    @piece("feed_forward", "inner.weight", "inner.bias", "outer.weight", "outer.bias")
    def __call__(self, x: Tensor) -> Tensor:
        """max(0, x W1 + b1) W2 + b2. x: (N, D) -> (N, D)"""
        return self.outer(ops.relu(self.inner(x)))


class LayerNorm(Module):
    """Layer normalization over the last axis, with a learned `gain` and `bias`."""

    def __init__(self, width: int) -> None:
        self.gain = parameter(np.ones(width))
        self.bias = parameter(np.zeros(width))

    def __call__(self, x: Tensor) -> Tensor:
        return ops.layer_norm(x, self.gain, self.bias)


@piece
def add_dropped(x: Tensor, update: Tensor, *, rate: float, key: Key | None) -> Tensor:
    """x + Dropout(update). x, update: (N, D) -> (N, D)"""
    return x + ops.dropout(update, rate=rate, key=key)


class Residual(Module):
    """The residual connection around a sub-layer, with its dropout and its `norm` (3.1)."""

    norm: LayerNorm

    def __init__(self, config: ModelConfig) -> None:
        self.norm = LayerNorm(config.d_model)
        self.pre_norm = config.norm == "pre"

    def __call__(self, x: Tensor, sublayer: Callable[[Tensor], Tensor], noise: Noise) -> Tensor:
        rate, key = noise.rate, noise.next_key()
        if self.pre_norm:  # not the paper's, but what most later models do
            return add_dropped(x, sublayer(self.norm(x)), rate=rate, key=key)
        return self.add_and_norm(x, sublayer(x), rate=rate, key=key)

    @piece("add_and_norm", "norm.gain", "norm.bias")
    def add_and_norm(self, x: Tensor, update: Tensor, *, rate: float, key: Key | None) -> Tensor:
        """LayerNorm(x + Dropout(update)): "Add & Norm" in Figure 1. (N, D) -> (N, D)"""
        return self.norm(add_dropped(x, update, rate=rate, key=key))
