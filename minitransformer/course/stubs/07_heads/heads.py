"""Exercise 7.1: splitting and merging heads (section 3.2.2, Figure 2). About 15 minutes.

You work on Tensors. You may use x.shape, x.reshape(a, b, ...), and x.transpose(i, j, ...), which
takes the new order of all the axes, as in NumPy.

Check it with course.check("7.1") in the chapter.
"""

from minitransformer.autograd import Tensor


def split_heads(x: Tensor, heads: int) -> Tensor:
    """Head 0 gets each token's first d features, head 1 the next d, and so on.

    (B, T, H * d) -> (B, H, T, d)
    """
    raise NotImplementedError


def merge_heads(x: Tensor) -> Tensor:
    """The reverse: each token's heads side by side. (B, H, T, d) -> (B, T, H * d)"""
    raise NotImplementedError
