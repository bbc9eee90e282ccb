"""Exercise 20.1: the decoder alone. About 10 minutes.

A LanguageModel has three parts, which you call as you did in the encoder:

    model.embedding(ids, positions, noise)   -> (N, D)
    layer(x, scope, noise)                   -> (N, D), for each EncoderLayer in model.layers
    model.norm(x)                            -> (N, D); model.norm is None in a post-norm model

`prefix` has `.ids`, already shifted right, and `.layout`, which has `.positions`. A scope is
Scope(layout of the queries, layout of the keys, causal).

Check it with course.check("20.1") in the chapter.
"""

from minitransformer.autograd import Tensor
from minitransformer.language import LanguageModel
from minitransformer.nn import Noise, Scope, Tokens


def causal_stack(model: LanguageModel, prefix: Tokens, noise: Noise) -> Tensor:
    """One vector for each position, from that token and the earlier ones of its window.

    prefix: N packed tokens -> (N, D)
    """
    raise NotImplementedError
