"""The learning rate at each step (section 5.3)."""

from minitransformer.pieces import piece


@piece
def learning_rate(step: int, d_model: int, warmup: int) -> float:
    """Equation 3: a linear rise for warmup steps, then a fall as 1 / sqrt(step).

    Steps count from 1. With no warm-up the fall begins at once.
    """
    return d_model**-0.5 * min(step**-0.5, step * max(warmup, 1) ** -1.5)
