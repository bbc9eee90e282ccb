"""Same result as search.beam.best_continuations, without sorting or normalizing all logits.

The logits come in blocks of columns, each exponentiated and summed while it is in the cache. A
group is the same column of every block. A sentence's best `count` continuations can only lie in
the `count` groups with the highest maxima, so only those are looked at again. Blocks hold the
logits times the factor of exponential().
"""

from collections.abc import Callable

import numpy as np

from minitransformer.kernels.cpu.exponential import exponential
from minitransformer.kernels.cpu.sums import row_sums

GROUPS = 512
BLOCK_ELEMENTS = 1 << 21
SAFE_TOTAL = 1e30

Continuations = tuple[np.ndarray, np.ndarray, np.ndarray]


def in_blocks(matrix: np.ndarray, padding: float) -> np.ndarray:
    """(N, V) -> (blocks, N, groups), times the factor, with the last block padded."""
    (rows, vocabulary), (_, factor) = matrix.shape, exponential()
    count = -(-vocabulary // GROUPS)
    groups = -(-vocabulary // count)
    blocks = np.empty((count, rows, groups), matrix.dtype)
    blocks[-1] = padding
    for index, block in enumerate(blocks):
        columns = matrix[:, index * groups : (index + 1) * groups]
        np.multiply(columns, factor, out=block[:, : columns.shape[1]])
    return blocks


def summarize(blocks: np.ndarray, fill: Callable[[slice], None]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's log(sum(exp)), (N,), and its groups' maxima, (N, groups).

    fill(some) is called just before blocks[some] is read.
    """
    (_, rows, groups), (power, factor) = blocks.shape, exponential()
    size = max(1, BLOCK_ELEMENTS // (rows * groups))
    buffer, totals = np.empty_like(blocks[:size]), np.empty_like(blocks[:, :, 0])
    maxima = np.full_like(blocks[0], -np.inf)
    with np.errstate(all="ignore"):
        for start in range(0, len(blocks), size):
            fill(some := slice(start, start + size))
            logits = blocks[some]
            np.maximum(maxima, logits.max(axis=0), out=maxima)
            totals[some] = row_sums(power(logits, out=buffer[: len(logits)]))
        total = totals.sum(axis=0)
        logs = np.log(total)
    # Only a row that overflows or underflows pays for a shift.
    unsafe = ~((total > 1 / SAFE_TOTAL) & (total < SAFE_TOTAL))
    if unsafe.any():
        shifts = maxima[unsafe].max(axis=1)
        shifted = power(blocks[:, unsafe] - shifts[:, None])
        logs[unsafe] = shifts / factor + np.log(shifted.sum(axis=(0, 2)))
    return logs, maxima


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` largest values, in no order."""
    rows, width = values.shape
    first = max(0, width - count)
    # Finding the threshold, then what reaches it, is four times as fast as argpartition.
    threshold = np.partition(values, first, axis=1)[:, first, None]
    places = np.flatnonzero(values >= threshold)
    if len(places) == rows * (width - first) and not np.isnan(values.max()):
        return places.reshape(rows, -1) % width
    return np.argsort(-values, axis=1, kind="stable")[:, :count]  # there are ties


def best_of_blocks(
    blocks: np.ndarray,
    fill: Callable[[slice], None],
    vocabulary: int,
    scores: np.ndarray,
    count: int,
    banned: list[int],
) -> Continuations:
    (sentences, beam), (members, _, groups) = scores.shape, blocks.shape
    rows = np.arange(sentences)[:, None]
    logs, maxima = summarize(blocks, fill)
    _, factor = exponential()
    offsets = (scores - logs.reshape(sentences, beam)) * factor
    for block, group in (divmod(token, groups) for token in banned):
        blocks[block, :, group] = -np.inf
        maxima[:, group] = blocks[:, :, group].max(axis=0)

    maxima += offsets.reshape(-1, 1).astype(maxima.dtype)
    owners, columns = np.divmod(largest(maxima.reshape(sentences, -1), count), groups)
    places = (rows * beam + owners) * groups + columns
    candidates = blocks.take(places[:, :, None] + np.arange(members) * blocks[0].size)
    candidates = (candidates + offsets[rows, owners][:, :, None]).reshape(sentences, -1)

    best = largest(candidates, min(count, beam * vocabulary))
    totals, parents = candidates[rows, best], owners[rows, best // members]
    tokens = np.minimum(best % members * groups + columns[rows, best // members], vocabulary - 1)
    order = rows, np.lexsort((tokens, parents, -totals))  # ties as in the reference
    return totals[order] / factor, parents[order], tokens[order]


def best_continuations(
    logits: np.ndarray, scores: np.ndarray, count: int, banned: list[int]
) -> Continuations:
    vocabulary = logits.shape[-1]
    blocks = in_blocks(logits.reshape(-1, vocabulary), -np.inf)
    return best_of_blocks(blocks, lambda some: None, vocabulary, scores, count, banned)
