"""Exercise 10.1: label smoothing (section 5.4). About 10 minutes.

Plain arrays. Call array functions through `xp = array_module(like)`, so that they work on a GPU.

Check it with course.check("10.1") in the chapter.
"""

from minitransformer.backend import Array, array_module


def smoothed_targets(like: Array, labels: Array, smoothing: float) -> Array:
    """The distribution that each row should predict.

    A probability of 1 - smoothing goes to the right token. The rest is spread evenly over all
    V tokens, the right one included.

    like: (N, V), used only for its shape and dtype; labels: (N,) -> (N, V)
    """
    raise NotImplementedError
