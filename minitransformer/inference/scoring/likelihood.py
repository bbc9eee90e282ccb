"""The loss that is reported: the logarithm of the perplexity, whatever loss a model trains on."""

from typing import Any

from minitransformer.backend import array_module
from minitransformer.nn import Batch

LOGITS_AT_ONCE = 2**23


def tokens_at_once(vocab_size: int, most: int) -> int:
    return max(1, min(most, LOGITS_AT_ONCE // vocab_size))


def summed_cross_entropy(model: Any, batch: Batch) -> float:
    """From the logits, since `model.loss` may have further terms."""
    logits = model.logits(batch).data
    xp, shifted = array_module(logits), logits - logits.max(axis=1, keepdims=True)
    of_labels = shifted[xp.arange(len(shifted)), batch.labels]
    return float((xp.log(xp.exp(shifted, out=shifted).sum(axis=1)) - of_labels).sum())
