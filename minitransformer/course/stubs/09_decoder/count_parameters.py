"""Exercise 9.5: count the parameters (Table 3). About 20 minutes.

Use arithmetic alone, and build no model. The sizes are:

    config.vocab_size, config.d_model, config.d_ff, config.heads
    config.layers                          in the encoder, and as many again in the decoder
    config.key_width, config.value_width   d_k and d_v of one head; not always d_model / heads

It is the paper's model: sinusoids, one tied embedding matrix, a norm (gain and bias) after each
sub-layer and nowhere else. Every Linear has a bias, attention's four included. The output has none.

Check it with course.check("9.5") in the chapter.
"""

from minitransformer.nn import ModelConfig


def count_parameters(config: ModelConfig) -> int:
    """How many numbers Transformer(config) learns."""
    raise NotImplementedError
