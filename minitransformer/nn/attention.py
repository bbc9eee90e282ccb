"""Attention (section 3.2)."""

import math

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.backend import Array, array_module
from minitransformer.nn.cache import with_cache
from minitransformer.nn.config import ModelConfig
from minitransformer.nn.layers import Linear
from minitransformer.nn.layout import Scope
from minitransformer.nn.module import Module
from minitransformer.pieces import piece


def attention_weights(q: Tensor, k: Tensor, allowed: Array) -> Tensor:
    """The weight of each key for each query: softmax(Q K^T / sqrt(d_k)), with a mask.

    q: (..., T, d_k), k: (..., S, d_k), allowed: booleans that broadcast to (..., T, S)
    """
    # A sum of d_k products has variance d_k, and large scores would saturate the softmax.
    scores = q @ k.T / math.sqrt(q.shape[-1])
    return ops.softmax(ops.mask_scores(scores, allowed=allowed))


@piece
def scaled_dot_product_attention(q: Tensor, k: Tensor, v: Tensor, allowed: Array) -> Tensor:
    """Equation 1. `allowed` holds booleans that broadcast to (..., T, S).

    q: (..., T, d_k), k: (..., S, d_k), v: (..., S, d_v) -> (..., T, d_v)
    """
    return attention_weights(q, k, allowed) @ v


@piece
def padding_mask(real: Array) -> Array:
    """No query, in any head, may attend to padding. real: (B, S) -> (B, 1, 1, S)"""
    return real[:, None, None, :]


@piece
def causal_mask(places: Array) -> Array:
    """A query attends to its own position and earlier ones. places: 0 .. T-1 -> (T, T)"""
    return places[None, :] <= places[:, None]


@piece
def split_heads(x: Tensor, heads: int) -> Tensor:
    """(B, T, H * d) -> (B, H, T, d)"""
    sentences, length, width = x.shape
    return x.reshape(sentences, length, heads, width // heads).transpose(0, 2, 1, 3)


@piece
def merge_heads(x: Tensor) -> Tensor:
    """(B, H, T, d) -> (B, T, H * d): "Concat" in Figure 2."""
    sentences, heads, length, width = x.shape
    return x.transpose(0, 2, 1, 3).reshape(sentences, length, heads * width)


@with_cache
@piece
def attention(q: Tensor, k: Tensor, v: Tensor, *, scope: Scope, heads: int) -> Tensor:
    """Equation 1 for every head of every sentence: pad the packed rows, attend, pack again.

    q: (N, H * d_k), k: (M, H * d_k), v: (M, H * d_v) -> (N, H * d_v)
    """
    allowed = padding_mask(scope.keys.real)
    if scope.causal:
        allowed = allowed & causal_mask(array_module(allowed).arange(allowed.shape[-1]))
    q = split_heads(q[scope.queries.rows], heads)
    k = split_heads(k[scope.keys.rows], heads)
    v = split_heads(v[scope.keys.rows], heads)
    grid = merge_heads(scaled_dot_product_attention(q, k, v, allowed))
    return grid.reshape(-1, grid.shape[-1])[scope.queries.cells]


@piece
def multi_head_attention(
    layer: "MultiHeadAttention", x: Tensor, memory: Tensor, scope: Scope
) -> Tensor:
    """Queries come from x; keys and values from memory. In self-attention the two are the same.

    x: (N, D), memory: (M, D) -> (N, D)
    """
    q, k, v = layer.query(x), layer.key(memory), layer.value(memory)
    return layer.output(attention(q, k, v, scope=scope, heads=layer.heads))


class MultiHeadAttention(Module):
    """Four Linear layers around `attention`: `query`, `key`, `value` and `output` (3.2.2).

    The paper's W_i^Q of all heads are side by side in one matrix, and so are W_i^K and W_i^V.
    """

    def __init__(self, config: ModelConfig, rng: np.random.Generator) -> None:
        self.heads = config.heads
        keys, values = config.heads * config.key_width, config.heads * config.value_width
        self.query = Linear(config.d_model, keys, rng)
        self.key = Linear(config.d_model, keys, rng)
        self.value = Linear(config.d_model, values, rng)
        self.output = Linear(values, config.d_model, rng, config.branch_gain)

    def __call__(self, x: Tensor, memory: Tensor, scope: Scope) -> Tensor:
        return multi_head_attention(self, x, memory, scope)
