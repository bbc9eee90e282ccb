"""The cross-entropy loss, with label smoothing."""

from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array, array_module
from minitransformer.ops.arguments import with_checked_labels
from minitransformer.ops.softmax import log_softmax
from minitransformer.pieces import piece


@piece
def smoothed_targets(like: Array, labels: Array, smoothing: float) -> Array:
    """Most of the probability on the right token, and the rest spread over all (section 5.4).

    like: (N, V), for its shape and dtype; labels: (N,) -> (N, V), each row summing to 1
    """
    xp, (tokens, vocabulary) = array_module(like), like.shape
    targets = xp.full_like(like, smoothing / vocabulary)
    targets[xp.arange(tokens), labels] += 1 - smoothing
    return targets


@with_checked_labels
@op
@piece
def cross_entropy(
    logits: Array, *, labels: Array, smoothing: float = 0.0
) -> tuple[Array, Backward]:
    """The label-smoothed loss, summed over tokens, so that parts of a batch add up.

    logits: (N, V), labels: (N,) -> ()
    """
    log_probabilities = log_softmax(Tensor(logits)).data
    targets = smoothed_targets(logits, labels, smoothing)

    def backward(dy: Array) -> tuple[Array]:
        return (dy * (array_module(logits).exp(log_probabilities) - targets),)

    # A class that is no target costs nothing, even at minus infinity, where 0 * -inf is NaN.
    counted = array_module(logits).where(targets > 0, log_probabilities, 0)
    return -(targets * counted).sum(), backward
