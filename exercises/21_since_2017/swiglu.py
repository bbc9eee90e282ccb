"""Exercise 21.6: SwiGLU (Shazeer, 2020), in place of equation 2. About 10 minutes.

Project x twice, to a width F. Put the gate's projection through SiLU, multiply the two element by
element, and project the product back down. There are no biases.

You work on Tensors, and may use ops.silu(z), which is z * sigmoid(z).

Check it with course.check("21.6") in the chapter.
"""

import math

from minitransformer import ops
from minitransformer.autograd import Tensor


def swiglu(x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
    """x: (N, D), w_gate and w_up: (D, F), w_down: (F, D) -> (N, D)"""
    raise NotImplementedError


def gated_width(d_ff: int, multiple: int) -> int:
    """The smallest F that is a multiple of `multiple`, and gives SwiGLU's three matrices at least
    as many weights as the paper's two have at width d_ff.
    """
    raise NotImplementedError
