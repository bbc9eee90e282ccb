"""Using every core: independent shards of work side by side, each with one BLAS thread.

At the sizes that a CPU trains, BLAS's own threads speed up only the products, and not by much.
Nor can threads each have several: OpenBLAS runs threaded products one at a time, and where its
lock for that fails, as in several releases, the products are silently wrong.
"""

import contextvars
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

T = TypeVar("T")


@cache
def blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@cache
def core_count() -> int:
    """As many as BLAS would use, since it heeds CPU affinity and OMP_NUM_THREADS."""
    if seen := [library["num_threads"] for library in blas().info()]:
        return max(seen)
    # threadpoolctl cannot see Apple's Accelerate.
    asked, cores = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0], os.cpu_count() or 1
    return min(int(asked) or cores, cores) if asked.strip().isdecimal() else cores


@cache
def keep_freed_memory() -> None:
    """Stop glibc from returning each step's arrays to the system, only to fault them in again.

    Freeing one large block raises its thresholds to that size. Elsewhere this does nothing.
    """
    np.empty(31 << 20, np.uint8)


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    core_count()  # asked before the limit hides the answer
    keep_freed_memory()
    with blas().limit(limits=count):
        yield


@dataclass
class Crew:
    """The threads of one map_in_threads, and its jobs."""

    pool: ThreadPoolExecutor
    size: int
    jobs: list[Future[Any]] = field(default_factory=list)

    def start(self, work: Callable[[], T]) -> Future[T]:
        return self.pool.submit(contextvars.copy_context().run, work)

    @property
    def idle(self) -> int:
        unfinished = sum(not job.done() for job in self.jobs)
        return max(0, self.size - unfinished) if self.jobs else 0


_crew: contextvars.ContextVar[Crew | None] = contextvars.ContextVar("crew", default=None)


def map_in_threads(function: Callable[[Any], T], items: Sequence[Any], threads: int) -> list[T]:
    """function of each item, in order, under the caller's table of pieces."""
    workers = max(1, min(threads, len(items)))
    with blas_threads(max(1, threads) if workers == 1 else 1):
        if workers == 1:
            return [function(item) for item in items]
        crew = Crew(ThreadPoolExecutor(workers), workers)
        token = _crew.set(crew)
        try:
            crew.jobs = [crew.start(partial(function, item)) for item in items]
            return [job.result() for job in crew.jobs]
        finally:
            _crew.reset(token)
            crew.pool.shutdown(cancel_futures=True)


def map_with_help(function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """function of each item, in order. Inside map_in_threads, threads with nothing left join in.

    Cores differ in speed and batches in cost, so one thread always finishes first.
    """
    waiting, results = deque(enumerate(items)), {}

    def work() -> None:
        while True:
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            results[index] = function(item)

    crew = _crew.get()
    helpers = [crew.start(work) for _ in range(min(crew.idle, len(items) - 1))] if crew else []
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(items))]


class Team:
    """Threads that stay between steps, the caller's among them. Alone, it gives BLAS the cores."""

    def __init__(self, size: int, cores: int) -> None:
        self.size, self.cores_each = size, cores if size == 1 else 1
        self.pool = ThreadPoolExecutor(max(1, size - 1))

    def each(self, function: Callable[[int], T]) -> list[T]:
        """function of each member's number, under the caller's table of pieces."""
        with blas_threads(self.cores_each):
            jobs = [
                self.pool.submit(contextvars.copy_context().run, function, member)
                for member in range(1, self.size)
            ]
            try:
                return [function(0), *(job.result() for job in jobs)]
            finally:
                wait(jobs)

    def close(self) -> None:
        self.pool.shutdown()
