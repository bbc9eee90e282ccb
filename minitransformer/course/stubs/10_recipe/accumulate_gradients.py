"""Exercise 10.4: gradient accumulation (section 5.1). About 15 minutes.

You may use:

    model.loss(batch, noise, smoothing)  a Tensor: the loss, summed over the batch's target tokens
    loss.backward()                      adds to the weights' gradients, and frees the graph
    loss.data                            its value, as an array

Check it with course.check("10.4") in the chapter.
"""

from collections.abc import Iterable

from minitransformer.backend import Array
from minitransformer.nn import Batch, Noise, Transformer


def accumulate_gradients(
    model: Transformer, micro_batches: Iterable[tuple[Batch, Noise]], tokens: int, smoothing: float
) -> Array:
    """Add the gradient of the mean loss per token to the weights' gradients; return that loss.

    micro_batches: (batch, noise) pairs. You can loop over them only once, and they have no len().
    tokens: the target tokens of the whole batch. Other threads may be doing other parts of it,
    so do not count them yourself, and clear no gradient.

    Keep one graph in memory at a time. Return a sum of `.data`, not a Tensor and not a Python
    float: float() would make a GPU wait.
    """
    raise NotImplementedError
