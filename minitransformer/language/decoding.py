"""The next token's logits, with the keys and values of earlier tokens kept.

Positions end at max_length. A text that outgrows them goes on from its newest half, which moves to
the start of the window. Keys and values depend on positions, so that half is read again.
"""

from collections.abc import Iterator
from types import ModuleType

import numpy as np

from minitransformer.backend import Array, to_host
from minitransformer.data.tokenizer import END
from minitransformer.guard.probes import longest_probe, random_sentences
from minitransformer.language.model import LanguageModel
from minitransformer.language.windows import batch_of
from minitransformer.nn import Batch, Noise
from minitransformer.nn.layout import START
from minitransformer.pieces import piece
from minitransformer.search.cache import KeyValueCache


@piece
def slide_context(context: list[int], token: int, max_length: int) -> list[int]:
    """The context with one more token. START takes a position, so max_length - 1 tokens fit."""
    context = [*context, token]
    return context if len(context) < max_length else context[-(max_length // 2) :]


class FullPass:
    """Runs the model on the whole context each time: slow, and right for any model."""

    def __init__(self, model: LanguageModel, xp: ModuleType = np, first: int = START) -> None:
        """`first` is the input that comes before the context."""
        self.model, self.xp, self.first = model, xp, first

    def next_logits(self, context: list[int]) -> np.ndarray:
        """-> (V,)"""
        # A batch shifts its labels right, which puts START first and drops this END.
        batch = batch_of([[*context, END]], self.xp)
        batch.prefix.ids[0] = self.first
        return to_host(self.model.logits(batch).data[-1])


class CachedPass(FullPass):
    """Runs it on the newest token alone, if the context is the last one and that token."""

    def __init__(self, model: LanguageModel, xp: ModuleType = np, first: int = START) -> None:
        super().__init__(model, xp, first)
        self.inputs: list[int] = []  # whose keys and values are kept
        self.cache = KeyValueCache(xp)

    def next_logits(self, context: list[int]) -> np.ndarray:
        inputs = [self.first, *context]
        if inputs[:-1] != self.inputs:
            self.cache = KeyValueCache(self.xp)
        new, self.inputs = inputs[self.cache.length :], inputs
        with self.cache.extended_by(np.array([[new]])) as tokens:
            x = self.model(Batch(tokens, tokens, labels=None), Noise())
        return to_host(self.model.embedding.logits(x[-1:]).data[0])


def generated_steps(
    model: LanguageModel, xp: ModuleType = np
) -> Iterator[tuple[int, Array, Array]]:
    """For the guard: each position of a made-up text, its cached logits, and the full pass's."""
    length = longest_probe(model)
    [window] = random_sentences(model.config.vocab_size, length)
    expected, cached = model.logits(batch_of([window], xp)).data, CachedPass(model, xp)
    for position in range(min(2, length - 1), length):
        yield position, cached.next_logits(window[:position]), expected[position]
