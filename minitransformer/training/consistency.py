"""Consistency between two dropout passes (R-Drop; Liang et al., 2021). Not in the paper.

The batch goes through the model twice, with different dropout, and the loss also counts how far the
two predictions differ. A model that would learn a small corpus by heart generalizes better.
"""

from typing import Any

from minitransformer import ops
from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array, array_module
from minitransformer.nn import Batch, Embedding, Noise
from minitransformer.pieces import piece
from minitransformer.training.terms import log_term


@op
def symmetric_kl(a: Array, b: Array) -> tuple[Array, Backward]:
    """(KL(p, q) + KL(q, p)) / 2 for p = softmax(a) and q = softmax(b), summed over the rows.

    a, b: (N, V) -> ()
    """
    xp = array_module(a)
    p, q = ops.softmax(Tensor(a)).data, ops.softmax(Tensor(b)).data
    gap = a - b  # log p - log q, but for a constant in each row, which p - q cancels
    by_p, by_q = (xp.sum(each * gap, axis=1, keepdims=True) for each in (p, q))

    def backward(dy: Array) -> tuple[Array, Array]:
        return dy / 2 * (p * (gap - by_p + 1) - q), dy / 2 * (q * (by_q - gap + 1) - p)

    return (by_p - by_q).sum() / 2, backward


@piece
def two_pass_loss(
    embedding: Embedding, a: Tensor, b: Tensor, *, labels: Array, smoothing: float, weight: float
) -> tuple[Tensor, Tensor]:
    """The loss of two passes' outputs, and for the log the part that their divergence adds.

    a, b: (N, D), labels: (N,) -> (), ()
    """
    logits = embedding.logits(a), embedding.logits(b)
    first, second = (ops.cross_entropy(x, labels=labels, smoothing=smoothing) for x in logits)
    term = weight * symmetric_kl(*logits)
    return (first + second) / 2 + term, term


class Consistent:
    """Stands for a model in a training step, with the loss of two passes."""

    def __init__(self, model: Any, weight: float) -> None:
        self.model, self.weight = model, weight

    def loss(self, batch: Batch, noise: Noise, smoothing: float) -> Tensor:
        a, b = self.model(batch, noise), self.model(batch, noise)  # each use draws new masks
        loss, term = two_pass_loss(
            self.model.embedding, a, b, labels=batch.labels, smoothing=smoothing, weight=self.weight
        )
        log_term("consistency", term)
        return loss
