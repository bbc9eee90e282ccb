"""Exercise 18.3: the weights of a new model (section 3). About 20 minutes.

Weights travel between your page and the checks as a dict of arrays, under the library's names:

    embedding.table                                        (vocab, d_model)

and for each LAYER in encoder.0, encoder.1, ..., decoder.0, decoder.1, ...

    LAYER.self_attention.{query,key,value,output}.weight   (d_model, d_model)
    LAYER.feed_forward.inner.weight                        (d_model, d_ff)
    LAYER.feed_forward.outer.weight                        (d_ff, d_model)
    LAYER.around_{self,feed_forward}.norm.{gain,bias}      (d_model,)

A decoder layer also has cross_attention and around_cross. Beside each .weight is a .bias.

Biases start at 0 and gains at 1. The table's deviation is about d_model ** -0.5, and that of a
(d_in, d_out) matrix about d_in ** -0.5: Glorot's initialization will do.

Write the code in one_page.py. Here, add `import one_page`, and call it in a line or two.

Check it with course.check("18.3") in the chapter.
"""

import numpy as np


def new_weights(
    vocab: int, d_model: int, d_ff: int, layers: int, seed: int
) -> dict[str, np.ndarray]:
    """float32 arrays by name. The same seed gives the same weights."""
    raise NotImplementedError
