"""Named terms of the training loss, added up between two rows of metrics."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import to_host
from minitransformer.messages import UserError

MOST_TERMS = 32


class Terms:
    """The totals stay on the device, in one array, so that a step never waits for a GPU."""

    def __init__(self, xp: ModuleType) -> None:
        self.totals = xp.zeros(MOST_TERMS, np.float32)
        self.places: dict[str, int] = {}
        self.tokens = 0
        self.lock = threading.Lock()

    @contextmanager
    def collecting(self, step: int, tokens: int) -> Iterator[None]:
        """Around the passes over this many target tokens."""
        with self.lock:
            self.tokens += tokens
        token = _collecting.set((self, step))
        try:
            yield
        finally:
            _collecting.reset(token)

    def add(self, name: str, term: Tensor) -> None:
        with self.lock:
            if name not in self.places and len(self.places) == MOST_TERMS:
                raise UserError(f"log_term({name!r}): a run logs at most {MOST_TERMS} terms.")
            place = self.places.setdefault(name, len(self.places))
            self.totals[place : place + 1] += term.data.reshape(1)

    def take_means(self) -> dict[str, float]:
        """Of each term per target token, as the loss is, since the last call."""
        totals, tokens = to_host(self.totals).tolist() if self.places else [], self.tokens
        self.totals.fill(0)
        self.tokens = 0
        return {name: totals[place] / max(tokens, 1) for name, place in sorted(self.places.items())}


_collecting: ContextVar[tuple[Terms | None, int | None]] = ContextVar("step", default=(None, None))


def current_step() -> int | None:
    """The training step whose forward or backward pass is running, if any is."""
    return _collecting.get()[1]


def log_term(name: str, term: Tensor) -> Tensor:
    """Return `term`, and in a training step log it under this name, per target token.

    Like the loss, a term is one number: a sum over the tokens of the batch.
    """
    if not isinstance(term, Tensor) or term.data.size != 1:
        raise UserError(f"log_term({name!r}) takes a Tensor of one number: sum it over the tokens.")
    if terms := _collecting.get()[0]:
        terms.add(name, term)
    return term
