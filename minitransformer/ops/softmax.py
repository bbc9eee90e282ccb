"""From scores to probabilities, along the last axis."""

from minitransformer.autograd import Backward, op
from minitransformer.backend import Array, array_module
from minitransformer.ops.arguments import along_any_axis, with_boolean_mask
from minitransformer.pieces import piece

# Its exponential is exactly 0. Unlike minus infinity, it keeps a fully masked row finite.
FORBIDDEN = -1e30


@along_any_axis
@op
@piece
def softmax(x: Array) -> tuple[Array, Backward]:
    """exp(x) / sum(exp(x)) along one axis. x: (..., K) -> (..., K)"""
    # Shifting a row changes nothing, and with its maximum at 0 no exponential overflows.
    exponentials = array_module(x).exp(x - x.max(axis=-1, keepdims=True))
    y = exponentials / exponentials.sum(axis=-1, keepdims=True)

    def backward(dy: Array) -> tuple[Array]:
        # Raising one score takes probability from all the others, hence the second term.
        return (y * (dy - (dy * y).sum(axis=-1, keepdims=True)),)

    return y, backward


@along_any_axis
@op
@piece
def log_softmax(x: Array) -> tuple[Array, Backward]:
    """log(softmax(x)), finite even where softmax rounds to 0. x: (..., K) -> (..., K)"""
    xp = array_module(x)
    shifted = x - x.max(axis=-1, keepdims=True)
    y = shifted - xp.log(xp.exp(shifted).sum(axis=-1, keepdims=True))
    return y, lambda dy: (dy - xp.exp(y) * dy.sum(axis=-1, keepdims=True),)


@with_boolean_mask
@op
@piece
def mask_scores(scores: Array, *, allowed: Array) -> tuple[Array, Backward]:
    """Lower the scores that are not allowed, so that softmax gives them no weight (3.2.3).

    scores: (..., K), allowed: booleans that broadcast to it -> (..., K)
    """
    return array_module(scores).where(allowed, scores, FORBIDDEN), lambda dy: (dy * allowed,)
