"""The Transformer.

Read layers.py, layout.py, attention.py, embedding.py, then transformer.py. module.py has the base
class that finds and saves a layer's weights, and cache.py serves decoding.
"""

from minitransformer.nn.attention import MultiHeadAttention
from minitransformer.nn.config import ModelConfig
from minitransformer.nn.embedding import Embedding
from minitransformer.nn.layers import FeedForward, LayerNorm, Linear, Noise, Residual
from minitransformer.nn.layout import Batch, Layout, Scope, Tokens
from minitransformer.nn.module import Module, parameter
from minitransformer.nn.transformer import DecoderLayer, EncoderLayer, Transformer

__all__ = [
    "Batch",
    "DecoderLayer",
    "Embedding",
    "EncoderLayer",
    "FeedForward",
    "LayerNorm",
    "Layout",
    "Linear",
    "ModelConfig",
    "Module",
    "MultiHeadAttention",
    "Noise",
    "Residual",
    "Scope",
    "Tokens",
    "Transformer",
    "parameter",
]
