"""Same result as nn.attention.multi_head_attention, as one node of the graph.

- Projections of the same input are one product, and heads are strided views of it.
- The scale is folded into the query weights. The key bias shifts a whole row of scores, which
  softmax ignores, and the value bias passes through weights that sum to 1: neither costs a pass.
- Scores are stored keys first, (S, B, H, T), so that softmax reduces over long contiguous rows.
"""

from functools import lru_cache

import numpy as np

from minitransformer.autograd import Backward, Tensor, op
from minitransformer.bare_weights import unchanged
from minitransformer.kernels.cpu.sums import column_sums
from minitransformer.nn import Layout, MultiHeadAttention, Scope
from minitransformer.nn.cache import cache_for
from minitransformer.ops.softmax import FORBIDDEN
from minitransformer.pieces import REFERENCES


def to_grid(packed: np.ndarray, layout: Layout) -> np.ndarray:
    """(N, W) -> (B, T, W), padded with copies."""
    if len(packed) == layout.rows.size:
        return packed.reshape(*layout.rows.shape, -1)
    return packed.take(layout.rows, axis=0)


def to_packed(grid: np.ndarray, layout: Layout) -> np.ndarray:
    rows = grid.reshape(-1, grid.shape[-1])
    return rows if len(rows) == len(layout.cells) else rows.take(layout.cells, axis=0)


def by_head(grid: np.ndarray, heads: int) -> np.ndarray:
    """(B, T, H * d) seen as (B, H, T, d)."""
    return grid.reshape(*grid.shape[:2], heads, -1).transpose(0, 2, 1, 3)


@lru_cache(maxsize=32)
def future_penalty(length: int, heads: int, dtype: np.dtype) -> np.ndarray:
    """(S, 1, H, T): FORBIDDEN where the key comes after the query."""
    future = np.tril(np.full((length, length), FORBIDDEN, dtype), -1)
    return np.repeat(future[:, None, None, :], heads, axis=2)


def softmax_keys_first(scores: np.ndarray) -> None:
    flat = scores.reshape(len(scores), -1)
    flat -= flat.max(axis=0)
    np.exp(flat, out=flat)
    flat *= 1 / column_sums(flat)


def attend(q: np.ndarray, k: np.ndarray, v: np.ndarray, scope: Scope) -> tuple[np.ndarray, ...]:
    """q: (B, H, T, d_k), k and v: (B, H, S, d) -> output (B, T, H * d_v), weights (S, B, H, T)"""
    sentences, heads, length, _ = q.shape
    weights = np.empty((k.shape[2], sentences, heads, length), q.dtype)
    np.matmul(k, q.swapaxes(-1, -2), out=weights.transpose(1, 2, 0, 3))
    if scope.causal:  # which hides the padding too, from every real query
        weights += future_penalty(length, heads, q.dtype)
    elif len(scope.keys.cells) < scope.keys.real.size:
        weights[~scope.keys.real.T] = FORBIDDEN
    softmax_keys_first(weights)
    output = np.empty((sentences, length, heads * v.shape[-1]), q.dtype)
    np.matmul(weights.transpose(1, 2, 3, 0), v, out=by_head(output, heads))
    return output, weights


def attend_backward(
    dy: np.ndarray, weights: np.ndarray, inputs: list[np.ndarray], gradients: list[np.ndarray]
) -> None:
    """Fill the gradients of q, k and v. dy: (B, H, T, d_v)"""
    (q, k, v), (dq, dk, dv) = inputs, gradients
    np.matmul(weights.transpose(1, 2, 0, 3), dy, out=dv)
    dscores = np.empty_like(weights)
    np.matmul(v, dy.swapaxes(-1, -2), out=dscores.transpose(1, 2, 0, 3))
    dscores *= weights
    weights *= column_sums(dscores.reshape(len(dscores), -1)).reshape(weights.shape[1:])
    dscores -= weights
    np.matmul(dscores.transpose(1, 2, 3, 0), k, out=dq)
    np.matmul(dscores.transpose(1, 2, 0, 3), q, out=dk)


@op
def fused_attention(
    x: np.ndarray, memory: np.ndarray, *parameters: np.ndarray, scope: Scope, heads: int
) -> tuple[np.ndarray, Backward]:
    wq, bq, wk, _, wv, bv, wo, bo = parameters
    width = len(bq)
    scale = (width // heads) ** -0.5
    # Each input, with its layout and all the weights that project it.
    if x is memory and scope.queries is scope.keys:
        sides = [(x, scope.queries, np.concatenate([wq * scale, wk, wv], axis=1))]
    else:
        keys_and_values = np.concatenate([wk, wv], axis=1)
        sides = [(x, scope.queries, wq * scale), (memory, scope.keys, keys_and_values)]

    def cut(arrays: list[np.ndarray]) -> list[np.ndarray]:
        """The query, key and value columns of arrays that are laid out like the sides."""
        rest = arrays[-1][..., -width - len(bv) :]
        return [arrays[0][..., :width], rest[..., :width], rest[..., width:]]

    grids = [to_grid(rows @ weight, layout) for rows, layout, weight in sides]
    grids[0][..., :width] += bq * scale
    inputs = [by_head(part, heads) for part in cut(grids)]
    grid, weights = attend(inputs[0], inputs[1], inputs[2], scope)
    context = to_packed(grid, scope.queries)
    y = context @ wo
    y += bv @ wo + bo

    def backward(dy: np.ndarray) -> tuple[np.ndarray | None, ...]:
        dbo = column_sums(dy)
        dwo = context.T @ dy
        dwo += bv[:, None] * dbo
        dgrid = to_grid(dy @ wo.T, scope.queries)
        if len(dy) < scope.queries.real.size:
            dgrid[~scope.queries.real] = 0
        dgrids = [np.empty_like(grid) for grid in grids]
        gradients = [by_head(part, heads) for part in cut(dgrids)]
        attend_backward(by_head(dgrid, heads), weights, inputs, gradients)

        dprojected = [to_packed(d, side[1]) for d, side in zip(dgrids, sides, strict=True)]
        dinputs = [d @ side[2].T for d, side in zip(dprojected, sides, strict=True)]
        dwq, dwk, dwv = cut([side[0].T @ d for d, side in zip(dprojected, sides, strict=True)])
        dwq *= scale
        dbq = column_sums(dprojected[0][:, :width]) * scale
        dmemory = dinputs[1] if len(sides) == 2 else None
        return dinputs[0], dmemory, dwq, dbq, dwk, None, dwv, wo @ dbo, dwo, dbo

    return y, backward


def multi_head_attention(
    layer: MultiHeadAttention, x: Tensor, memory: Tensor, scope: Scope
) -> Tensor:
    projections = (layer.query, layer.key, layer.value, layer.output)
    if cache_for(scope.keys) or not all(map(unchanged, projections)):
        return REFERENCES["multi_head_attention"](layer, x, memory, scope)
    parameters = [tensor for each in projections for tensor in (each.weight, each.bias)]
    return fused_attention(x, memory, *parameters, scope=scope, heads=layer.heads)
