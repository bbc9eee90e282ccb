"""Same result as nn.embedding.output_loss, without ever holding all (N, V) logits.

A block of rows is projected, exponentiated in place and turned into its gradients, all in one
buffer. The targets are never made dense, and the division by each row's total is applied to the
(N, D) operands instead of the block.
"""

import math

import numpy as np

from minitransformer.autograd import Backward, Tensor, op
from minitransformer.autograd.graph import is_recording
from minitransformer.kernels.cpu.exponential import exponential
from minitransformer.kernels.cpu.sums import column_sums, row_sums
from minitransformer.ops.arguments import checked_labels

BLOCK_ROWS = 600
TABLE_ROWS = 2000  # of the embedding gradient at a time, so that no second (V, D) array is made
CACHED = 1 << 17  # elements that are still in the cache for their next pass
SAFE_TOTAL = 1e15  # far enough from overflow and underflow for the products that follow


def exponentiate(x: np.ndarray, table: np.ndarray, block: np.ndarray) -> tuple[np.ndarray, ...]:
    """Fill the block with exp(x table^T - shift). Returns its row totals and the shifts.

    Logits are nearly always small enough to need no shift, which saves two passes.
    """
    power, factor = exponential()
    np.matmul(x * factor, table.T, out=block)
    parts = [block[rows] for rows in equal_slices(len(block), max(1, CACHED // len(table)))]
    with np.errstate(over="ignore", invalid="ignore"):
        totals = np.concatenate([row_sums(power(part, out=part)) for part in parts])
    if totals.min() > 1 / SAFE_TOTAL and totals.max() < SAFE_TOTAL:
        return totals, np.zeros_like(totals)
    np.matmul(x, table.T, out=block)
    shifts = block.max(axis=1)
    block -= shifts[:, None]
    return row_sums(np.exp(block, out=block)), shifts


def equal_slices(length: int, most: int) -> list[slice]:
    """With no short slice at the end."""
    size = math.ceil(length / math.ceil(length / most))
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def target_logits(
    x: np.ndarray, table: np.ndarray, labels: np.ndarray, smoothing: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sum of the logits, weighted by the smoothed targets.

    Also the gradients of the smoothing's share, which are alike in every row of x and of the table.
    """
    total, share = column_sums(x), smoothing / len(table)
    spread = column_sums(table) * share
    of_labels = np.vdot(x, table.take(labels, axis=0)) * (1 - smoothing)
    return of_labels + total @ spread, spread, total * share


def output_loss(x: Tensor, table: Tensor, *, labels: np.ndarray, smoothing: float) -> Tensor:
    labels = checked_labels(labels, (len(x.data), len(table.data)), smoothing, np)
    learning = is_recording() and (x.node is not None or table.node is not None)

    @op
    def output_loss(x: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, Backward]:
        targets, smoothing_dx, smoothing_dtable = target_logits(x, table, labels, smoothing)
        loss = -targets
        dx, dtable = np.empty_like(x), np.empty_like(table)
        blocks = equal_slices(len(x), BLOCK_ROWS)
        buffer = np.empty((blocks[0].stop, len(table)), x.dtype)
        for rows in blocks:
            block = buffer[: rows.stop - rows.start]
            totals, shifts = exponentiate(x[rows], table, block)
            loss += (np.log(totals) + shifts).sum()
            if not learning:
                continue
            block[np.arange(len(block)), labels[rows]] -= totals * (1 - smoothing)
            np.matmul(block, table, out=dx[rows])
            dx[rows] /= totals[:, None]
            weighted = x[rows] / totals[:, None]
            if rows.start == 0:
                np.matmul(block.T, weighted, out=dtable)
            else:
                for tokens in equal_slices(len(table), TABLE_ROWS):
                    dtable[tokens] += block[:, tokens].T @ weighted

        def backward(dy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            np.subtract(dx, smoothing_dx, out=dx)
            np.subtract(dtable, smoothing_dtable, out=dtable)
            return np.multiply(dx, dy, out=dx), np.multiply(dtable, dy, out=dtable)

        return loss, backward

    return output_loss(x, table)
