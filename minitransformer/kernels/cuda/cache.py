"""Same logits as search.CachedDecoder, from a cache that is written once and never moved.

Each step appends its keys and values to the cache. A hypothesis is a list of the rows of its
ancestors, so reordering the beam or dropping a sentence only changes those lists. The source's keys
and values are made once, so a step gives the layers a memory of no rows.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import Array
from minitransformer.guard.changes import has_users_parts
from minitransformer.kernels.covers import require_covered
from minitransformer.kernels.cuda.attention import parameters_of, unfit_heads
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.launcher import FLOAT32, blocks, dense, kernel
from minitransformer.kernels.cuda.precision import by_reference, unfit
from minitransformer.kernels.cuda.uploads import upload
from minitransformer.nn import Noise, Scope, Tokens, Transformer
from minitransformer.nn.cache import Attend, caching
from minitransformer.search.cache import CachedDecoder, Decoder

WARPS = 4
FIRST_STEPS = 16  # that the cache has room for; it doubles when full


def attend_to_rows(
    q: Array, kept: list[Array], lists: Any, heads: int, bias: Array | None = None
) -> Tensor:
    """lists: the rows of each list, each list's length, and each hypothesis's list."""
    keys, values = kept
    widths = {"D_K": keys.shape[1] // heads, "D_V": values.shape[1] // heads}
    y = card().empty((len(q), values.shape[1]), FLOAT32)
    numbers = lists[0].shape[1], len(q), heads, widths["D_K"] ** -0.5
    kernel("cache", "attend_to_rows", FLOAT32, **widths)(
        blocks(len(q) * heads, WARPS), 32 * WARPS, y, q, keys, values, bias, *lists, *numbers
    )
    return Tensor(y)


class AppendingDecoder:
    def __init__(self, model: Transformer, source: Tokens) -> None:
        self.model, self.source = model, source.layout
        self.sentences = np.arange(len(source.layout.lengths), dtype=np.int32)
        memory, room = model.encode(source, Noise()), FIRST_STEPS * len(self.sentences)
        self.no_memory = Tensor(card().empty((0, memory.shape[1]), FLOAT32))
        self.sources, self.prefixes = [], []  # for each layer, [keys, values]
        for layer in model.decoder:
            cross, own = layer.cross_attention, layer.self_attention
            self.sources.append([dense(each(memory).data) for each in (cross.key, cross.value)])
            widths = (each.weight.shape[1] for each in (own.key, own.value))
            self.prefixes.append([card().empty((room, width), FLOAT32) for width in widths])
        self.ancestors = np.empty((len(self.sentences), 1, 0), np.int32)  # (B, K, T)
        self.new_rows = slice(0, 0)

    def step(self, tokens: np.ndarray) -> Array:
        model, position = self.model, self.ancestors.shape[2]
        self.make_room(tokens.size)
        numbers = np.arange(tokens.size, dtype=np.int32)
        own_rows = (self.new_rows.start + numbers).reshape(*tokens.shape, 1)
        self.ancestors = np.concatenate([self.ancestors, own_rows], axis=2)
        ids, positions, sentences, *self.prefix_lists = upload(
            [
                tokens.ravel().astype(np.int32),
                np.full_like(numbers, position),
                self.sentences.repeat(tokens.shape[1]),
                self.ancestors.reshape(tokens.size, -1),
                np.full_like(numbers, position + 1),
                numbers,
            ]
        )
        self.source_lists = self.source.rows, self.source.lengths, sentences
        self.next_prefix, self.next_source = iter(self.prefixes), iter(self.sources)
        # The library's layers read only the positions, so no more of a layout is uploaded.
        layout = replace(self.source, positions=positions)
        with caching(self, layout, self.source):
            x = model.decode(Tokens(ids, layout), self.no_memory, self.source, Noise())
        return model.embedding.logits(x).data.reshape(*tokens.shape, -1)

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
            return attend_to_rows(dense(q.data), next(self.next_source), self.source_lists, heads)
        xp, kept, added = card().xp, next(self.next_prefix), None
        for buffer, new in zip(kept, (k, v), strict=True):
            xp.copyto(buffer[self.new_rows], new.data)
        if bias is not None:
            offsets = xp.arange(1 - self.ancestors.shape[2], 1)
            added = dense(bias.data[xp.maximum(offsets + len(bias) // 2, 0)])
        return attend_to_rows(dense(q.data), kept, self.prefix_lists, heads, added)

    def make_room(self, rows: int) -> None:
        used = self.new_rows.stop
        self.new_rows = slice(used, used + rows)
        for kept in self.prefixes:
            for index, old in enumerate(kept):
                if used + rows > len(old):
                    kept[index] = card().empty((2 * (used + rows), old.shape[1]), FLOAT32)
                    card().xp.copyto(kept[index][:used], old[:used])

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.sentences = self.sentences[sentences]
        self.ancestors = self.ancestors[sentences[:, None], parents]


def start_decoding(model: Transformer, source: Tokens) -> Decoder:
    if has_users_parts(model):
        return CachedDecoder(model, source)
    for layer in model.decoder:
        for attention in (layer.self_attention, layer.cross_attention):
            if reason := unfit([], parameters_of(attention)) or unfit_heads(attention):
                return by_reference("start_decoding", reason, model, source)
    return AppendingDecoder(model, source)
