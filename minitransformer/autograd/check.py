"""Gradient checking: compare a backward function with finite differences."""

from collections.abc import Callable

import numpy as np

from minitransformer.autograd.graph import GradientError
from minitransformer.autograd.tensor import Tensor


def numerical_gradient(
    f: Callable[[np.ndarray], float], x: np.ndarray, step: float = 1e-6
) -> np.ndarray:
    """The gradient of a scalar function by central differences, one element at a time."""
    gradient = np.zeros_like(x)
    for index in np.ndindex(x.shape):
        nudge = np.zeros_like(x)
        nudge[index] = step
        gradient[index] = (f(x + nudge) - f(x - nudge)) / (2 * step)
    return gradient


def check_gradients(
    function: Callable[..., Tensor], *inputs: np.ndarray, tolerance: float = 1e-6, seed: int = 0
) -> float:
    """Raise GradientError unless backward agrees with finite differences; return the worst error.

    The incoming gradient is random. With all ones, the true gradients of softmax and layer
    norm are zero, and so are many wrong ones.
    """
    arrays = [np.array(x, dtype=np.float64) for x in inputs]
    leaves = [Tensor(x, requires_grad=True) for x in arrays]
    y = function(*leaves)
    dy = np.asarray(np.random.default_rng(seed).normal(size=y.shape))
    y.backward(dy)
    gradients = [leaf.grad for leaf in leaves]
    for leaf in leaves:
        leaf.grad = None  # or a Module that holds it would refuse a constant in its place

    worst = 0.0
    for position, gradient in enumerate(gradients):

        def loss(x: np.ndarray, position: int = position) -> float:
            nudged = [*arrays[:position], x, *arrays[position + 1 :]]
            return float((function(*map(Tensor, nudged)).data * dy).sum())

        expected = numerical_gradient(loss, arrays[position])
        found = np.zeros_like(expected) if gradient is None else gradient
        errors = abs(found - expected) / (1 + abs(expected))
        if not (errors <= tolerance).all():
            index = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
            raise GradientError(
                f"input {position} at {index}: backward gives {found[index]:.6g}, "
                f"finite differences give {expected[index]:.6g}"
            )
        worst = max(worst, float(errors.max()))
    return worst
