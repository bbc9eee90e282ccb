"""Exercise 12.1: an oscillating loss (section 5.3). About 10 minutes.

Symptom: on a simple quadratic problem, the loss falls, rises, and goes on oscillating.
A lower rate only makes the oscillation slower.

Find the cause with the chapter's tests, then fix it.
Check it with course.check("12.1") in the chapter.
"""

from collections.abc import Callable

from minitransformer.autograd import Tensor


def descend(
    weights: list[Tensor], loss_of: Callable[[], Tensor], rate: float, steps: int
) -> list[float]:
    """Plain gradient descent, in place. loss_of() runs the forward pass on the present weights.

    -> the loss before each step
    """
    losses = []
    for _ in range(steps):
        loss = loss_of()
        losses.append(float(loss.data))
        loss.backward()
        for weight in weights:
            weight.data -= rate * weight.grad
        weight.grad = None
    return losses
