"""Sentence pairs to measure on, and the inputs of each attention on them.

The decoder is given the reference translation, whose alignment is the one that is known.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import Tensor, no_grad
from minitransformer.data.text import Pair
from minitransformer.data.tokenizer import encode_validation
from minitransformer.experiments.heads.naming import sublayers
from minitransformer.inference.attention.weights import record
from minitransformer.inference.translator import Translator
from minitransformer.nn import Batch, Noise, Transformer
from minitransformer.nn.attention import MultiHeadAttention, attention
from minitransformer.nn.layout import Scope

BATCH_SENTENCES = 50


@dataclass(frozen=True)
class Sample:
    """Sentence pairs as one model's ids."""

    sources: list[list[int]]
    targets: list[list[int]]
    references: list[str]

    @staticmethod
    def of(translator: Translator, pairs: Sequence[Pair]) -> "Sample":
        tokenizer, longest = translator.tokenizer, translator.settings.max_length
        sources, targets, pairs = encode_validation(tokenizer, pairs, longest)
        return Sample(sources, targets, [reference for _, reference in pairs])

    def batches(self, translator: Translator) -> Iterator[Batch]:
        for start in range(0, len(self.sources), BATCH_SENTENCES):
            part = slice(start, start + BATCH_SENTENCES)
            yield Batch.of(self.sources[part], self.targets[part], translator.device.xp)


def weights_by_sentence(translator: Translator, sample: Sample) -> Iterator[dict[str, np.ndarray]]:
    """For each pair, each kind's (layers, heads, queries, keys), without padding."""
    for batch in sample.batches(translator):
        seen = record(translator.model, batch)
        lengths = batch.source.layout.lengths.tolist(), batch.prefix.layout.lengths.tolist()
        for row, (s, t) in enumerate(zip(*lengths, strict=True)):
            shapes = {"encoder": (s, s), "decoder": (t, t), "cross": (t, s)}
            yield {kind: seen[kind][row, :, :, :q, :k] for kind, (q, k) in shapes.items()}


class Visit(NamedTuple):
    """What one attention was given."""

    sublayer: MultiHeadAttention
    x: Tensor  # (N, D), where queries come from
    memory: Tensor  # (M, D), where keys and values come from
    scope: Scope

    def read(self, for_keys: Tensor, for_values: Tensor) -> Tensor:
        """The heads' outputs side by side, before W_O, given this memory. (N, H * d_v)"""
        layer = self.sublayer
        with pieces.only({}), no_grad():
            q, k, v = layer.query(self.x), layer.key(for_keys), layer.value(for_values)
            return attention(q, k, v, scope=self.scope, heads=layer.heads)


def visits(model: Transformer, batch: Batch) -> dict[tuple[str, int], Visit]:
    """By kind and layer."""
    seen = {}

    def remember(layer: MultiHeadAttention, x: Tensor, memory: Tensor, scope: Scope) -> Tensor:
        seen[layer] = Visit(layer, x, memory, scope)
        return pieces.REFERENCES["multi_head_attention"](layer, x, memory, scope)

    with pieces.only({"multi_head_attention": remember}), no_grad():
        model(batch, Noise())
    return {place: seen[sublayer] for place, sublayer in sublayers(model).items()}
