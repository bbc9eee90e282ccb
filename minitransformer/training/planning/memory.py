"""How much a model's weights and activations take, from its sizes alone."""

from minitransformer.nn import ModelConfig


def sublayers(s: ModelConfig, stacks: int) -> tuple[int, int]:
    """How many attentions and feed-forward networks. A language model has one stack."""
    second = s.decoder_depth if stacks == 2 else 0
    return s.layers + 2 * second, s.layers + second


def weight_bytes(s: ModelConfig, stacks: int = 2) -> int:
    """The matrices, which are nearly all of it. Known without building a model too large."""
    attention = 2 * s.d_model * s.heads * (s.key_width + s.value_width)
    attentions, layers = sublayers(s, stacks)
    return 4 * (s.vocab_size * s.d_model + attentions * attention + layers * 2 * s.d_model * s.d_ff)


def activations_per_token(s: ModelConfig, length: int = 0, stacks: int = 2) -> int:
    """The numbers that backward keeps for one source and one target token.

    Attention weights grow with the sentences' length. Leave it 0 for a kernel that stores none.
    """
    attentions, layers = sublayers(s, stacks)
    rows = layers * (12 * max(s.d_model, s.heads * s.key_width) + s.d_ff) + s.vocab_size
    return rows + (attentions + 1) * s.heads * length  # and one gradient of them at a time
