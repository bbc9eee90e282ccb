"""Decoding one position at a time, with the keys and values of earlier ones kept.

The causal mask means that a new token changes nothing before it, so a step only has to run the
decoder on the new position. B sentences each have K hypotheses, which share their source.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import Array, array_module, to_host
from minitransformer.nn import Layout, Noise, Scope, Tokens, Transformer
from minitransformer.pieces import piece
from minitransformer.search.uncached import unless_uncacheable


class Decoder(Protocol):
    """All that a search asks of a model. It begins with one hypothesis for each sentence."""

    def step(self, tokens: np.ndarray) -> Array:
        """Extend each hypothesis by its token, and score the next. (B, K) -> logits (B, K, V)"""

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        """Go on with these sentences (B',) and, in each, copies of these hypotheses (B', K')."""


@piece
def extend_cache(cache: Array | None, new: Array) -> Array:
    """cache: (B, K, H, T, d), or None at first; new: (B, K, H, 1, d) -> (B, K, H, T + 1, d)"""
    return new if cache is None else array_module(new).concatenate([cache, new], axis=-2)


@piece
def reorder_cache(cache: Array, sentences: Array, parents: Array) -> Array:
    """Give each new hypothesis its parent's past. (B, K, H, T, d) -> (B', K', H, T, d)"""
    return cache[sentences[:, None], parents]


@dataclass(frozen=True)
class Newest(Layout):
    """The layout of one step: each sentence's K newest tokens. It hands attention the cache."""

    cache: Any = field(default=None)


class CachedDecoder:
    """A Transformer's decoder with the key-value cache of one batch. The model keeps no state."""

    def __init__(self, model: Transformer, source: Tokens) -> None:
        self.model, self.xp = model, array_module(source.ids)
        self.memory, self.source = model.encode(source, Noise()), source.layout
        self.length = 0  # the next token's position
        self.cached = 0  # how many positions the cache holds
        self.prefixes: list[list[Array]] = []  # for each self-attention, [keys, values]

    def step(self, tokens: np.ndarray) -> Array:
        logits = self.model.embedding.logits(self.advance(tokens))
        return logits.data.reshape(*tokens.shape, -1)

    def advance(self, tokens: np.ndarray) -> Tensor:
        """The decoder's layers, on the new position alone. (B, K) -> (B * K, D)"""
        (sentences, beam), xp = tokens.shape, self.xp
        now = {"positions": xp.full(tokens.size, self.length, np.int32)}
        self.length, self.cached = self.length + 1, self.cached + 1
        # To self-attention, each hypothesis is a sentence: one query, and all its keys so far.
        queries = replace(Layout.of([1] * tokens.size, xp), **now)
        self.scope = Scope(queries, Layout.of([self.cached] * tokens.size, xp))
        self.shape, self.layer = tokens.shape, 0
        # To encoder-decoder attention, a sentence's K hypotheses are its K queries.
        layout = Newest(**vars(Layout.of([beam] * sentences, xp)) | now, cache=self)
        prefix = Tokens(xp.asarray(tokens.ravel(), np.int32), layout)
        return self.model.decode(prefix, self.memory, self.source, Noise())

    def extend(self, k: Tensor, v: Tensor, heads: int) -> tuple[Tensor, Tensor, Scope]:
        """Add a layer's newest keys and values, and return all of them, packed.

        The scope needs no causal mask: there are no later positions yet.
        """
        if self.cached == 1:
            self.prefixes.append([None, None])
        cache = self.prefixes[self.layer]
        self.layer += 1
        cache[0] = extend_cache(cache[0], k.data.reshape(*self.shape, heads, 1, -1))
        cache[1] = extend_cache(cache[1], v.data.reshape(*self.shape, heads, 1, -1))
        rows = k.shape[0] * self.cached
        k, v = (Tensor(array.swapaxes(2, 3).reshape(rows, -1)) for array in cache)
        return k, v, self.scope

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        if len(sentences) == 0:
            return
        kept = Layout.of(to_host(self.source.lengths)[sentences], self.xp)
        sentences, parents = self.xp.asarray(sentences), self.xp.asarray(parents)
        rows = self.source.rows[sentences, : kept.rows.shape[1]].ravel()[kept.cells]
        self.memory, self.source = Tensor(self.memory.data[rows]), kept
        self.prefixes = [
            [reorder_cache(array, sentences, parents) for array in pair] for pair in self.prefixes
        ]


@unless_uncacheable
@piece
def start_decoding(model: Transformer, source: Tokens) -> Decoder:
    """Encode a batch of source sentences, ready for a search."""
    return CachedDecoder(model, source)
