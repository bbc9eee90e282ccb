"""The encoder, the decoder and the whole model (Figure 1)."""

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.nn.attention import MultiHeadAttention
from minitransformer.nn.config import ModelConfig
from minitransformer.nn.embedding import Embedding
from minitransformer.nn.layers import FeedForward, LayerNorm, Noise, Residual
from minitransformer.nn.layout import Batch, Layout, Scope, Tokens
from minitransformer.nn.module import Module
from minitransformer.pieces import piece
from minitransformer.randomness import Key, Purpose, generator


class EncoderLayer(Module):
    """Self-attention, then a feed-forward network, each inside a residual connection."""

    def __init__(self, config: ModelConfig, rng: np.random.Generator) -> None:
        self.self_attention = MultiHeadAttention(config, rng)
        self.around_self = Residual(config)
        self.feed_forward = FeedForward(config, rng)
        self.around_feed_forward = Residual(config)

    @piece("encoder_layer")
    def __call__(self, x: Tensor, source: Scope, noise: Noise) -> Tensor:
        """x: (M, D) -> (M, D)"""
        x = self.around_self(x, lambda x: self.self_attention(x, x, source), noise)
        return self.around_feed_forward(x, self.feed_forward, noise)


class DecoderLayer(Module):
    """Masked self-attention, encoder-decoder attention, then a feed-forward network."""

    def __init__(self, config: ModelConfig, rng: np.random.Generator) -> None:
        self.self_attention = MultiHeadAttention(config, rng)
        self.around_self = Residual(config)
        self.cross_attention = MultiHeadAttention(config, rng)
        self.around_cross = Residual(config)
        self.feed_forward = FeedForward(config, rng)
        self.around_feed_forward = Residual(config)

    @piece("decoder_layer")
    def __call__(
        self, x: Tensor, memory: Tensor, prefix: Scope, source: Scope, noise: Noise
    ) -> Tensor:
        """x: (N, D), memory: (M, D), the encoder's output -> (N, D)"""
        x = self.around_self(x, lambda x: self.self_attention(x, x, prefix), noise)
        x = self.around_cross(x, lambda x: self.cross_attention(x, memory, source), noise)
        return self.around_feed_forward(x, self.feed_forward, noise)


@piece
def encode(model: "Transformer", source: Tokens, noise: Noise) -> Tensor:
    """The encoder: one vector for each source token, in its sentence's context. -> (M, D)"""
    x = model.embedding(source.ids, source.layout.positions, noise)
    for layer in model.encoder:
        x = layer(x, Scope(source.layout, source.layout), noise)
    return model.encoder_norm(x) if model.encoder_norm else x


@piece
def decode(
    model: "Transformer", prefix: Tokens, memory: Tensor, source: Layout, noise: Noise
) -> Tensor:
    """One vector for each target position, from which to predict the next token. -> (N, D)"""
    on_prefix = Scope(prefix.layout, prefix.layout, causal=True)
    on_source = Scope(prefix.layout, source)
    x = model.embedding(prefix.ids, prefix.layout.positions, noise)
    for layer in model.decoder:
        x = layer(x, memory, on_prefix, on_source, noise)
    return model.decoder_norm(x) if model.decoder_norm else x


class Transformer(Module):
    """The encoder-decoder of Figure 1: `embedding`, and the lists `encoder` and `decoder`."""

    def __init__(self, config: ModelConfig, seed: int = 0) -> None:
        rng = generator(Key(seed, Purpose.WEIGHTS))
        self.config = config
        self.embedding = Embedding(config, rng)  # for the source, the target and the output
        self.encoder = [EncoderLayer(config, rng) for _ in range(config.layers)]
        self.decoder = [DecoderLayer(config, rng) for _ in range(config.decoder_depth)]
        # A pre-norm stack ends on a residual sum, which needs one more normalization.
        self.encoder_norm = LayerNorm(config.d_model) if config.norm == "pre" else None
        self.decoder_norm = LayerNorm(config.d_model) if config.norm == "pre" else None
        if config.mixed_signs:
            # Residuals carry a token's embedding up to the tied output, where it matches itself
            # best: a new model predicts its own input. Flipping half the features cancels that.
            last_norm = self.decoder_norm or self.decoder[-1].around_feed_forward.norm
            last_norm.gain.data[::2] = -1

    def __call__(self, batch: Batch, noise: Noise) -> Tensor:
        """The decoder's output at every target position. -> (N, D)"""
        memory = self.encode(batch.source, noise)
        return self.decode(batch.prefix, memory, batch.source.layout, noise)

    def encode(self, source: Tokens, noise: Noise) -> Tensor:
        """The encoder's output, the memory. -> (M, D)"""
        return encode(self, source, noise)

    def decode(self, prefix: Tokens, memory: Tensor, source: Layout, noise: Noise) -> Tensor:
        """The decoder's output, in training and at each step of a search. -> (N, D)"""
        return decode(self, prefix, memory, source, noise)

    def logits(self, batch: Batch) -> Tensor:
        """The score of every token at every target position, without dropout. -> (N, V)"""
        return self.embedding.logits(self(batch, Noise()))

    def loss(self, batch: Batch, noise: Noise | None = None, smoothing: float = 0.0) -> Tensor:
        """The cross-entropy of the batch, summed over its target tokens."""
        x = self(batch, noise or Noise())
        return self.embedding.loss(x, labels=batch.labels, smoothing=smoothing)


def encoder_layer(layer: EncoderLayer, x: Tensor, source: Scope, noise: Noise) -> Tensor:
    """The same as calling the layer. The exercises use this spelling."""
    return layer(x, source, noise)


def decoder_layer(
    layer: DecoderLayer, x: Tensor, memory: Tensor, prefix: Scope, source: Scope, noise: Noise
) -> Tensor:
    """The same as calling the layer. The exercises use this spelling."""
    return layer(x, memory, prefix, source, noise)
