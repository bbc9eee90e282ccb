"""CUDA graphs: a recorded sequence of launches, which one call to the driver repeats.

A graph holds addresses, not arrays. Its temporaries go back to the memory pool as it is captured,
and every replay overwrites them. So graphs have a pool of their own, which they share because
they run one at a time, and whatever else uses that pool must leave nothing in it.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from minitransformer.kernels.cuda.card import card

HEADROOM = 1.25  # the pool's one block, as a multiple of the most that has been in use


class GraphMemory:
    """The pool and the stream of some graphs. When `version` changes, none of them is safe."""

    def __init__(self) -> None:
        self.cuda = card().xp.cuda
        self.stream = self.cuda.Stream()  # the default stream cannot be captured
        self.pool = self.cuda.MemoryPool(self.new_block)
        self.version = 0
        self.obtained = 0  # bytes from the driver
        self.peak = self.reserved = 0

    def new_block(self, size: int) -> Any:
        block = self.cuda.MemoryPointer(self.cuda.Memory(size), 0)
        self.obtained += size
        return block

    def allocate(self, size: int) -> Any:
        memory = self.pool.malloc(size)
        self.peak = max(self.peak, self.pool.used_bytes())
        return memory

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Work on the graphs' stream and in their pool. Waits for the GPU before and after."""
        self.cuda.Device().synchronize()
        card().xp.get_default_memory_pool().free_all_blocks()
        used = self.pool.used_bytes()
        try:
            with self.stream, self.cuda.using_allocator(self.allocate):
                yield
        finally:
            self.cuda.Device().synchronize()
            if self.pool.used_bytes() != used:
                gc.collect()
            # An array that is still alive may lie where an older graph writes. And a pool that
            # runs short gives its free blocks back to the driver, though graphs refer to them.
            if self.pool.used_bytes() != used or self.pool.total_bytes() != self.obtained:
                self.version += 1
                self.obtained = self.pool.total_bytes()

    def consolidate(self) -> None:
        """Make the pool one block. Blocks cut for one shape would be too small for the next."""
        if self.peak > self.reserved:
            size = int(HEADROOM * self.peak)
            self.release()
            self.reserved = size
            with self.stream, suppress(MemoryError):  # free blocks belong to a stream
                self.pool.malloc(self.reserved)
            self.obtained = self.pool.total_bytes()

    def capture(self, work: Callable[[], Any]) -> Any:
        """A graph of what `work` launches. Its Python runs now, and its kernels do not."""
        with self.in_use():
            self.stream.begin_capture()
            try:
                work()
            except BaseException:
                with suppress(RuntimeError):  # CUDA's own report of the same failure
                    self.stream.end_capture()
                raise
            return self.stream.end_capture()

    def release(self) -> None:
        self.cuda.Device().synchronize()
        self.pool.free_all_blocks()
        self.version += 1
        self.obtained, self.peak, self.reserved = self.pool.total_bytes(), 0, 0
