"""Same result as training.consistency.two_pass_loss, without ever holding all (N, V) logits.

As in loss.py, a block of logits is turned into its gradients in place. Its many element-wise steps
take a few rows at a time, which stay in the cache.
"""

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import Backward, Tensor, op
from minitransformer.bare_weights import unchanged
from minitransformer.kernels.cpu.loss import BLOCK_ROWS, CACHED, equal_slices, target_logits
from minitransformer.kernels.cpu.sums import row_sums
from minitransformer.nn import Embedding
from minitransformer.ops.arguments import checked_labels


def softmax_in_place(logits: np.ndarray) -> float:
    """Returns the sum, over the rows, of the logarithm of what each was divided by."""
    shifts = logits.max(axis=1)
    logits -= shifts[:, None]
    totals = row_sums(np.exp(logits, out=logits))
    logits *= (1 / totals)[:, None]
    return float((np.log(totals) + shifts).sum())


def into_gradients(a: np.ndarray, b: np.ndarray, weight: float) -> tuple[float, float]:
    """Returns the rows' mean log-normalizer and their divergence, and overwrites the logits.

    They become the gradients of (log-normalizer + weight * divergence), divided by weight / 2.
    """
    gap = a - b
    normalizer = (softmax_in_place(a) + softmax_in_place(b)) / 2
    p, q = a, b
    by_p, by_q = (each[:, None, :] @ gap[:, :, None] for each in (p, q))
    da = gap + (1 + 1 / weight - by_p[:, 0])
    da *= p
    db = np.subtract(1 + 1 / weight + by_q[:, 0], gap, out=gap)
    db *= q
    da -= q
    np.subtract(db, p, out=b)
    a[:] = da
    return normalizer, float((by_p - by_q).sum()) / 2


def two_pass_loss(
    embedding: Embedding,
    a: Tensor,
    b: Tensor,
    *,
    labels: np.ndarray,
    smoothing: float,
    weight: float,
) -> tuple[Tensor, Tensor]:
    if not unchanged(embedding) or not weight:
        reference = pieces.REFERENCES["two_pass_loss"]
        loss, term = reference(embedding, a, b, labels=labels, smoothing=smoothing, weight=weight)
        return loss, term
    labels = checked_labels(labels, (len(a.data), len(embedding.table.data)), smoothing, np)
    divergences: list[float] = []

    @op
    def fused(a: np.ndarray, b: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, Backward]:
        mean = (a + b) / 2
        targets, smoothing_dx, smoothing_dtable = target_logits(mean, table, labels, smoothing)
        loss = -targets
        x = np.stack([a, b], axis=1)  # (N, 2, D)
        dx, dtable = np.empty_like(x), np.zeros_like(table)
        for rows in equal_slices(len(x), BLOCK_ROWS // 2):
            both = x[rows].reshape(-1, x.shape[-1])
            block = both @ table.T
            pairs = block.reshape(-1, 2, len(table))
            for part in equal_slices(len(pairs), max(1, CACHED // 4 // len(table))):
                normalizer, divergence = into_gradients(pairs[part, 0], pairs[part, 1], weight)
                loss += normalizer + weight * divergence
                divergences.append(divergence)
            pairs[np.arange(len(pairs)), :, labels[rows]] -= (1 - smoothing) / weight
            dx[rows] = (block @ table).reshape(len(pairs), 2, -1)
            dtable += block.T @ both

        def backward(dy: np.ndarray) -> tuple[np.ndarray, ...]:
            da, db = (dy / 2 * (weight * dx[:, each] - smoothing_dx) for each in (0, 1))
            return da, db, dy * (weight / 2 * dtable - smoothing_dtable)

        return loss, backward

    loss = fused(a, b, embedding.table)
    return loss, Tensor(np.asarray(weight * sum(divergences), a.dtype))
