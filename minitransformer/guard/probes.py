"""Small made-up inputs, on which two ways of computing one model must agree."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from minitransformer.backend import Array, array_module
from minitransformer.nn import Module
from minitransformer.nn.module import set_data

LONGEST_PROBE = 256

_self_check = ContextVar("self_check", default=False)


def longest_probe(model: Any) -> int:
    """A step of a published model costs far more, and it is tried each time that it is opened."""
    return min(4 if is_pretrained(model) else LONGEST_PROBE, model.config.max_length)


def is_pretrained(model: Module) -> bool:
    return getattr(model, "pretrained", False) is True


def in_self_check() -> bool:
    """Whether the library is trying the model on made-up input, and not using it."""
    return _self_check.get()


@contextmanager
def self_check() -> Iterator[None]:
    token = _self_check.set(True)
    try:
        yield
    finally:
        _self_check.reset(token)


def random_sentences(vocab_size: int, *lengths: int, seed: int = 0) -> list[list[int]]:
    rng = np.random.default_rng([seed, *lengths])
    return [rng.integers(0, vocab_size, length).tolist() for length in lengths]


@contextmanager
def with_weights(model: Module, arrays: Mapping[str, Array]) -> Iterator[None]:
    """Within this block the model has these weights, and no gradient yet."""
    weights = model.all_weights()
    before = [(weight.data, weight.node) for weight in weights.values()]
    try:
        for name, weight in weights.items():
            set_data(weight, arrays[name])
        with self_check():
            yield
    finally:
        for weight, (data, node) in zip(weights.values(), before, strict=True):
            weight.data, weight.node = data, node


def perturbed(model: Module) -> AbstractContextManager[None]:
    """Within this block the weights have noise added, and no gradient yet.

    A weight that starts at zero would otherwise hide whatever code it multiplies.
    """
    arrays, rng = {}, np.random.default_rng(0)
    for name, weight in model.all_weights().items():
        if is_pretrained(model) and weight.data.any():  # it hides nothing, and may be huge
            arrays[name] = weight.data
            continue
        noise = rng.random(weight.shape, np.float32) - np.float32(0.5)
        noise *= 2 / np.sqrt(max(weight.shape)) if weight.ndim > 1 else 0.5
        arrays[name] = weight.data + array_module(weight.data).asarray(noise)
    return with_weights(model, arrays)
