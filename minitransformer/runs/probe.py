"""Noticing that the code which opens a run computes another model than the code that trained it.

A run stores a few logits for made-up tokens. They are computed on the host by the readable code,
with made-up weights, so they depend on the code alone: not on the device, on how far the run has
come, or on the precision in which its weights are kept.
"""

import zlib
from typing import Any, TypedDict

import numpy as np

from minitransformer.autograd import no_grad
from minitransformer.guard.comparison import agree
from minitransformer.guard.probes import with_weights
from minitransformer.nn import Batch

TOKENS, LOGITS_KEPT = 72, 48
POOL = 65_521  # numbers to fill weights from; a prime, so that the rows of a matrix differ
# Processors differ by about 1e-6 of the largest logit, and changed formulas by 1e-2 or more.
TOLERANCE = 1e-3


class Probe(TypedDict):
    tokens: int
    logits: list[float]


def probe_logits(model: Any, tokens: int, jitter: float = 0.0) -> np.ndarray:
    """For a long and a short pair of sentences. Stored probes rely on every detail. -> (N, V)"""
    rng = np.random.RandomState(2017)  # unlike Generator's, its numbers are promised to stay
    pool = (rng.random_sample(POOL) - 0.5) * 12**0.5
    ids = (rng.random_sample((2, tokens + 2)) * model.config.vocab_size).astype(int).tolist()
    pool = (pool * (1 + jitter * rng.standard_normal(POOL))).astype(np.float32)

    def made_up(name: str, shape: tuple[int, ...]) -> np.ndarray:
        numbers = np.resize(np.roll(pool, zlib.crc32(name.encode()) % POOL), shape)
        numbers *= shape[-1] ** -0.5 if len(shape) > 1 else 0.2
        numbers += name.endswith("gain")
        return numbers

    weights = {name: made_up(name, weight.shape) for name, weight in model.all_weights().items()}
    batch = Batch.of([ids[0][:tokens], ids[0][tokens:]], [ids[1][tokens:], ids[1][:tokens]])
    with with_weights(model, weights), no_grad():
        return np.asarray(model.logits(batch).data)


def some_of(logits: np.ndarray) -> np.ndarray:
    rows, columns = (np.arange(LOGITS_KEPT) * size // LOGITS_KEPT for size in logits.shape)
    return logits[rows, columns]


def take_probe(model: Any) -> Probe | None:
    """None for a model that draws random numbers or magnifies rounding: it would fail its own."""
    tokens = min(TOKENS, model.config.max_length)
    logits, again = (some_of(probe_logits(model, tokens, jitter)) for jitter in (0, 1e-6))
    if not (np.isfinite(logits).all() and agree(again, logits, TOLERANCE / 10)):
        return None
    return {"tokens": tokens, "logits": [round(float(logit), 5) for logit in logits]}


def passes(model: Any, probe: Probe) -> bool:
    if probe["tokens"] > model.config.max_length:  # lowered by hand in config.json
        return True
    logits = some_of(probe_logits(model, probe["tokens"]))
    return agree(logits, np.array(probe["logits"]), TOLERANCE)
