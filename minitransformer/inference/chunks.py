"""Cut a stream of lines into chunks: large when lines are plenty, at once when they are typed."""

import queue
import threading
from collections.abc import Iterable, Iterator
from typing import TypeAlias

FIRST_CHUNK = 4  # small, so that the first answer comes quickly
GROWTH = 32
LARGEST_CHUNK = 2048
CHUNK_CHARACTERS = 1_000_000  # a chunk ends with the line that passes this
PATIENCE_SECONDS = 0.03

Arrivals: TypeAlias = queue.Queue[str | Exception | None]  # None follows the last line


def arriving_chunks(lines: Iterable[str]) -> Iterator[list[str]]:
    """A chunk ends when it is full or the lines pause. An error comes after the lines before it."""
    # A thread, because Windows cannot ask a pipe whether reading it would block.
    arrived: Arrivals = queue.Queue(LARGEST_CHUNK)
    abandoned = threading.Event()

    def read() -> None:
        characters = 0
        try:
            for line in lines:
                arrived.put(line)
                if abandoned.is_set():
                    return
                if (characters := characters + len(line)) > CHUNK_CHARACTERS:
                    arrived.join()  # the queue bounds only the number of lines
                    characters = 0
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    try:
        yield from _chunks_of(arrived)
    finally:
        abandoned.set()
        while not arrived.empty():  # the reader may be waiting for room
            arrived.get()
            arrived.task_done()


def _chunks_of(arrived: Arrivals) -> Iterator[list[str]]:
    chunk: list[str] = []
    size, characters = FIRST_CHUNK, 0
    while True:
        try:
            item = arrived.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            if chunk:
                yield chunk
                chunk, characters = [], 0
            continue
        arrived.task_done()
        if not isinstance(item, str):
            break
        chunk.append(item)
        characters += len(item)
        if len(chunk) == size or characters > CHUNK_CHARACTERS:
            yield chunk
            chunk, characters, size = [], 0, min(size * GROWTH, LARGEST_CHUNK)
    if chunk:
        yield chunk
    if item is not None:
        raise item


def chunks_of_pairs(pairs: Iterable[tuple[str, str]]) -> Iterator[list[tuple[str, str]]]:
    """Chunks within the same bounds, for files, which never keep their reader waiting."""
    chunk, characters = [], 0
    for pair in pairs:
        chunk.append(pair)
        characters += sum(map(len, pair))
        if len(chunk) == LARGEST_CHUNK or characters > CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
