"""Muon (Jordan et al., 2024): momentum, with each matrix's update made orthogonal.

Not in the paper. A few directions dominate a matrix's gradient. Setting all its singular values to
one lets the other directions learn as fast.
"""

import math
from collections.abc import Mapping

from minitransformer.autograd import Tensor
from minitransformer.backend import Array, array_module
from minitransformer.optim.adam import adam_update
from minitransformer.optim.optimizer import Optimizer, State


def orthogonalize(matrix: Array) -> Array:
    """For a matrix U S V^T, about U V^T, by five Newton-Schulz steps.

    A step turns each singular value s into a s + b s^3 + c s^5. The published coefficients raise
    small values quickly, and leave them between about 0.7 and 1.2, which is near enough.
    """
    a, b, c = 3.4445, -4.7750, 2.0315
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix  # so that x x^T is the smaller square
    x = x / (array_module(x).sqrt((x * x).sum()) + 1e-12)  # now no singular value is above 1
    for _ in range(5):
        square = x @ x.T
        x = a * x + (b * square + c * (square @ square)) @ x
    return x.T if tall else x


class Muon(Optimizer):
    """Muon for the matrices of the layers, and Adam for the embeddings, gains and biases.

    `size` is the root mean square of a matrix's update, as a multiple of the rate. Adam's updates
    are about as large, so one schedule serves both (Liu et al., 2025).
    """

    def __init__(
        self,
        weights: Mapping[str, Tensor],
        *,
        momentum: float = 0.95,
        size: float = 0.3,
        beta1: float = 0.9,
        beta2: float = 0.98,
        eps: float = 1e-9,
        weight_decay: float = 0.0,
    ) -> None:
        self.momentum, self.size, self.weight_decay = momentum, size, weight_decay
        self.adam = {"beta1": beta1, "beta2": beta2, "eps": eps}
        super().__init__(weights)

    def new_state(self, name: str, weight: Array) -> State:
        by_muon = weight.ndim == 2 and "embedding" not in name
        keys = ["velocity"] if by_muon else ["mean", "square"]
        return {key: array_module(weight).zeros_like(weight) for key in keys}

    def update(self, name: str, weight: Array, gradient: Array, state: State, rate: float) -> None:
        weight *= 1 - rate * self.weight_decay
        if "velocity" not in state:
            mean, square = state["mean"], state["square"]
            adam_update(weight, gradient, mean, square, step=self.steps, rate=rate, **self.adam)
            return
        velocity = state["velocity"]
        velocity *= self.momentum
        velocity += gradient
        direction = orthogonalize(gradient + self.momentum * velocity)  # Nesterov's momentum
        # The entries of an orthogonal matrix have a root mean square of 1 / sqrt(its longer side).
        weight -= rate * self.size * math.sqrt(max(weight.shape)) * direction
