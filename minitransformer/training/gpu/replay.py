"""Doing a job by replaying a CUDA graph, once that is seen to give what launching gives.

The first time that a shape comes up, the job is launched and then captured. The second time, with
other values, the replay is compared with a launch. From then on it is one upload and one call.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from minitransformer.backend import Array, to_host
from minitransformer.guard.comparison import Tolerance, first_difference, norm
from minitransformer.guard.probes import self_check
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.graphs import GraphMemory
from minitransformer.kernels.cuda.uploads import Sender, packed_size, views
from minitransformer.messages import note
from minitransformer.training.gpu.frozen import PythonState, blame, shared_generators

MOST_GRAPHS = 100  # of one job; further shapes are launched
# A job is launched for good if its graphs go stale this often, with no calm stretch in between.
MOST_RESTARTS, CALM_RUNS = 40, 200


def of_norm(arrays: float, numbers: float) -> Tolerance:
    """A share of an array's norm, and a share of a single number."""
    return Tolerance(arrays, norm, floor=0, of_a_number=numbers)


def differ(found: Iterable[Any], expected: Iterable[Any], within: Tolerance) -> bool:
    both = zip(found, expected, strict=True)
    return bool(first_difference((("a result", *pair) for pair in both), within))


def difference(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """In float32, and 0 where an infinity or a NaN has stayed as it was."""
    with np.errstate(all="ignore"):
        change = np.asarray(new.astype(np.float32, copy=False) - old.astype(np.float32, copy=False))
    if not np.isfinite(change).all():
        change[(new == old) | ((new != new) & (old != old))] = 0
    return change


class Work(NamedTuple):
    """One run of a job. All three functions do the same, and leave their results in place."""

    values: list[np.ndarray]  # all that differs between runs; a graph serves one set of shapes
    launch: Callable[[], Any]  # as without graphs
    warm_up: Callable[[list[Array]], Any]  # given the values on the device; it fills any caches
    capture: Callable[[list[Array]], Any]  # with no other value that differs between runs


@dataclass
class Captured:
    graph: Any
    inputs: Array
    calls: list[Counter[str]]  # what one run adds to each of the job's counters
    trusted: bool = False


class Job:
    """A part of the step that has graphs of its own. `results` are the arrays that it changes."""

    def __init__(
        self, title: str, memory: GraphMemory, results: Sequence[Array], tolerance: Tolerance
    ) -> None:
        self.title, self.memory, self.results, self.tolerance = title, memory, results, tolerance
        self.graphs: dict[Hashable, Captured] = {}
        self.sender, self.refused = Sender(), False
        self.code: Mapping[str, Any] = {}
        self.counters: list[Counter[str]] = []  # of the calls of --use
        self.state, self.generators = PythonState({}), shared_generators()
        self.version = memory.version
        self.changed_state: set[Hashable] = set()  # the shapes whose last launch did
        self.restarts = self.calm_runs = 0

    def use(self, code: Mapping[str, Any]) -> bool:
        """Name the pieces and models that the job runs. Returns whether they are other ones."""
        if self.refused or code == self.code:
            return False
        self.code, self.state = code, PythonState(code)
        counters = (getattr(each, "calls", None) for each in code.values())
        self.counters = list({id(c): c for c in counters if isinstance(c, Counter)}.values())
        self.restart("its pieces keep being replaced")
        return True

    def restart(self, reason: str) -> None:
        if self.graphs:
            self.graphs.clear()
            self.restarts, self.calm_runs = self.restarts + 1, 0
            if self.restarts >= MOST_RESTARTS:
                self.refuse(reason)

    def refuse(self, reason: str) -> None:
        if self.refused:
            return
        note(f"{self.title} runs without a CUDA graph, which is slower: {reason}.")
        self.refused = True
        self.graphs.clear()
        self.memory.release()

    def drop_stale_graphs(self, *, after_work: bool = True) -> str:
        """Returns what has changed in Python since the last call, if anything has."""
        earlier, generators = self.state, shared_generators()
        if not earlier.is_current():
            self.state = PythonState(self.code)
        change = "" if self.state is earlier else self.state.change_since(earlier)
        if after_work and generators != self.generators:  # between runs, anyone may draw
            change = f"{self.suspects()} draws random numbers on the host"
        self.generators = generators
        if change or self.version != self.memory.version:
            self.restart(change or "the memory that its graphs use keeps changing")
        self.version = self.memory.version
        return change

    def run(self, work: Work) -> None:
        if not self.refused:
            self.drop_stale_graphs(after_work=False)
        shape = tuple((value.shape, value.dtype) for value in work.values)
        captured = self.graphs.get(shape)
        if self.refused:
            work.launch()
        elif captured is None:
            self.launch_and_capture(shape, work)
        elif captured.trusted or self.passes_check(captured, work):
            self.replay(captured, work)
        else:
            with nullcontext() if self.refused else self.memory.in_use():
                work.launch()
        self.calm_runs += 1
        if self.calm_runs == CALM_RUNS:
            self.restarts = 0

    def replay(self, captured: Captured, work: Work) -> None:
        self.sender.send(work.values, captured.inputs)
        captured.graph.launch(card().xp.cuda.get_current_stream())
        for counter, calls in zip(self.counters, captured.calls, strict=True):
            counter.update(calls)

    def launch_and_capture(self, shape: Hashable, work: Work) -> None:
        inputs = card().empty(packed_size(work.values), np.uint8)
        self.sender.send(work.values, inputs)
        arrays = views(inputs, work.values)
        with self.memory.in_use():
            work.warm_up(arrays)
        self.memory.consolidate()
        if change := self.drop_stale_graphs():  # once, this may be a cache that was filled
            if shape in self.changed_state:
                self.refuse(change)
            self.changed_state.add(shape)
            return
        self.changed_state.discard(shape)
        if self.refused or len(self.graphs) >= MOST_GRAPHS:
            return
        counts = [counter.copy() for counter in self.counters]
        try:
            graph = self.memory.capture(lambda: work.capture(arrays))
        except Exception as error:  # the launch went well, so capturing is what it cannot bear
            self.refuse(blame(error))
            return
        finally:
            calls = [now - then for now, then in zip(self.counters, counts, strict=True)]
            for counter, uncounted in zip(self.counters, calls, strict=True):
                counter.subtract(uncounted)
        intact = self.version == self.memory.version
        if (change := self.drop_stale_graphs()) or not intact:
            self.refuse(change or f"{self.suspects()} keeps an array from step to step")
        else:
            self.graphs[shape] = Captured(graph, inputs, calls)

    def changes(self, work: Callable[[], Any]) -> list[np.ndarray]:
        """What `work` adds to the results and to the user's own arrays, which are then put back."""
        arrays, changes = [*self.results, *self.state.arrays], []
        before = [to_host(array) for array in arrays]
        try:
            with self.memory.in_use(), self_check():
                work()
        finally:
            for array, old in zip(arrays, before, strict=True):
                changes.append(difference(to_host(array), old))
                if changes[-1].any():
                    array[...] = card().xp.asarray(old)
        return changes

    def passes_check(self, captured: Captured, work: Work) -> bool:
        # The replay goes first, because the launch may move memory that the graph uses.
        found = self.changes(lambda: self.replay(captured, work))
        expected = self.changes(work.launch)
        if not all(np.isfinite(change).all() for change in expected):
            return False  # float16 overflowed, so this run shows nothing
        if differ(found, expected, self.tolerance):
            self.refuse(f"a replay differs from a launch; {self.suspects()} may be the cause")
            return False
        self.drop_stale_graphs()
        captured.trusted = True
        return any(each is captured for each in self.graphs.values())

    def suspects(self) -> str:
        return " or ".join(self.state.users) or "the library"
