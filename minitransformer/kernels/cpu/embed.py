"""Same result as nn.embedding.embed, with a gradient that touches only the rows it used.

The rows go straight into the embedding matrix's gradient, so no dense (V, D) array is made.
"""

import math

import numpy as np

from minitransformer.autograd import Backward, Tensor, op
from minitransformer.kernels.cpu.norm import dropped
from minitransformer.nn.layout import START
from minitransformer.ops import keep_mask
from minitransformer.randomness import Key


def scatter(table: Tensor, rows: np.ndarray, values: np.ndarray) -> np.ndarray | None:
    """The gradient of table[rows]; None if it is not wanted, or went into table.grad."""
    if table.node is None:
        return None
    direct = table.grad is not None and not table.node.parents and table.grad.flags.c_contiguous
    gradient = table.grad if direct else np.zeros(table.shape, table.dtype)
    width = values.shape[1]
    # add.at is fast in one dimension only.
    places = rows.astype(np.intp)[:, None] * width + np.arange(width)
    np.add.at(gradient.reshape(-1), places.ravel(), values.ravel())
    return None if direct else gradient


def embed(
    table: Tensor,
    places: Tensor,
    *,
    ids: np.ndarray,
    positions: np.ndarray,
    rate: float,
    key: Key | None,
) -> Tensor:
    @op
    def embed(rows: np.ndarray, place_rows: np.ndarray) -> tuple[np.ndarray, Backward]:
        scales = ((ids != START) * math.sqrt(rows.shape[1])).astype(rows.dtype)[:, None]
        x = rows.take(ids, axis=0)
        x *= scales
        x += place_rows.take(positions, axis=0)
        keep = keep_mask(x, rate, key) if key is not None and rate else None

        def backward(dy: np.ndarray) -> tuple[np.ndarray | None, ...]:
            dx = dy if keep is None else dropped(dy, keep, rate)
            return scatter(table, ids, dx * scales), scatter(places, positions, dx)

        return x if keep is None else dropped(x, keep, rate), backward

    return embed(table, places)
