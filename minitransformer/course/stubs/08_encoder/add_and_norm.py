"""Exercise 8.3: Add & Norm (sections 3.1 and 5.4). About 10 minutes.

You work on Tensors. You may use +, and

    ops.dropout(tensor, rate=rate, key=key)
    ops.layer_norm(tensor, gain, bias)

Check it with course.check("8.3") in the chapter.
"""

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.randomness import Key


def add_and_norm(
    x: Tensor, update: Tensor, gain: Tensor, bias: Tensor, *, rate: float, key: Key | None
) -> Tensor:
    """The paper's (post-norm) connection around a sub-layer, with its dropout.

    x: (N, D), what the sub-layer was given; update: (N, D), what it returned -> (N, D)
    """
    raise NotImplementedError
