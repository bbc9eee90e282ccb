"""Exercise 9.2: the decoder (sections 3.1 and 3.2.3). About 15 minutes.

You may use:

    prefix.ids, prefix.layout, prefix.layout.positions
    model.embedding(ids, positions, noise)  (N, D): scaled, with positions and dropout
    model.decoder                           the list of layers
    model.decoder_norm                      None in the paper's model; else call it on the result
    Scope(queries, keys, causal=False)      which keys each query may attend to, from two Layouts
    decoder_layer(layer, x, memory, scope on the prefix, scope on the source, noise)

Check it with course.check("9.2") in the chapter.
"""

from minitransformer.autograd import Tensor
from minitransformer.nn import Layout, Noise, Scope, Tokens, Transformer
from minitransformer.nn.transformer import decoder_layer


def decode(
    model: Transformer, prefix: Tokens, memory: Tensor, source: Layout, noise: Noise
) -> Tensor:
    """One vector for each target position, from which to predict the next token.

    prefix: N packed tokens, already shifted right; memory: (M, D), laid out as source -> (N, D)
    """
    raise NotImplementedError
