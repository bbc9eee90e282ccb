"""Adam and the warm-up schedule (section 5.3)."""

from minitransformer.backend import Array, array_module
from minitransformer.pieces import piece


@piece
def learning_rate(step: int, d_model: int, warmup: int) -> float:
    """Equation 3: a linear rise for warmup steps, then a fall as 1 / sqrt(step).

    Steps count from 1. With no warm-up the fall begins at once.
    """
    return d_model**-0.5 * min(step**-0.5, step * max(warmup, 1) ** -1.5)


@piece
def adam_update(
    weights: Array,
    gradient: Array,
    mean: Array,
    square: Array,
    *,
    step: int,
    rate: float,
    beta1: float,
    beta2: float,
    eps: float,
) -> None:
    """One step of Adam (Kingma and Ba, 2015). It changes weights, mean and square in place.

    mean and square are the moving averages of the gradient and of its square.
    """
    mean += (1 - beta1) * (gradient - mean)
    square += (1 - beta2) * (gradient * gradient - square)
    # Bias correction: both averages began at zero, so early on they are too small.
    mean_hat = mean / (1 - beta1**step)
    square_hat = square / (1 - beta2**step)
    weights -= rate * mean_hat / (array_module(weights).sqrt(square_hat) + eps)


@piece
def clip_norm(gradient: Array, limit: float) -> Array:
    """The gradient, scaled down to the norm `limit` if it is longer. Not in the paper."""
    xp = array_module(gradient)
    norm = xp.sqrt((gradient * gradient).sum())
    return gradient * (limit / xp.maximum(norm, limit))  # no `if`, which would wait for a GPU


class Adam:
    """Adam with the paper's constants, over the flat arrays that Module.flatten() returns."""

    def __init__(
        self,
        weights: Array,
        gradients: Array,
        *,
        beta1: float = 0.9,
        beta2: float = 0.98,
        eps: float = 1e-9,
    ) -> None:
        xp = array_module(weights)
        self.weights, self.gradients = weights, gradients
        self.mean, self.square = xp.zeros_like(weights), xp.zeros_like(weights)
        self.beta1, self.beta2, self.eps = beta1, beta2, eps
        self.steps = 0

    def step(self, rate: float) -> None:
        """Update the weights, and clear the gradients, which backward() only ever adds to."""
        self.steps += 1
        adam_update(
            self.weights,
            self.gradients,
            self.mean,
            self.square,
            step=self.steps,
            rate=rate,
            beta1=self.beta1,
            beta2=self.beta2,
            eps=self.eps,
        )
        self.gradients.fill(0)
