"""Exercise 15.7: an ablation, made by replacing a piece (section 3.2.1). About 15 minutes.

`table` holds overrides: a dict from the names of pieces to the functions that replace them, such
as course.own_pieces() gives. The model computes equation 1 by calling the piece

    scaled_dot_product_attention(q, k, v, allowed)

on Tensors q: (..., T, d_k), k: (..., S, d_k) and v: (..., S, d_v), as in exercise 6.1. You may
write the equation afresh, or call the library's version, pieces.REFERENCES[name].

Check it with course.check("15.7") in the chapter.
"""

import math

from minitransformer import ops, pieces
from minitransformer.pieces import Table


def without_scale(table: Table) -> Table:
    """New overrides under which attention is softmax(Q K^T) V, and all else is as under `table`.

    `table` may or may not have an attention of its own. Leave it unchanged.
    """
    raise NotImplementedError
