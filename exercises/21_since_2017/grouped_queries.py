"""Exercise 21.7: grouped-query attention (Ainslie et al., 2023; section 3.2.2). About 15 minutes.

There are H heads of queries, but only G of keys and values, and G divides H. The first H // G query
heads read group 0, the next H // G read group 1, and so on.

You work on Tensors, and may use indexing, .reshape and scaled_dot_product_attention(q, k, v,
allowed), which broadcasts over all axes but the last two. Can you do it without copying k and v?

Check it with course.check("21.7") in the chapter.
"""

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import Array
from minitransformer.nn.attention import scaled_dot_product_attention


def grouped_attention(q: Tensor, k: Tensor, v: Tensor, allowed: Array) -> Tensor:
    """q: (B, H, T, d), k: (B, G, S, d), v: (B, G, S, d_v) -> (B, H, T, d_v)

    allowed: (B, 1, T, S) booleans, the same for every head
    """
    raise NotImplementedError
