"""Many small arrays to the device in one copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minitransformer.backend import Array
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.launcher import ALIGNMENT, blocks

SENDS_PER_EVENT = 16


def packed_size(arrays: Sequence[np.ndarray]) -> int:
    return sum(ALIGNMENT * blocks(array.nbytes, ALIGNMENT) for array in arrays)


def views(buffer: Array, arrays: Sequence[np.ndarray]) -> list[Array]:
    """Aligned parts of a buffer of bytes, with the shapes and dtypes of these arrays."""
    parts, start = [], 0
    for array in arrays:
        parts.append(buffer[start : start + array.nbytes].view(array.dtype).reshape(array.shape))
        start += packed_size([array])
    return parts


def packed(buffer: np.ndarray, arrays: Sequence[np.ndarray]) -> np.ndarray:
    for view, array in zip(views(buffer, arrays), arrays, strict=True):
        view[...] = array
    return buffer


def upload(arrays: Sequence[np.ndarray]) -> list[Array]:
    """Views of one device buffer. CuPy stages it in pinned memory, so the host does not wait."""
    host = packed(np.zeros(packed_size(arrays), np.uint8), arrays)
    return views(card().xp.asarray(host), arrays)


class Sender:
    """Uploads into a buffer that already exists, such as the inputs of a CUDA graph.

    The GPU reads the pinned memory later, so it is held until an event shows that the copy is
    over. Waiting for that event also keeps the host from running more than a few steps ahead.
    """

    def __init__(self) -> None:
        self.recent: list[np.ndarray] = []
        self.before_event: list[np.ndarray] = []
        self.event: Any = None

    def send(self, arrays: Sequence[np.ndarray], buffer: Array) -> None:
        if not arrays:
            return
        cuda = card().xp.cuda
        pinned = np.frombuffer(cuda.alloc_pinned_memory(buffer.size), np.uint8, buffer.size)
        buffer.set(packed(pinned, arrays), cuda.get_current_stream())
        self.recent.append(pinned)
        if len(self.recent) == SENDS_PER_EVENT:
            if self.event is not None:
                self.event.synchronize()
            self.before_event, self.recent = self.recent, []
            self.event = cuda.get_current_stream().record()
