"""Exercise 4.1: a linear layer (used throughout section 3). About 5 minutes.

You work on Tensors, so the autograd supplies the backward. `@` and `+` are all you need.

Check it with course.check("4.1") in the chapter.
"""

from minitransformer.autograd import Tensor


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Output j of a row is its inputs weighted by column j of weight, plus bias[j].

    x: (N, D_in), weight: (D_in, D_out), bias: (D_out,) -> (N, D_out)
    """
    raise NotImplementedError
