"""Same logits as search.CachedDecoder, from a cache that is written once and never moved.

Each attention keeps one buffer of keys and one of values, a row for each token, and a sentence is a
list of its rows. The source's are made once, so a step gives the layers a memory of no rows. A
large batch, which spreads the cost of its last few sentences, goes through the layers in chunks of
a few hundred sentences, each padded only to its own longest list.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.guard.changes import has_users_parts
from minitransformer.kernels.covers import require_covered
from minitransformer.kernels.cpu.ancestry import Ancestry
from minitransformer.kernels.cpu.attention import by_head
from minitransformer.kernels.cpu.sums import row_sums
from minitransformer.kernels.cpu.threads import map_with_help
from minitransformer.nn import Layout, Noise, Scope, Tokens, Transformer
from minitransformer.nn.cache import Attend, caching
from minitransformer.ops.softmax import FORBIDDEN
from minitransformer.search.cache import CachedDecoder, Decoder

RUN_ROWS = 800  # fewer would fit a faster CPU cache, but Python's overhead would cost more
RUN_SOURCE_TOKENS = 1000
SAFE_TOTAL = 1e30  # far enough from overflow and underflow for the product that follows


def runs(sentences: int, rows: int, rows_a_run: int) -> list[slice]:
    """Equal chunks of sentences, which have this many rows in all."""
    count = min(sentences, math.ceil(rows / rows_a_run))
    return [slice(*ends) for ends in pairwise(sentences * i // count for i in range(count + 1))]


class Buffers:
    """The keys and values of one attention."""

    def __init__(self, layer: Any, rows: int) -> None:
        weights = layer.key.weight, layer.value.weight
        self.keys, self.values = (np.empty((rows, w.shape[1]), w.dtype) for w in weights)

    def reserve(self, rows: int) -> None:
        if (held := len(self.keys)) < rows:
            old = self.keys, self.values
            self.keys, self.values = (np.empty((2 * rows, a.shape[1]), a.dtype) for a in old)
            self.keys[:held], self.values[:held] = old


class View:
    """What some sentences may read of a layer's buffers. rows: (B, S), sees: (B, K, S)"""

    def __init__(self, rows: np.ndarray, sees: np.ndarray) -> None:
        self.rows, self.sees = np.ascontiguousarray(rows), sees
        self.penalty = np.empty(0)

    def read(self, buffers: Buffers, q: np.ndarray, heads: int, bias: Any = None) -> Tensor:
        sentences, beam, places = self.sees.shape
        if self.penalty.shape != (sentences, heads, beam, places):
            # Expanded once for all layers, because broadcasting along short rows is slow.
            self.penalty = (~self.sees[:, None] * q.dtype.type(FORBIDDEN)).repeat(heads, axis=1)
        q = by_head(q.reshape(sentences, beam, -1), heads)
        scores = q @ by_head(buffers.keys.take(self.rows, axis=0), heads).swapaxes(-1, -2)
        scores *= q.shape[-1] ** -0.5
        scores += self.penalty
        if bias is not None:
            scores += bias
        v = by_head(buffers.values.take(self.rows, axis=0), heads)
        context = np.empty((sentences, beam, buffers.values.shape[1]), scores.dtype)
        np.matmul(softmax(scores), v, out=by_head(context, heads))
        return Tensor(context.reshape(sentences * beam, -1))


