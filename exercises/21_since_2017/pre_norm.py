"""Exercise 21.1: pre-norm (Xiong et al., 2020), in place of section 3.1. About 10 minutes.

Each sub-layer reads a normalized copy of x, and adds its output to x itself. One more norm follows
the last sub-layer. There is no dropout here.

You work on Tensors. Sub-layers and norms are functions from (N, D) to (N, D).

Check it with course.check("21.1") in the chapter.
"""

from collections.abc import Callable

from minitransformer.autograd import Tensor

Layer = Callable[[Tensor], Tensor]


def pre_norm_step(x: Tensor, sublayer: Layer, norm: Layer) -> Tensor:
    """One sub-layer with its norm and its residual connection. x: (N, D) -> (N, D)"""
    raise NotImplementedError


def pre_norm_stack(x: Tensor, sublayers: list[Layer], norms: list[Layer]) -> Tensor:
    """All the sub-layers in order; there may be none. x: (N, D) -> (N, D)

    norms[i] goes with sublayers[i], and norms has one more, for the end.
    """
    raise NotImplementedError
