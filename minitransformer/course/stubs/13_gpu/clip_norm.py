"""Exercise 13.3: gradient clipping without a synchronization (not in the paper). About 10 minutes.

Many trainers scale down a gradient whose norm is too large; ours does with `--set clip=1`.
This version is right, and it runs on a GPU, but at every step it makes the host wait. Get the
same result, as an array on the gradient's device, without any value coming to the host.

Check it with course.check("13.3") in the chapter.
"""

from minitransformer.backend import Array, array_module


def clip_norm(gradient: Array, limit: float) -> Array:
    """The gradient, scaled down to the norm `limit` if its norm is larger. limit is above 0.

    gradient: (P,), which must not be changed -> (P,)
    """
    xp = array_module(gradient)
    norm = xp.sqrt((gradient * gradient).sum())
    if norm > limit:
        return gradient * (limit / norm)
    return gradient
