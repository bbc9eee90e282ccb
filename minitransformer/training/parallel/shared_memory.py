"""Memory that a child process can map, and that the system frees when its last user ends.

multiprocessing.shared_memory leaves a name in /dev/shm, which only a further process can clean up
after a crash, and does not reserve its pages: a full /dev/shm then kills whoever touches one.
"""

import mmap
import os
import secrets
import sys
import weakref

import numpy as np

ALIGNMENT = 64  # a cache line, so that no two processes write to the same one


def aligned(size: int) -> int:
    return size + -size % ALIGNMENT


def nameless_file() -> int:
    if hasattr(os, "memfd_create"):  # Linux; it does not count against /dev/shm
        return os.memfd_create("minitransformer")
    import _posixshmem  # as multiprocessing does

    name = f"/{secrets.token_hex(8)}"
    descriptor = _posixshmem.shm_open(name, os.O_CREAT | os.O_EXCL | os.O_RDWR, mode=0o600)
    _posixshmem.shm_unlink(name)
    return descriptor


class SharedBlock:
    """`size` bytes of zeros, or an OSError. With the `handle` of a block, that block's bytes."""

    def __init__(self, size: int, handle: str | None = None) -> None:
        self.size, self.used = size, 0
        self.descriptors: tuple[int, ...] = ()  # which a child must inherit
        if sys.platform == "win32":
            self.handle = handle or f"minitransformer-{secrets.token_hex(8)}"
            memory = mmap.mmap(-1, size, tagname=self.handle)
        else:
            descriptor = int(handle) if handle else nameless_file()
            weakref.finalize(self, os.close, descriptor)
            if not handle:
                os.ftruncate(descriptor, size)
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(descriptor, 0, size)
            self.handle, self.descriptors = str(descriptor), (descriptor,)
            memory = mmap.mmap(descriptor, size)
        self.bytes = np.frombuffer(memory, np.uint8)

    def zeros_like(self, array: np.ndarray) -> np.ndarray:
        start, self.used = self.used, self.used + aligned(array.nbytes)
        return self.view_like(array, start)

    def copy_of(self, array: np.ndarray) -> np.ndarray:
        shared = self.zeros_like(array)
        shared[...] = array
        return shared

    def offset_of(self, view: np.ndarray) -> int:
        """Of a contiguous array in this block."""
        return view.ctypes.data - self.bytes.ctypes.data

    def view_like(self, array: np.ndarray, offset: int) -> np.ndarray:
        return np.ndarray(array.shape, array.dtype, self.bytes, offset)