@dataclass
class ChunkCache:
    """The cache as one chunk of sentences sees it in one step. The layers come in order."""

    prefixes: Iterator[Buffers]
    sources: Iterator[Buffers]
    prefix: View
    source: View
    new_rows: np.ndarray
    offsets: np.ndarray  # of each row of the buffers: its position, minus the newest one

    def attend(
        self,
        attend: Attend,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        *,
        scope: Scope,
        heads: int,
        bias: Tensor | None = None,
    ) -> Tensor:
        """`bias` is that of models.layers.relative_attention."""
        require_covered(attend)
        if not scope.causal:
            return self.source.read(next(self.sources), q.data, heads)
        buffers, added = next(self.prefixes), None
        buffers.keys[self.new_rows], buffers.values[self.new_rows] = k.data, v.data
        if bias is not None:
            places = np.maximum(self.offsets[self.prefix.rows] + len(bias) // 2, 0)
            added = bias.data[places].transpose(0, 2, 1)[:, :, None]
        return self.prefix.read(buffers, q.data, heads, added)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Scores are nearly always small enough to need no shift."""
    flat = scores.reshape(-1, scores.shape[-1])
    with np.errstate(over="ignore", invalid="ignore"):
        weights = np.exp(flat)
        totals = row_sums(weights)
    if not (totals.min() > 1 / SAFE_TOTAL and totals.max() < SAFE_TOTAL):
        np.exp(flat - flat.max(axis=1, keepdims=True), out=weights)
        totals = row_sums(weights)
    weights *= (1 / totals).repeat(flat.shape[1]).reshape(flat.shape)
    return weights.reshape(scores.shape)


class InPlaceDecoder:
    def __init__(self, model: Transformer, source: Tokens) -> None:
        self.model, self.source, self.length = model, source.layout, 0
        layout, tokens = source.layout, len(source.ids)
        self.source_rows, self.source_lengths = layout.rows, layout.lengths
        self.ancestry = Ancestry(len(layout.lengths))
        self.positions = np.zeros(0, np.intp)  # of the token in each row of the prefixes' buffers
        self.prefixes = [Buffers(each.self_attention, 2 * tokens) for each in model.decoder]
        self.sources = [Buffers(each.cross_attention, tokens) for each in model.decoder]

        def encode(run: slice) -> Tensor:
            first, part = layout.starts[run.start], Layout.of(layout.lengths[run])
            rows = slice(first, first + len(part.cells))
            memory = model.encode(Tokens(source.ids[rows], part), Noise())
            for layer, buffers in zip(model.decoder, self.sources, strict=True):
                buffers.keys[rows] = layer.cross_attention.key(memory).data
                buffers.values[rows] = layer.cross_attention.value(memory).data
            return Tensor(memory.data[:0].copy())

        self.no_memory = map_with_help(
            encode, runs(len(layout.lengths), tokens, RUN_SOURCE_TOKENS)
        )[0]
        # The output projection, which in a published model may be untied, scaled or biased.
        embedding = vars(model.embedding)
        self.head = embedding.get("head", embedding["table"]).data
        self.scale, self.bias = embedding.get("output_scale", 1.0), embedding.get("output_bias")

    def step(self, tokens: np.ndarray) -> np.ndarray:
        logits = (self.advance(tokens).reshape(tokens.size, -1) * self.scale) @ self.head.T
        if self.bias is not None:
            logits += self.bias.data
        return logits.reshape(*tokens.shape, -1)

    def advance(self, tokens: np.ndarray) -> np.ndarray:
        """The decoder's layers, on the new position alone. (B, K) -> (B, K, D)"""
        new_rows = self.ancestry.extend()
        needed = new_rows[-1, -1] + 1
        for buffers in self.prefixes:
            buffers.reserve(needed)
        self.positions = np.pad(self.positions, (0, max(0, needed - len(self.positions))))
        self.positions[new_rows] = self.length
        offsets = self.positions - self.length
        parts = map_with_help(
            lambda run: self._advance_run(run, tokens[run], new_rows[run].ravel(), offsets),
            runs(len(tokens), tokens.size, RUN_ROWS),
        )
        self.length += 1
        return np.concatenate(parts).reshape(*tokens.shape, -1)

    def _advance_run(
        self, run: slice, tokens: np.ndarray, new_rows: np.ndarray, offsets: np.ndarray
    ) -> np.ndarray:
        (sentences, beam), past = tokens.shape, self.ancestry
        width, lengths = past.lengths[run].max(), self.source_lengths[run]
        prefix = View(past.rows[run, :width], past.sees[run, :, :width])
        real = np.arange(lengths.max()) < lengths[:, None, None]
        source = View(self.source_rows[run, : lengths.max()], real.repeat(beam, axis=1))
        cache = ChunkCache(
            iter(self.prefixes), iter(self.sources), prefix, source, new_rows, offsets
        )
        positions = np.full(tokens.size, self.length, np.int32)
        layout = replace(Layout.of(np.full(sentences, beam)), positions=positions)
        newest = Tokens(tokens.ravel().astype(np.int32), layout)
        with caching(cache, layout, self.source):
            return self.model.decode(newest, self.no_memory, self.source, Noise()).data

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.source_rows = self.source_rows[sentences]
        self.source_lengths = self.source_lengths[sentences]
        self.ancestry.select(sentences, parents)


def start_decoding(model: Transformer, source: Tokens) -> Decoder:
    return (CachedDecoder if has_users_parts(model) else InPlaceDecoder)(model, source)
