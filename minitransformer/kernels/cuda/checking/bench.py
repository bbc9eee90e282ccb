"""The inputs of the cases."""

import math
from typing import Any

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import Array
from minitransformer.kernels.cuda.launcher import FLOAT32
from minitransformer.kernels.cuda.precision import cast
from minitransformer.nn import Module


class Bench:
    """Makes the same inputs on either device."""

    def __init__(self, xp: Any, dtype: np.dtype = FLOAT32, on_card: bool = False) -> None:
        self.xp, self.dtype, self.on_card = xp, dtype, on_card
        self.rng = np.random.default_rng(0)

    def array(self, *shape: int, spread: float = 1.0) -> Array:
        values = self.rng.normal(0, spread, math.prod(shape)).astype(FLOAT32)
        return self.xp.asarray(values).reshape(shape)

    def tensor(self, *shape: int, spread: float = 1.0) -> Tensor:
        return Tensor(self.array(*shape, spread=spread), requires_grad=True)

    def coarse(self, *shape: int, shift: float = 0.0) -> Tensor:
        """Quarters, whose sums of products round to the same side of a ReLU in any precision."""
        values = (self.rng.integers(-2, 3, shape) / 4 + shift).astype(FLOAT32)
        return Tensor(self.xp.asarray(values), requires_grad=True)

    def ids(self, low: int, high: int, count: int) -> Array:
        return self.xp.asarray(self.rng.integers(low, high, count, np.int32))

    def sentences(self, *lengths: int) -> list[list[int]]:
        return [self.rng.integers(2, 45, length).tolist() for length in lengths]

    def place(self, module: Module) -> None:
        """Move a module here, with no bias left at zero, and keep its flat gradients."""
        weights, gradients = module.flatten()
        weights += self.rng.normal(0, 0.05, len(weights))
        self.gradients = self.xp.asarray(gradients)
        module.bind(self.xp.asarray(weights), self.gradients)

    def results(self, y: Tensor, *inputs: Tensor) -> list[Array]:
        """The output, and each input's gradient."""
        y = y if y.dtype == FLOAT32 else cast(y, FLOAT32)
        y.backward(self.array(*y.shape))
        return [y.data, *(x.grad for x in inputs)]
