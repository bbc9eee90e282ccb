"""Exercise 8.6: the whole encoder (section 3.1). About 15 minutes.

    source.ids, source.layout                 the packed tokens, and their Layout (exercise 5.5)
    source.layout.positions                   each token's place in its sentence
    model.embedding(ids, positions, noise)    exercise 7.6, with the model's matrices
    model.encoder                             a list of layers
    encoder_layer(layer, x, scope, noise)     exercise 8.4
    Scope(queries, keys, causal=False)        which keys each query may attend to
    model.encoder_norm                        None in the paper's model. In a pre-norm one it is a
                                              last layer norm, to be called on the result.

Check it with course.check("8.6") in the chapter.
"""

from minitransformer.autograd import Tensor
from minitransformer.nn import Noise, Scope, Tokens, Transformer
from minitransformer.nn.transformer import encoder_layer


def encode(model: Transformer, source: Tokens, noise: Noise) -> Tensor:
    """One vector for each of the M source tokens, computed from its whole sentence. -> (M, D)"""
    raise NotImplementedError
