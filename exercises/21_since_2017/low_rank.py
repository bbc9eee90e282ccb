"""Exercise 21.9: LoRA, a low-rank change to a frozen weight (Hu et al., 2021). About 15 minutes.

The layer acts as if its weight were W + (alpha / r) * down @ up, where r is the rank.

lora_linear works on Tensors, and the other two on plain arrays.

Check it with course.check("21.9") in the chapter.
"""

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import Array


def lora_start(d_in: int, d_out: int, rank: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The first values of down: (d_in, r) and up: (r, d_out).

    `down` has mean 0 and variance 1 / d_in. Choose `up` so that the layer starts unchanged.
    """
    raise NotImplementedError


def lora_linear(x: Tensor, weight: Tensor, down: Tensor, up: Tensor, alpha: float) -> Tensor:
    """x: (N, d_in), weight: (d_in, d_out) -> (N, d_out). It is cheaper not to form down @ up."""
    raise NotImplementedError


def lora_merge(weight: Array, down: Array, up: Array, alpha: float) -> Array:
    """A new (d_in, d_out) weight that does alone what the three do in lora_linear."""
    raise NotImplementedError
