"""Same logits as search.CachedDecoder, from a cache that is written once and read in place.

Every hypothesis of a sentence appends to one shared list of slots and attends to all of it,
under a mask that shows only its ancestors. Reordering the beam then permutes that small mask,
not the keys and values. When sentences finish, the last ones move into their places.
"""

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.kernels.cpu.attention import by_head, softmax_keys_first
from minitransformer.nn import Tokens, Transformer
from minitransformer.ops.softmax import FORBIDDEN
from minitransformer.search.cache import CachedDecoder

# Room at first for a beam of 4 to grow as long as the source. By then few sentences are left,
# so doubling is cheap, while memory that is never used is not free.
SLOTS_PER_SOURCE_TOKEN = 4


class InPlaceDecoder(CachedDecoder):
    def __init__(self, model: Transformer, source: Tokens) -> None:
        super().__init__(model, source)
        config, (sentences, longest) = model.config, self.real.shape
        self.dtype = model.embedding.table.dtype
        self.scale = config.key_width**-0.5
        self.sources = [[np.ascontiguousarray(array) for array in pair] for pair in self.sources]
        self.prefixes = [
            [
                np.empty(
                    (sentences, self.heads, SLOTS_PER_SOURCE_TOKEN * longest, width), self.dtype
                )
                for width in (config.key_width, config.value_width)
            ]
            for _ in model.decoder
        ]
        # For a few rows, BLAS would spend longer on transposing the table than on the product.
        self.output_weight = np.ascontiguousarray(model.embedding.table.data.T)
        self.order = np.arange(sentences)  # the search's row for each place in the cache
        # Added to the scores: (S, B, 1) for the source, and (slots, B, K) for the prefix.
        self.padding = np.where(self.real.T, 0, FORBIDDEN).astype(self.dtype)[:, :, None]
        self.ancestry = np.empty((0, sentences, 1), self.dtype)

    def step(self, tokens: np.ndarray) -> np.ndarray:
        return (self.advance(tokens).data @ self.output_weight).reshape(*tokens.shape, -1)

    def advance(self, tokens: np.ndarray) -> Tensor:
        sentences, beam = tokens.shape
        own_slot = np.where(np.eye(beam, dtype=bool), 0, FORBIDDEN).astype(self.dtype)
        new_slots = np.broadcast_to(own_slot[:, None, :], (beam, sentences, beam))
        self.ancestry = np.concatenate([self.ancestry, new_slots])
        while len(self.ancestry) > self.prefixes[0][0].shape[2]:
            self.prefixes = [[self._doubled(array) for array in pair] for pair in self.prefixes]
        # Spelled out for each head, because adding along an axis as short as K is slow.
        self.prefix_mask = np.repeat(self.ancestry[:, :, None, :], self.heads, axis=2)
        source_mask = np.repeat(self.padding, self.heads * beam, axis=2)
        self.source_mask = source_mask.reshape(-1, sentences, self.heads, beam)
        x = super().advance(tokens[self.order]).data.reshape(sentences, beam, -1)
        return Tensor(x[np.argsort(self.order)].reshape(sentences * beam, -1))

    def _doubled(self, array: np.ndarray) -> np.ndarray:
        sentences, (_, heads, slots, width) = len(self.order), array.shape
        larger = np.empty((sentences, heads, 2 * slots, width), self.dtype)
        larger[:, :, :slots] = array[:sentences]
        return larger

    def _by_head(self, rows: np.ndarray) -> np.ndarray:
        """(B * K, H * d) -> (B, H, K, d)"""
        return by_head(rows.reshape(len(self.order), -1, rows.shape[1]), self.heads)

    def _attend(self, q: np.ndarray, cache: list[np.ndarray], mask: np.ndarray) -> Tensor:
        slots, sentences, _, beam = mask.shape
        k, v = (array[:sentences, :, :slots] for array in cache)
        weights = np.empty_like(mask)
        np.matmul(k, self._by_head(q).swapaxes(-1, -2), out=weights.transpose(1, 2, 0, 3))
        weights *= self.scale
        weights += mask
        softmax_keys_first(weights)
        context = np.empty((sentences * beam, self.heads * v.shape[-1]), self.dtype)
        np.matmul(weights.transpose(1, 2, 3, 0), v, out=self._by_head(context))
        return Tensor(context)

    def read_prefix(self, index: int, x: Tensor) -> Tensor:
        layer, cache = self.model.decoder[index].self_attention, self.prefixes[index]
        slots, sentences, beam = self.ancestry.shape
        for array, project in zip(cache, (layer.key, layer.value), strict=True):
            array[:sentences, :, slots - beam : slots] = self._by_head(project(x).data)
        return layer.output(self._attend(layer.query(x).data, cache, self.prefix_mask))

    def read_source(self, index: int, x: Tensor) -> Tensor:
        layer, cache = self.model.decoder[index].cross_attention, self.sources[index]
        return layer.output(self._attend(layer.query(x).data, cache, self.source_mask))

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        count = len(sentences)
        old_places = np.argsort(self.order)[sentences]
        new_places, movers = old_places.copy(), old_places >= count
        if movers.any():
            new_places[movers] = np.setdiff1d(np.arange(count), old_places)
            for used, pairs in ((None, self.sources), (len(self.ancestry), self.prefixes)):
                for array in (array for pair in pairs for array in pair):
                    array[new_places[movers], :, :used] = array[old_places[movers], :, :used]
        self.order = np.argsort(new_places)
        origins = old_places[self.order]
        self.padding = self.padding[:, origins]
        self.ancestry = self.ancestry[:, origins[:, None], parents[self.order]]
