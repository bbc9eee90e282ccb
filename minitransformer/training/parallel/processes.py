"""The step of threads.py, with each thread's forward and backward pass in a worker process.

Threads take turns at Python's interpreter lock, and processes do not. The weights and gradients
lie in shared memory, so a step sends a worker only its sentences. Summing and updating stay on
the threads. A worker computes the same bits as its thread would, so the threads do the work until
the workers are ready, and take it back whenever a worker fails or would not run the user's code.
"""

import hashlib
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from minitransformer import pieces
from minitransformer.backend import Array
from minitransformer.data.batches import Pairs
from minitransformer.guard.changes import changed_parts
from minitransformer.guard.comparison import first_difference
from minitransformer.kernels.cpu.threads import Team
from minitransformer.kernels.devices import Device
from minitransformer.messages import note
from minitransformer.nn import ModelConfig, Transformer
from minitransformer.optim import Adam
from minitransformer.pieces import Table
from minitransformer.runs.settings import Settings
from minitransformer.training.parallel.fingerprint import Watch, differing_global, outline
from minitransformer.training.parallel.shared_memory import SharedBlock, aligned
from minitransformer.training.parallel.threads import ShardedStepper
from minitransformer.training.parallel.worker import MODELS, Worker, WorkerFailed, recipe
from minitransformer.training.step import Examples

FEWEST_CORES = 4  # on fewer, what threads lose at the lock is not worth the workers' memory
WIDEST = 256  # a wider model spends nearly all its time in products, without the lock
START_AFTER_SECONDS = 1.0  # of steps, so that a very short run starts no process
WORKER_BYTES = 64 * 2**20  # Python, NumPy and BLAS's buffers, in each worker
# No shard calls these, so a user's version of one runs in this process in any case.
OUTSIDE_A_SHARD = (pieces.SEARCH | pieces.TRAINER | {"build"}) - pieces.PASSES


def shard_pieces(table: Table) -> Table:
    return {name: function for name, function in table.items() if name not in OUTSIDE_A_SHARD}


def workers_can_run(model: Transformer, table: Table) -> bool:
    """A user's layer or piece may print, count or read a global, so it stays in this process."""
    if changed_parts(model) or pieces.own_pieces(shard_pieces(table)):
        return False
    return type(model) in MODELS.values() and type(model.config) is ModelConfig


def note_threads(reason: str) -> None:
    note(f"Training on threads, which may be slower than processes: {reason}.")


def frozen_weights(model: Transformer) -> list[Any]:
    return [weight for weight in model.all_weights().values() if not weight.requires_grad]


