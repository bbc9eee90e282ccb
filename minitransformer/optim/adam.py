"""Adam (section 5.3), and gradient clipping."""

from minitransformer.backend import Array, array_module
from minitransformer.internals.flat import gather
from minitransformer.internals.module_habits import taking_flat_arrays
from minitransformer.pieces import piece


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

    @taking_flat_arrays
    def __init__(
        self,
        weights: Array,
        gradients: Array,
        *,
        beta1: float = 0.9,
        beta2: float = 0.98,
        eps: float = 1e-9,
        weight_decay: float = 0.0,
    ) -> None:
        xp = array_module(weights)
        self.weights, self.gradients = weights, gradients
        self.mean, self.square = xp.zeros_like(weights), xp.zeros_like(weights)
        self.beta1, self.beta2, self.eps = beta1, beta2, eps
        self.weight_decay, self.steps = weight_decay, 0

    def step(self, rate: float) -> None:
        """Update the weights, and clear the gradients, which backward() only ever adds to."""
        gather(self.gradients)  # in case a weight was assigned, frozen or replaced since flatten()
        self.steps += 1
        if self.weight_decay:  # not in the paper; apart from the gradient, as in AdamW
            self.weights *= 1 - rate * self.weight_decay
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

    def zero_grad(self) -> None:
        """Clear the gradients without an update."""
        gather(self.gradients)
        self.gradients.fill(0)
