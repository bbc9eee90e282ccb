"""The time of one layer's forward and backward pass, against the length of the sentences."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import Tensor
from minitransformer.experiments.layers.kinds import build, multiply_adds
from minitransformer.experiments.results import Row
from minitransformer.kernels.cpu.threads import blas_threads, core_count
from minitransformer.kernels.devices import Device
from minitransformer.nn import Layout
from minitransformer.pieces import Function, Table

Clock = Callable[[], float]


@dataclass(frozen=True)
class Timing:
    width: int
    lengths: tuple[int, ...]
    sentences: int = 8
    reach: int = 16
    repeats: int = 3
    seconds: float = 0.03  # a repeat goes on for at least this long, to outlast a clock's tick


def clock_of(device: Device) -> tuple[str, Clock]:
    """A name and a clock. On one core, process time leaves out other programs."""
    if device.name == "cpu":
        alone = core_count() == 1
        return ("processor time", time.process_time) if alone else ("wall time", time.perf_counter)

    def when_done() -> float:
        device.xp.cuda.Device().synchronize()  # a GPU's calls return before their work is done
        return time.perf_counter()

    return "wall time, synchronised", when_done


def seconds_each(work: Callable[[], None], clock: Clock, least: float) -> float:
    start, calls, elapsed = clock(), 0, 0.0
    while elapsed < least:
        work()
        calls, elapsed = calls + 1, clock() - start
    return elapsed / calls


@contextmanager
def no_collections() -> Iterator[None]:
    """As in timeit: a garbage collection would be counted in one repeat."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def noting_calls(table: Table, called: set[str]) -> Table:
    def noting(name: str) -> Function:
        def kernel(*args: Any, **kwargs: Any) -> Any:
            called.add(name)
            return table[name](*args, **kwargs)

        return kernel

    return {name: noting(name) for name in table}


def both_passes(layer: Any, length: int, timing: Timing, device: Device) -> Callable[[], None]:
    layout = Layout.of([length] * timing.sentences, device.xp)
    shape = (2, length * timing.sentences, timing.width)
    x, dy = device.xp.asarray(np.random.default_rng(0).standard_normal(shape, np.float32))
    return lambda: layer(Tensor(x, requires_grad=True), layout).backward(dy)


def time_layer(kind: str, timing: Timing, device: Device) -> Row:
    layer = build(kind, timing.width, reach=timing.reach, xp=device.xp)
    table, called = device.table(), set[str]()
    clock_name, clock = clock_of(device)
    seconds = []
    with blas_threads(core_count()), no_collections():
        for length in timing.lengths:
            work = both_passes(layer, length, timing, device)
            with pieces.only(noting_calls(table, called)):
                work()  # untimed, since the first pass compiles kernels and asks for memory
            with pieces.only(table):
                repeats = [seconds_each(work, clock, timing.seconds) for _ in range(timing.repeats)]
            seconds.append([float(f"{each:.4g}") for each in repeats])
    return {
        "kind": kind,
        "width": timing.width,
        "sentences": timing.sentences,
        "reach": timing.reach,
        "clock": clock_name,
        "kernels": sorted(called),
        "lengths": timing.lengths,
        "multiply_adds": [multiply_adds(kind, layer, timing.width, n) for n in timing.lengths],
        "seconds": seconds,
    }