class ProcessStepper(ShardedStepper):
    """Raises OSError, with the model untouched, if there is too little shared memory."""

    def __init__(
        self,
        model: Transformer,
        settings: Settings,
        seed: int,
        device: Device,
        table: Table,
        team: Team,
    ) -> None:
        frozen = sum(aligned(4 * weight.data.size) for weight in frozen_weights(model))
        self.block = SharedBlock(frozen + (1 + team.size) * aligned(4 * model.parameter_count()))
        super().__init__(model, settings, seed, device, table, team)
        self.processes: dict[int, Worker] = {}  # by shard; this process keeps shard 0
        self.starting: list[Future[Any]] = []
        self.checked: set[int] = set()
        self.watch: Watch | None = None  # set once all workers are ready
        self.failure: str | None = None
        self.seconds, self.started = 0.0, False

    def flatten(self) -> tuple[Array, Array]:
        weights, gradients = super().flatten()
        weights, gradients = self.block.copy_of(weights), self.block.zeros_like(gradients)
        self.model.bind(weights, gradients)
        for weight in frozen_weights(self.model):
            weight.data = self.block.copy_of(weight.data)
        return weights, gradients

    def spare_gradients(self) -> np.ndarray:
        return self.block.zeros_like(self.gradients)

    @property
    def workers_in_use(self) -> int:
        return len(self.checked)

    def start_workers(self, wait: bool = False) -> None:
        self.started, pool = True, ThreadPoolExecutor(self.team.size)
        try:
            for shard in range(1, self.team.size):
                self.processes[shard] = worker = Worker(self.block)
                message = recipe(self.workers[shard], shard_pieces(self.table), self.block)
                self.starting.append(pool.submit(worker.ask, message))
        except OSError as error:
            self.stop_workers(f"a worker cannot be started ({error})")
        finally:
            pool.shutdown(wait)

    def stop_workers(self, reason: str | None = None) -> None:
        for worker in self.processes.values():
            worker.stop()
        self.processes, self.starting, self.checked, self.watch = {}, [], set(), None
        self.started, self.failure = True, None
        if reason:
            note_threads(reason)

    def check_code(self) -> None:
        """Once the workers are ready, use them for as long as their code is this process's."""
        try:
            first, *others = (job.result() for job in self.starting)
        except WorkerFailed as error:
            return self.stop_workers(str(error))
        their_outline, their_code = first
        self.watch = self.watch or Watch(their_code)
        if shard_pieces(pieces.stand_ins()) != shard_pieces(self.table):
            self.stop_workers("other pieces are now in use")
        elif self.watch.changed():
            ours = outline(self.model, shard_pieces(self.table))
            names = sorted(ours.keys() | their_outline.keys())
            parts = ((name, their_outline.get(name), ours.get(name)) for name in names)
            if name := first_difference(parts, tolerance=None) or differing_global(their_code):
                self.stop_workers(f"{name} is not the same in a new process")
            elif any(other != first for other in others):
                self.stop_workers("the library's files changed while the workers started")

    def accumulate(
        self, pairs: Examples, tokens: int, step: int, shard: int = 0, shards: int = 1
    ) -> Array:
        # A worker is sent only sentences, so the threads keep a batch that brings its own loss.
        if not self.started and self.seconds >= START_AFTER_SECONDS and isinstance(pairs, Pairs):
            self.start_workers()
        if self.starting and all(job.done() for job in self.starting):
            self.check_code()
        began = time.monotonic()
        loss = super().accumulate(pairs, tokens, step, shard, shards)
        self.seconds += time.monotonic() - began
        if self.failure:
            self.stop_workers(self.failure)
        return loss

    def accumulate_shard(self, index: int, pairs: Examples, *numbers: int) -> Array:
        if not (self.watch and index and len(pairs) and isinstance(pairs, Pairs)):
            return super().accumulate_shard(index, pairs, *numbers)
        gradients, theirs = self.shard_gradients[index], None
        try:
            loss = self.processes[index].accumulate(pairs, *numbers)
            if index in self.checked:
                return loss
            theirs = digest(loss, gradients)
        except WorkerFailed as error:
            self.failure = str(error)
        # A worker's first shard is done again here, to compare, and so is one that it failed at.
        gradients.fill(0)
        loss = super().accumulate_shard(index, pairs, *numbers)
        if theirs == digest(loss, gradients):
            self.checked.add(index)
        elif theirs:
            self.failure = "a worker's gradient differed from this process's"
        return loss

    def close(self) -> None:
        self.stop_workers()
        super().close()
        if not self.workers:
            return
        # Or the model would keep every shard's gradients alive, and share its weights with a fork.
        self.weights, self.gradients = self.weights.copy(), np.zeros(len(self.weights), "float32")
        self.model.bind(self.weights, self.gradients)
        if isinstance(self.optimizer, Adam):
            self.optimizer.weights, self.optimizer.gradients = self.weights, self.gradients
        for weight in frozen_weights(self.model):
            weight.data = weight.data.copy()
        self.workers, self.shard_gradients = [], []
        del self.block


def digest(loss: Array, gradients: np.ndarray) -> bytes:
    return np.asarray(loss).tobytes() + hashlib.sha256(gradients.data).digest()
