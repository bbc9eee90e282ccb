"""Exercise 9.4: the whole model (Figure 1). About 20 minutes.

Join the parts yourself, without model(...), model.logits or model.loss. You may use:

    Tokens.of([ids])                                      a batch of one sentence, with a .layout
    START                                                 the id that the decoder reads first
    encode(model, tokens, Noise())                        the memory; Noise() means no dropout
    decode(model, prefix, memory, source layout, Noise()) where prefix is a Tokens
    output_logits(x, model.embedding.table)
    ops.log_softmax(logits), and .data for a Tensor's array

Check it with course.check("9.4") in the chapter.
"""

import numpy as np

from minitransformer import ops
from minitransformer.nn import Noise, Tokens, Transformer
from minitransformer.nn.embedding import output_logits
from minitransformer.nn.layout import START
from minitransformer.nn.transformer import decode, encode


def log_probability(model: Transformer, source: list[int], target: list[int]) -> float:
    """log p(target | source), in one pass. Both lists of ids end with the end token."""
    raise NotImplementedError
