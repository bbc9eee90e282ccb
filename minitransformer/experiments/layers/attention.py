"""Self-attention over a whole sentence, and restricted to a window (section 4).

The first two layers differ only in the keys that they hand to equation 1, so that their times
can be compared. The third is the model's own, which a device's kernel can replace.
"""

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import Array, array_module
from minitransformer.experiments.baselines.rows import concatenate, pick
from minitransformer.nn import Layout, ModelConfig, Module, MultiHeadAttention, Scope
from minitransformer.nn.attention import (
    merge_heads,
    padding_mask,
    scaled_dot_product_attention,
    split_heads,
)

HEAD_WIDTH = 64  # the paper's d_k
NOBODY = -1  # the sentence that a row of padding belongs to


def attend(q: Tensor, k: Tensor, v: Tensor, allowed: Array, heads: int) -> Tensor:
    """Equation 1 within each of B groups. q: (B, T, D), k and v: (B, S, D) -> (B * T, D)"""
    q, k, v = (split_heads(x, heads) for x in (q, k, v))
    y = merge_heads(scaled_dot_product_attention(q, k, v, allowed))
    return y.reshape(-1, y.shape[-1])


def in_blocks(x: Tensor, size: int, margin: int = 0, fill: int = 0) -> Tensor:
    """Rows cut into blocks, each with `margin` blocks from before it and from after it.

    x: (N, D) -> (ceil(N / size), (2 * margin + 1) * size, D)
    """
    xp, (rows, width) = array_module(x.data), x.shape
    blocks = -(-rows // size)
    before, after = (
        Tensor(xp.full((count, width), fill, x.dtype))
        for count in (margin * size, (blocks + margin) * size - rows)
    )
    padded = concatenate(before, x, after, axis=0).reshape(-1, size, width)
    if not margin:
        return padded
    shifted = [pick(padded, rows=slice(first, first + blocks)) for first in range(2 * margin + 1)]
    return concatenate(*shifted, axis=1)


def windowed_attention(
    q: Tensor, k: Tensor, v: Tensor, *, layout: Layout, heads: int, reach: int
) -> Tensor:
    """Each token reads those of its sentence that are at most `reach` away. (N, D) -> (N, D)

    Masking an (N, N) matrix would give the same result and save nothing. Here each block of
    `reach` queries meets three blocks of keys, so there are 3 * reach * N scores for each head.
    """
    if reach < 1:
        raise ValueError(f"a window must reach at least 1 token each way, not {reach}")
    xp, rows = array_module(q.data), q.shape[0]
    # Blocks cross sentence boundaries, so each row carries its sentence's first row.
    sentence = Tensor((xp.arange(rows) - layout.positions)[:, None])
    together = (
        in_blocks(sentence, reach, 0, NOBODY).data == in_blocks(sentence, reach, 1, NOBODY).T.data
    )
    near = abs(xp.arange(-reach, 2 * reach) - xp.arange(reach)[:, None]) <= reach
    allowed = (together & near)[:, None]
    y = attend(in_blocks(q, reach), in_blocks(k, reach, 1), in_blocks(v, reach, 1), allowed, heads)
    return y if y.shape[0] == rows else pick(y, rows=slice(rows))


class ModelAttention(Module):
    """Self-attention just as the Transformer calls it."""

    def __init__(self, width: int, rng: np.random.Generator) -> None:
        config = ModelConfig(d_model=width, heads=max(1, width // HEAD_WIDTH))
        self.layer = MultiHeadAttention(config, rng)

    def __call__(self, x: Tensor, layout: Layout) -> Tensor:
        return self.layer(x, x, Scope(layout, layout))


class FullAttention(ModelAttention):
    """For sentences of one length, which need no packing."""

    def __call__(self, x: Tensor, layout: Layout) -> Tensor:
        layer, grid = self.layer, layout.real.shape
        q, k, v = (each(x).reshape(*grid, -1) for each in (layer.query, layer.key, layer.value))
        return layer.output(attend(q, k, v, padding_mask(layout.real), layer.heads))


class WindowedAttention(ModelAttention):
    def __init__(self, width: int, reach: int, rng: np.random.Generator) -> None:
        super().__init__(width, rng)
        self.reach = reach

    def __call__(self, x: Tensor, layout: Layout) -> Tensor:
        layer = self.layer
        q, k, v = layer.query(x), layer.key(x), layer.value(x)
        return layer.output(
            windowed_attention(q, k, v, layout=layout, heads=layer.heads, reach=self.reach)
        )
