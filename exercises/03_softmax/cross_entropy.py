"""Exercise 3.5: the loss (sections 3.4 and 5.4). About 15 minutes.

This is an op on arrays. Besides xp.exp, with `xp = array_module(logits)`, you may use:

    log_softmax(Tensor(logits)).data              the log-probabilities, (N, V), as in 3.4
    smoothed_targets(logits, labels, smoothing)   the targets, (N, V); each row sums to 1

With smoothing 0, a row of targets is 1 at the label and 0 elsewhere. Training moves a little of
that 1 to the other classes. Chapter 10 says why; here, just pass `smoothing` on.

Check it with course.check("3.5") in the chapter.
"""

from minitransformer.autograd import Backward, Tensor
from minitransformer.backend import Array, array_module
from minitransformer.ops import log_softmax
from minitransformer.ops.loss import smoothed_targets


def cross_entropy(
    logits: Array, *, labels: Array, smoothing: float = 0.0
) -> tuple[Array, Backward]:
    """The cross-entropy of each row against its targets, summed (not averaged) over the rows.

    logits: (N, V), labels: (N,) whole numbers below V -> (), of the logits' dtype: no float(...)
    backward(dy) takes a single number and returns (dlogits,).
    """
    raise NotImplementedError
