"""The decoder alone. Without a source it has no encoder-decoder attention, and what is left of a
decoder layer is an encoder layer under a causal mask.
"""

from minitransformer.autograd import Tensor
from minitransformer.nn import (
    Batch,
    Embedding,
    EncoderLayer,
    LayerNorm,
    ModelConfig,
    Module,
    Noise,
    Scope,
    Tokens,
)
from minitransformer.pieces import piece
from minitransformer.randomness import Key, Purpose, generator


@piece
def causal_stack(model: "LanguageModel", prefix: Tokens, noise: Noise) -> Tensor:
    """A language model's layers: each position attends to itself and earlier ones. -> (N, D)"""
    scope = Scope(prefix.layout, prefix.layout, causal=True)
    x = model.embedding(prefix.ids, prefix.layout.positions, noise)
    for layer in model.layers:
        x = layer(x, scope, noise)
    return model.norm(x) if model.norm else x


class LanguageModel(Module):
    """`embedding`, the list `layers`, and in a pre-norm model a last `norm`."""

    def __init__(self, config: ModelConfig, seed: int = 0) -> None:
        rng = generator(Key(seed, Purpose.WEIGHTS))
        self.config = config
        self.embedding = Embedding(config, rng)  # for the input and the output
        self.layers = [EncoderLayer(config, rng) for _ in range(config.layers)]
        self.norm = LayerNorm(config.d_model) if config.norm == "pre" else None
        if config.mixed_signs:  # as in Transformer: or else a new model predicts its own input
            last_norm = self.norm or self.layers[-1].around_feed_forward.norm
            last_norm.gain.data[::2] = -1

    def __call__(self, batch: Batch, noise: Noise) -> Tensor:
        """One vector for each position, from which to predict the next token. -> (N, D)"""
        return causal_stack(self, batch.prefix, noise)

    def logits(self, batch: Batch) -> Tensor:
        """The score of every token at every position, without dropout. -> (N, V)"""
        return self.embedding.logits(self(batch, Noise()))

    def loss(self, batch: Batch, noise: Noise | None = None, smoothing: float = 0.0) -> Tensor:
        """The cross-entropy of the batch, summed over its tokens."""
        x = self(batch, noise or Noise())
        return self.embedding.loss(x, labels=batch.labels, smoothing=smoothing)
