"""Exercise 3.4: log-probabilities (for the loss, and the search of section 6.1). About 15 minutes.

Call xp.exp and xp.log through `xp = array_module(x)`. Derive the backward on paper first.

Check it with course.check("3.4") in the chapter.
"""

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module


def log_softmax(x: Array) -> tuple[Array, Backward]:
    """log(softmax(x)) along the last axis. backward(dy) returns (dx,).

    x: (..., K) -> (..., K)
    It must be right even where the probability itself would round to 0.
    """
    raise NotImplementedError
