"""Exercise 7.2: every head of every sentence (sections 3.2.2 and 3.2.3). About 25 minutes.

Pad the packed rows into a grid, split the heads, attend, merge, and pack again. You may index
and reshape Tensors, and call everything that is imported below.

    scope.queries, scope.keys   the Layouts (exercise 5.5) of q's rows, and of k's and v's.
                                Each has .rows (B, T), .real (B, T) and .cells (N,), with a T of
                                its own.
    scope.causal                if True, a query may not attend to keys after its own position

scaled_dot_product_attention(q, k, v, allowed) is exercise 6.1, and the two masks are 6.4.
Masks combine with &. Make the positions for causal_mask with array_module(q.data).arange(T).

Check it with course.check("7.2") in the chapter.
"""

from minitransformer.autograd import Tensor
from minitransformer.backend import array_module
from minitransformer.nn.attention import (
    causal_mask,
    merge_heads,
    padding_mask,
    scaled_dot_product_attention,
    split_heads,
)
from minitransformer.nn.layout import Scope


def attention(q: Tensor, k: Tensor, v: Tensor, *, scope: Scope, heads: int) -> Tensor:
    """In each head, the queries of sentence b attend to the real keys of sentence b.

    q: (N, H * d_k), k: (M, H * d_k), v: (M, H * d_v) -> (N, H * d_v)
    """
    raise NotImplementedError
