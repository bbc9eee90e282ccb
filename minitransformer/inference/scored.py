"""Translations with the probability that the model gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from minitransformer import ops, pieces
from minitransformer.autograd import no_grad
from minitransformer.backend import to_host
from minitransformer.data.batches import token_batches
from minitransformer.inference.loading import Loaded
from minitransformer.kernels.cpu.threads import map_in_threads
from minitransformer.nn import Batch
from minitransformer.search.beam import length_penalty

BATCH_TOKENS = 2000
BATCH_LOGITS = 1 << 23  # tokens times the vocabulary's size, which bounds the memory


@dataclass(frozen=True)
class Translation:
    """Logarithms are natural. The tokens include the end token, unless the output was cut off."""

    text: str
    score: float  # log_probability over the length penalty: what beam search ranks by
    log_probability: float
    tokens: list[str] = field(repr=False)
    token_log_probabilities: list[float] = field(repr=False)
    ids: list[int] = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "ids"}


def scored(
    translator: Loaded, sources: list[list[int]], targets: list[list[int]], alpha: float
) -> list[Translation]:
    """Each target as a translation of its source, by the model's full forward pass."""
    xp, tokenizer = translator.device.xp, translator.tokenizer
    lengths = np.array([max(map(len, pair)) for pair in zip(sources, targets, strict=True)], int)

    def score_batch(indices: np.ndarray) -> list[np.ndarray]:
        batch = Batch.of([sources[i] for i in indices], [targets[i] for i in indices], xp)
        every = ops.log_softmax(translator.model.logits(batch)).data
        chosen = to_host(every[xp.arange(len(batch.labels)), batch.labels])
        return np.split(chosen.astype(float), np.cumsum([len(targets[i]) for i in indices[:-1]]))

    with pieces.using(translator.table), no_grad():
        batches = token_batches(lengths, min(BATCH_TOKENS, BATCH_LOGITS // tokenizer.size))
        results = map_in_threads(score_batch, batches, translator.threads)
        penalties = [float(length_penalty(len(ids), alpha)) for ids in targets]
    by_index = dict(zip(chain(*batches), chain(*results), strict=True))
    translations = []
    for index, (ids, text) in enumerate(zip(targets, tokenizer.decode(targets), strict=True)):
        each = by_index[index].tolist()
        total = sum(each)
        tokens = tokenizer.pieces(ids)
        translations.append(Translation(text, total / penalties[index], total, tokens, each, ids))
    return translations


def joined(sentences: Sequence[Translation], space: str) -> Translation:
    """The translation of a line, from those of its sentences. Their scores add up."""
    return Translation(
        space.join(each.text for each in sentences),
        sum(each.score for each in sentences),
        sum(each.log_probability for each in sentences),
        [token for each in sentences for token in each.tokens],
        [value for each in sentences for value in each.token_log_probabilities],
        [token for each in sentences for token in each.ids],
    )


def best_combinations(lists: Sequence[list[Translation]], count: int) -> list[list[Translation]]:
    """The best ways to take one translation from each sentence's list. The firsts come first."""
    ways: list[tuple[float, list[Translation]]] = [(0.0, [])]
    for choices in lists:
        first, *rest = [(total + new.score, way, new) for total, way in ways for new in choices]
        kept = [first, *sorted(rest, key=lambda each: -each[0])][:count]
        ways = [(total, [*way, new]) for total, way, new in kept]
    return [way for _, way in ways]
