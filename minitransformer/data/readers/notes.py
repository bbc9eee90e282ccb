"""Notes about a file, which is read several times but should be reported on once."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from contextvars import ContextVar

from minitransformer.messages import note

_printed: ContextVar[set[str] | None] = ContextVar("printed", default=None)


@contextmanager
def without_repeats() -> Iterator[None]:
    """Within this block, `note_once` prints each message the first time only."""
    token = _printed.set(set())
    try:
        yield
    finally:
        _printed.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    """Print no notes. This is for a trial reading, whose notes the real one will print."""
    with without_repeats(), redirect_stderr(io.StringIO()):
        yield


def note_once(message: str) -> None:
    printed = _printed.get()
    if printed is None or message not in printed:
        note(message)
    if printed is not None:
        printed.add(message)
