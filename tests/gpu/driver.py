"""A stand-in for the CUDA driver: memory, streams and graphs, and the rules for using them.

Work runs at once, or is recorded if its stream is being captured. A graph repeats that work with
the arguments and addresses that it had then. A broken rule is an event that begins with "fault:".
"""

import bisect
import ctypes
import itertools
from dataclasses import dataclass, field

libc = ctypes.CDLL(None)
libc.malloc.restype, libc.malloc.argtypes = ctypes.c_ssize_t, [ctypes.c_size_t]
libc.free.argtypes = [ctypes.c_ssize_t]


@dataclass(eq=False)
class Block:
    size: int
    pinned: bool
    freed: bool = False


@dataclass
class Graph:
    work: list = field(default_factory=list)
    blocks: set = field(default_factory=set)
    traffic: int = 0


class Driver:
    def __init__(self):
        self.computing = True  # if not, there is no memory and no work is done
        # "sync", "event", "upload", "copy", "fill", "graph", "product:name", "ours:name",
        # "cupy:name", "float64:name", "unknown:name" (a kernel without values) and "fault:why"
        self.events = []
        self.traffic = 0  # bytes that pass through all but products
        self.handles = itertools.count(4096, 16)
        self.blocks, self.starts, self.next_address = {}, [], 1 << 40
        self.graphs, self.capturing, self.recording = {}, 0, None
        self.busy = None  # the stream that has been given work since the last wait
        self.uploads, self.marks = [], {}  # from pinned memory, and not yet known to be over

    def fault(self, why):
        self.events.append(f"fault:{why}")

    def allocate(self, size, pinned=False):
        if self.computing or pinned:
            address = libc.malloc(size + 1)
            if self.computing and size < 1 << 24:
                ctypes.memset(address, 0xFF, size)  # NaN, for whatever reads before it writes
        else:
            address, self.next_address = self.next_address, self.next_address + size + 512
        self.blocks[address] = Block(size, pinned)
        bisect.insort(self.starts, address)
        return address

    def free(self, address):
        if self.capturing:
            self.fault("memory freed during a capture")
        block = self.blocks.pop(address)
        block.freed = True
        self.starts.remove(address)
        if self.computing or block.pinned:
            libc.free(address)

    def block_at(self, address):
        start = self.starts[bisect.bisect(self.starts, address) - 1]
        return self.blocks[start] if 0 <= address - start < self.blocks[start].size else None

    def submit(self, event, stream, work, addresses=(), traffic=0):
        self.events.append(event)
        if self.capturing:
            if stream != self.capturing:
                self.fault(f"{event} went to another stream than the one being captured")
            self.recording.work.append(work)
            self.recording.blocks.update(filter(None, map(self.block_at, addresses)))
        else:
            if self.busy not in (None, stream):
                self.fault(f"{event} does not wait for the work of another stream")
            self.busy = stream
            if self.computing:
                work()
        self.count(traffic)

    def count(self, traffic):
        (self.recording or self).traffic += traffic

    def copy(self, target, source, size, kind, stream=0):
        event = {1: "upload", 2: "sync"}.get(kind, "copy")  # a copy to the host waits
        if event != "copy" and self.capturing:
            self.fault("a transfer during a capture")
        block = self.block_at(source)
        if self.computing and block and block.pinned:
            self.uploads.append((next(self.handles), source, ctypes.string_at(source, size)))
        traffic = 2 * size if event == "copy" else 0
        self.submit(
            event, stream, lambda: ctypes.memmove(target, source, size), (target, source), traffic
        )
        if event == "sync":
            self.finish()

    def fill(self, address, value, size, stream=0):
        self.submit("fill", stream, lambda: ctypes.memset(address, value, size), [address], size)

    def wait(self):
        self.events.append("sync")
        self.finish()

    def finish(self):
        if self.capturing:
            self.fault("a wait during a capture")
        self.busy = None
        self.retire(next(self.handles))

    def record_event(self, event):
        self.events.append("event")
        self.marks[event] = next(self.handles)

    def wait_for_event(self, event):
        self.events.append("event")
        self.retire(self.marks[event])
        return 0

    def retire(self, mark):
        """Only now must the GPU have read the pinned memory of the uploads before the mark."""
        while self.uploads and self.uploads[0][0] < mark:
            _, source, sent = self.uploads.pop(0)
            if ctypes.string_at(source, len(sent)) != sent:
                self.fault("pinned memory was reused before its upload was over")

    def begin_capture(self, stream):
        self.capturing, self.recording = stream, Graph()

    def end_capture(self):
        handle = next(self.handles)
        self.graphs[handle], self.capturing, self.recording = self.recording, 0, None
        return handle

    def launch_graph(self, handle, stream):
        graph = self.graphs[handle]
        if any(block.freed for block in graph.blocks):
            self.fault("a graph uses memory that has been freed")
            return
        self.submit("graph", stream, lambda: [work() for work in graph.work], (), graph.traffic)
