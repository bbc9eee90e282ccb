"""Differentiable functions, each with its backward beside its forward.

N tokens, B sentences, T length, D width, H heads, V vocabulary; dx is the loss's gradient by x.
"""

from minitransformer.ops.combine import absolute as abs
from minitransformer.ops.combine import concatenate, stack, where
from minitransformer.ops.combine import reduce_max as max
from minitransformer.ops.dropout import dropout, keep_mask
from minitransformer.ops.elementwise import exp, gelu, log, relu, sigmoid, silu, sqrt, tanh
from minitransformer.ops.layer_norm import layer_norm
from minitransformer.ops.loss import cross_entropy
from minitransformer.ops.softmax import log_softmax, mask_scores, softmax

__all__ = [
    "abs",
    "concatenate",
    "cross_entropy",
    "dropout",
    "exp",
    "gelu",
    "keep_mask",
    "layer_norm",
    "log",
    "log_softmax",
    "mask_scores",
    "max",
    "relu",
    "sigmoid",
    "silu",
    "softmax",
    "sqrt",
    "stack",
    "tanh",
    "where",
]
