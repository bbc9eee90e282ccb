"""Exercise 11.2: one step of decoding, with a cache. About 30 minutes.

One sentence, one hypothesis, the paper's post-norm model, and no dropout (`Noise()`). Compute a
single row, x of shape (1, D), through all the layers, without calling decode. You may use:

    model.embedding(ids, positions, noise)   on two integer arrays
    model.decoder                            the layers, each with the parts of exercise 9.1
    a = layer.self_attention                 a.query(x), a.key(x), a.value(x), a.output(x), a.heads
    attention(q, k, v, scope=, heads=)       on Tensors that are already projected
    Scope(Layout.of([m]), Layout.of([n]))    m queries, each of which may attend to all n keys
    output_logits(x, model.embedding.table)
    Tensor(array), tensor.data               from an array to a Tensor, and back

Only self-attention is cached here. Call layer.cross_attention as usual.

Check it with course.check("11.2") in the chapter.
"""

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.nn import Layout, Noise, Scope, Transformer
from minitransformer.nn.attention import attention
from minitransformer.nn.embedding import output_logits


def cached_step(
    model: Transformer, token: int, memory: Tensor, keys: list[np.ndarray], values: list[np.ndarray]
) -> np.ndarray:
    """Read one more token, and return the logits of the next, an array (V,).

    memory: (S, D), the encoder's output
    keys[i], values[i]: (T, D), layer i's for the T tokens read so far. T is 0 at first.
    Replace the arrays in both lists with ones of T + 1 rows.
    """
    raise NotImplementedError
