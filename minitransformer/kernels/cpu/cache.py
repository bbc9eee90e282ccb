"""Same logits as search.CachedDecoder, from a cache that is written once and never moved.

Each layer keeps one buffer of keys and values, a row for each token, and a sentence is a list of
its rows. A large batch, which spreads the cost of its last few sentences, goes through the layers
in chunks of a few hundred sentences, each padded only to its own longest list.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import Tensor
from minitransformer.kernels.cpu.ancestry import Ancestry
from minitransformer.kernels.cpu.attention import by_head
from minitransformer.kernels.cpu.sums import row_sums
from minitransformer.kernels.cpu.threads import map_with_help
from minitransformer.nn import Layout, MultiHeadAttention, Noise, Scope, Tokens, Transformer
from minitransformer.nn.fusing import changed_parts
from minitransformer.ops.softmax import FORBIDDEN
from minitransformer.search.cache import CachedDecoder, Decoder

RUN_ROWS = 800  # fewer would fit a faster CPU cache, but Python's overhead would cost more
RUN_SOURCE_TOKENS = 1000
SAFE_TOTAL = 1e30  # far enough from overflow and underflow for the product that follows
IN_THE_TABLES = Tensor(np.empty((0, 0)))  # stands for the memory, whose keys and values are kept


def runs(sentences: int, rows: int, rows_a_run: int) -> list[slice]:
    """Equal chunks of sentences, which have this many rows in all."""
    count = min(sentences, math.ceil(rows / rows_a_run))
    return [slice(*ends) for ends in pairwise(sentences * i // count for i in range(count + 1))]


@dataclass(frozen=True)
class View:
    """What some sentences may read of a layer's buffer."""

    rows: np.ndarray  # (B, S)
    penalty: np.ndarray  # (B, H, K, S), added to the scores

    @staticmethod
    def of(rows: np.ndarray, sees: np.ndarray, model: Transformer) -> "View":
        penalty = ~sees[:, None] * model.embedding.table.dtype.type(FORBIDDEN)
        # Expanded once for all layers, because broadcasting along short rows is slow.
        return View(np.ascontiguousarray(rows), penalty.repeat(model.config.heads, axis=1))


class CachedAttention:
    """One attention layer with its buffer. The scale and the biases are folded as in training."""

    def __init__(self, layer: MultiHeadAttention, rows: int) -> None:
        self.heads, self.key_columns = layer.heads, layer.key.weight.shape[1]
        scale = (self.key_columns // self.heads) ** -0.5
        self.wq, self.bq = layer.query.weight.data * scale, layer.query.bias.data * scale
        self.wkv = np.concatenate([layer.key.weight.data, layer.value.weight.data], axis=1)
        self.wo = layer.output.weight.data
        self.bo = layer.value.bias.data @ self.wo + layer.output.bias.data
        self.table = np.empty((rows, self.wkv.shape[1]), self.wkv.dtype)

    def reserve(self, rows: int) -> None:
        if rows > len(self.table):
            old = self.table
            self.table = np.empty((2 * rows, old.shape[1]), old.dtype)
            self.table[: len(old)] = old

    def write_and_read(self, rows: np.ndarray, view: View, x: Tensor) -> Tensor:
        self.table[rows] = x.data @ self.wkv
        return self.read(view, x)

    def read(self, view: View, x: Tensor) -> Tensor:
        queries = x.data @ self.wq
        queries += self.bq
        sentences, _, beam, _ = view.penalty.shape
        grid = self.table.take(view.rows, axis=0)
        q = by_head(queries.reshape(sentences, beam, -1), self.heads)
        k = by_head(grid[..., : self.key_columns], self.heads)
        v = by_head(grid[..., self.key_columns :], self.heads)
        scores = q @ k.swapaxes(-1, -2)
        scores += view.penalty
        context = np.empty((sentences, beam, len(self.wo)), scores.dtype)
        np.matmul(softmax(scores), v, out=by_head(context, self.heads))
        y = context.reshape(sentences * beam, -1) @ self.wo
        y += self.bo
        return Tensor(y)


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
        self.model, self.length = model, 0
        layout, tokens = source.layout, len(source.ids)
        self.source_rows, self.source_lengths = layout.rows, layout.lengths
        self.ancestry = Ancestry(len(layout.lengths))
        self.prefixes = [CachedAttention(each.self_attention, 2 * tokens) for each in model.decoder]
        self.sources = [CachedAttention(each.cross_attention, tokens) for each in model.decoder]
        for run in runs(len(layout.lengths), tokens, RUN_SOURCE_TOKENS):
            first, part = layout.starts[run.start], Layout.of(layout.lengths[run])
            rows = slice(first, first + len(part.cells))
            memory = model.encode(Tokens(source.ids[rows], part), Noise()).data
            for layer in self.sources:
                np.matmul(memory, layer.wkv, out=layer.table[rows])

    def step(self, tokens: np.ndarray) -> np.ndarray:
        x = self.advance(tokens).reshape(tokens.size, -1)
        return (x @ self.model.embedding.table.data.T).reshape(*tokens.shape, -1)

    def advance(self, tokens: np.ndarray) -> np.ndarray:
        """The decoder's layers, on the new position alone. (B, K) -> (B, K, D)"""
        new_rows = self.ancestry.extend()
        for layer in self.prefixes:
            layer.reserve(new_rows[-1, -1] + 1)
        parts = map_with_help(
            lambda run: self._advance_run(run, tokens[run], new_rows[run].ravel()),
            runs(len(tokens), tokens.size, RUN_ROWS),
        )
        self.length += 1
        return np.concatenate(parts).reshape(*tokens.shape, -1)

    def _advance_run(self, run: slice, tokens: np.ndarray, new_rows: np.ndarray) -> np.ndarray:
        model, past = self.model, self.ancestry
        width, lengths = past.lengths[run].max(), self.source_lengths[run]
        prefix = View.of(past.rows[run, :width], past.sees[run, :, :width], model)
        real = np.arange(lengths.max()) < lengths[:, None, None]
        real = real.repeat(tokens.shape[1], axis=1)
        source = View.of(self.source_rows[run, : lengths.max()], real, model)

        prefixes, sources = iter(self.prefixes), iter(self.sources)

        def attend(layer: MultiHeadAttention, x: Tensor, memory: Tensor, scope: Scope) -> Tensor:
            if scope.causal:
                return next(prefixes).write_and_read(new_rows, prefix, x)
            return next(sources).read(source, x)

        layout = Layout.at(np.full(tokens.size, self.length, np.int32))
        newest = Tokens(tokens.ravel().astype(np.int32), layout)
        with pieces.only({**pieces.stand_ins(), "multi_head_attention": attend}):
            return model.decode(newest, IN_THE_TABLES, layout, Noise()).data

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.source_rows = self.source_rows[sentences]
        self.source_lengths = self.source_lengths[sentences]
        self.ancestry.select(sentences, parents)


def start_decoding(model: Transformer, source: Tokens) -> Decoder:
    if changed_parts(model) or any(
        attention.heads != model.config.heads
        for layer in model.decoder
        for attention in (layer.self_attention, layer.cross_attention)
    ):
        return CachedDecoder(model, source)
    return InPlaceDecoder(model, source)
