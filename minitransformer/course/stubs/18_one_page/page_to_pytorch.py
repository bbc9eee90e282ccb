"""Exercise 18.10: your weights, as PyTorch names them. About 20 minutes.

This needs only NumPy, and the code can stay in this file. The chapter loads your result into a
model made of PyTorch's own layers, which has:

    embedding.weight                           (V, D)

and for each LAYER in encoder.0, ..., decoder.0, ...

    LAYER.self_attn.in_proj_weight             (3 * D, D): query, key and value, stacked
    LAYER.self_attn.in_proj_bias               (3 * D,)
    LAYER.self_attn.out_proj.{weight,bias}
    LAYER.{linear1,linear2}.{weight,bias}      the feed-forward network
    LAYER.{norm1,norm2}.{weight,bias}          in the order of the sub-layers; weight is the gain

A decoder layer also has norm3, and calls its cross-attention multihead_attn. PyTorch's linear
layer computes x @ weight.T + bias.

Check it with course.check("18.10") in the chapter.
"""

import numpy as np


def pytorch_state(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The weights of exercise 18.3, under PyTorch's names and in its layout."""
    raise NotImplementedError
