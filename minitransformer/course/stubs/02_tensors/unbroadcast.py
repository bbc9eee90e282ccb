"""Exercise 2.1: undoing a broadcast (before the paper). About 15 minutes.

Use the array's own methods, such as gradient.ndim and gradient.sum(axis=..., keepdims=...).

Check it with course.check("2.1") in the chapter.
"""

from minitransformer.backend import Array


def unbroadcast(gradient: Array, shape: tuple[int, ...]) -> Array:
    """An input of this shape was broadcast to gradient.shape. Return that input's gradient.

    For example (4, 2, 3) -> (2, 1). The shapes may be equal, and `shape` may be (), a number's.
    """
    raise NotImplementedError
