"""Same logits as search.CachedDecoder, from a cache that is written once and never moved.

Each step's product appends its keys and values to the cache. A hypothesis is a list of the rows
of its ancestors, so reordering the beam or dropping a sentence only changes those lists.
"""

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import Tensor
from minitransformer.backend import Array
from minitransformer.kernels.cuda.attention import head_widths, parameters_of, unfit_heads
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.launcher import FLOAT32, blocks, dense, kernel
from minitransformer.kernels.cuda.precision import by_reference, side_by_side, unfit
from minitransformer.kernels.cuda.products import product
from minitransformer.kernels.cuda.uploads import upload
from minitransformer.nn import Layout, MultiHeadAttention, Noise, Scope, Tokens, Transformer
from minitransformer.nn.fusing import changed_parts
from minitransformer.search.cache import CachedDecoder, Decoder

WARPS = 4
FIRST_STEPS = 16  # that the cache has room for; it doubles when full


def key_value_weights(layer: MultiHeadAttention) -> Array:
    return side_by_side([layer.key.weight.data, layer.value.weight.data], FLOAT32)


def attend(layer: MultiHeadAttention, x: Tensor, cache: Array, lists: tuple[Array, ...]) -> Tensor:
    """lists: the rows of each list, each list's length, and each hypothesis's list."""
    q, widths = product(dense(x.data), layer.query.weight.data), head_widths(layer)
    y = card().empty((len(q), layer.heads * widths["D_V"]), FLOAT32)
    arrays = y, q, cache, layer.query.bias.data, layer.value.bias.data, *lists
    numbers = lists[0].shape[1], len(q), layer.heads, widths["D_K"] ** -0.5
    kernel("cache", "attend_to_rows", FLOAT32, **widths)(
        blocks(len(q) * layer.heads, WARPS), 32 * WARPS, *arrays, *numbers
    )
    return layer.output(Tensor(y))


class AppendingDecoder:
    def __init__(self, model: Transformer, source: Tokens) -> None:
        self.model, self.layout = model, source.layout
        self.memory = model.encode(source, Noise())
        memory = dense(self.memory.data)
        self.sources = [
            product(memory, key_value_weights(layer.cross_attention)) for layer in model.decoder
        ]
        self.weights = [key_value_weights(layer.self_attention) for layer in model.decoder]
        self.sentences = np.arange(len(source.layout.lengths), dtype=np.int32)
        shape = FIRST_STEPS * len(self.sentences), self.weights[0].shape[1]
        self.prefixes = [card().empty(shape, FLOAT32) for _ in model.decoder]
        self.ancestors = np.empty((len(self.sentences), 1, 0), np.int32)  # (B, K, T)
        self.new_rows = slice(0, 0)

    def step(self, tokens: np.ndarray) -> Array:
        model, position = self.model, self.ancestors.shape[2]
        self.make_room(tokens.size)
        numbers = np.arange(tokens.size, dtype=np.int32)
        own_rows = (self.new_rows.start + numbers).reshape(*tokens.shape, 1)
        self.ancestors = np.concatenate([self.ancestors, own_rows], axis=2)
        ids, positions, sentences, *prefix_lists = upload(
            [
                tokens.ravel().astype(np.int32),
                np.full_like(numbers, position),
                self.sentences.repeat(tokens.shape[1]),
                self.ancestors.reshape(tokens.size, -1),
                np.full_like(numbers, position + 1),
                numbers,
            ]
        )
        source_lists = self.layout.rows, self.layout.lengths, sentences

        prefixes, sources = iter(range(len(self.prefixes))), iter(self.sources)

        def cached(layer: MultiHeadAttention, x: Tensor, memory: Tensor, scope: Scope) -> Tensor:
            if scope.causal:
                return self.read_prefix(next(prefixes), tuple(prefix_lists), x)
            return attend(layer, x, next(sources), source_lists)

        with pieces.only({**pieces.stand_ins(), "multi_head_attention": cached}):
            x = model.decode(Tokens(ids, Layout.at(positions)), self.memory, self.layout, Noise())
        return model.embedding.logits(x).data.reshape(*tokens.shape, -1)

    def make_room(self, rows: int) -> None:
        used = self.new_rows.stop
        self.new_rows = slice(used, used + rows)
        for index, cache in enumerate(self.prefixes):
            if used + rows > len(cache):
                self.prefixes[index] = card().empty((2 * (used + rows), cache.shape[1]), FLOAT32)
                card().xp.copyto(self.prefixes[index][:used], cache[:used])

    def read_prefix(self, index: int, lists: tuple[Array, ...], x: Tensor) -> Tensor:
        cache = self.prefixes[index]
        product(dense(x.data), self.weights[index], out=cache[self.new_rows])
        return attend(self.model.decoder[index].self_attention, x, cache, lists)

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.sentences = self.sentences[sentences]
        self.ancestors = self.ancestors[sentences[:, None], parents]


def start_decoding(model: Transformer, source: Tokens) -> Decoder:
    if changed_parts(model):
        return CachedDecoder(model, source)
    for layer in model.decoder:
        for attention in (layer.self_attention, layer.cross_attention):
            if reason := unfit([], parameters_of(attention)) or unfit_heads(attention):
                return by_reference("start_decoding", reason, model, source)
    return AppendingDecoder(model, source)
