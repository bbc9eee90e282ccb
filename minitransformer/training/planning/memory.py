"""How much a model's weights and activations take, from its sizes alone."""

from minitransformer.nn import ModelConfig


def weight_bytes(s: ModelConfig) -> int:
    """The matrices, which are nearly all of it. Known without building a model too large."""
    attention = 2 * s.d_model * s.heads * (s.key_width + s.value_width)
    attentions, layers = s.layers + 2 * s.decoder_depth, s.layers + s.decoder_depth
    return 4 * (s.vocab_size * s.d_model + attentions * attention + layers * 2 * s.d_model * s.d_ff)


def activations_per_token(s: ModelConfig, length: int = 0) -> int:
    """The numbers that backward keeps for one source and one target token.

    Attention weights grow with the sentences' length. Leave it 0 for a kernel that stores none.
    """
    layers, attentions = s.layers + s.decoder_depth, s.layers + 2 * s.decoder_depth
    rows = layers * (12 * max(s.d_model, s.heads * s.key_width) + s.d_ff) + s.vocab_size
    return rows + (attentions + 1) * s.heads * length  # and one gradient of them at a time
