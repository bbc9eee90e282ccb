"""Additive attention (Bahdanau et al., 2015): a small network scores each source token.

The Transformer's section 3.2.1 says why it takes a dot product instead: that is one matrix
product, where this needs a tanh of every feature of every pair of a query and a key.
"""

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array, array_module
from minitransformer.experiments.baselines.predecessor import Memory
from minitransformer.nn import Linear, Module
from minitransformer.nn.module import parameter


@op
def additive_scores(query: Array, keys: Array, v: Array) -> tuple[Array, Backward]:
    """v . tanh(query + key). query: (B, A), keys: (B, S, A), v: (A,) -> (B, S)"""
    xp = array_module(keys)
    hidden = xp.tanh(query[:, None] + keys)

    def backward(dy: Array) -> tuple[Array, Array, Array]:
        dsum = xp.einsum("bs,a->bsa", dy, v)
        dsum *= 1 - hidden * hidden
        return dsum.sum(axis=1), dsum, dy.ravel() @ hidden.reshape(-1, len(v))

    return hidden @ v, backward


@op
def weighted_sum(weights: Array, values: Array) -> tuple[Array, Backward]:
    """weights: (B, S), values: (B, S, D) -> (B, D)"""

    def backward(dy: Array) -> tuple[Array, Array]:
        # An outer product, at which einsum is several times faster than @.
        dvalues = array_module(dy).einsum("bs,bd->bsd", weights, dy)
        return (values @ dy[:, :, None])[:, :, 0], dvalues

    return (weights[:, None] @ values)[:, 0], backward


class AdditiveAttention(Module):
    """The keys depend on no query, so the encoder applies `key` once and keeps them in a Memory."""

    def __init__(self, width: int, d_values: int, rng: np.random.Generator) -> None:
        self.query = Linear(width, width, rng)
        self.key = Linear(d_values, width, rng)
        self.v = parameter(rng.normal(0, width**-0.5, width))

    def __call__(self, state: Tensor, memory: Memory) -> Tensor:
        """The context vector for each sentence's decoder state. (B, H) -> (B, D_v)"""
        scores = additive_scores(self.query(state), memory.keys, self.v)
        weights = ops.softmax(ops.mask_scores(scores, allowed=memory.real))
        return weighted_sum(weights, memory.values)
