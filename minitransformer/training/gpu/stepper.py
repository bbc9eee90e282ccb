"""A training step on a GPU, in mixed precision, that never waits for the GPU.

The host only queues work, so it prepares the next batch while the GPU is still on this one. All
that changes from step to step goes up in two copies, the batch and the rate. What follows each,
`learn` and `Updater.step`, touches device memory only and can be captured in a CUDA graph.
"""

import inspect
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import Tensor
from minitransformer.backend import Array, to_host
from minitransformer.data.batches import Pairs
from minitransformer.data.sentences import Sentences
from minitransformer.kernels.cuda.adam import (
    FIRST_SCALE,
    SKIP_LIMIT,
    Counts,
    Plan,
    Updater,
    adam_update,
)
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.dropout import seed_of, seeds_on_device
from minitransformer.kernels.cuda.guards import check_ahead
from minitransformer.kernels.cuda.launcher import FLOAT32
from minitransformer.kernels.cuda.loss import multiply_add, scale_gradient
from minitransformer.kernels.cuda.precision import (
    Precision,
    computing_in,
    dtype_named,
    precisions_of,
)
from minitransformer.kernels.cuda.uploads import upload
from minitransformer.kernels.devices import Device
from minitransformer.messages import UserError, note
from minitransformer.nn import Batch, Layout, Noise, Tokens, Transformer
from minitransformer.pieces import REFERENCES, Table
from minitransformer.randomness import Key, Purpose
from minitransformer.runs.settings import Settings
from minitransformer.training.step import Stepper, accumulate_gradients

ACTIVATION_SHARE = 0.5  # of the memory that the weights leave; the rest is slack for the pool
# Their pieces are handed no activation during a step.
OUTSIDE_THE_GRAPH = tuple(
    f"minitransformer.{part}" for part in ("optim", "data", "search", "inference", "training")
)


@dataclass(frozen=True)
class Work:
    """One shard of a batch, on the device."""

    micro_batches: list[tuple[Batch, Key]]
    seeds: dict[Key, Array]
    tokens: int
    per_token: Array  # 1 / tokens


def choose_precision(settings: Settings, device: Device, table: Table) -> Precision:
    offered, name = precisions_of(card().capability), settings.precision
    if name != "auto" and name not in offered:
        raise UserError(f"{card().name} has no {name}. Use --set precision={offered[0]}.")
    tuned = {kernel.function for kernel in device.kernels}
    if tuned.isdisjoint(table.values()):
        if name not in ("auto", "float32"):
            note(f"The reference ops compute in float32, so precision={name} has no effect.")
        return Precision()
    dtype = dtype_named(offered[0] if name == "auto" else name)
    # Activations stay 16-bit only where kernels hand them straight to kernels.
    foreign = any(function not in tuned and in_graph(piece) for piece, function in table.items())
    return Precision(dtype, FLOAT32 if foreign else dtype)


def in_graph(piece: str) -> bool:
    return piece not in REFERENCES or not REFERENCES[piece].__module__.startswith(OUTSIDE_THE_GRAPH)


def as_views(sentences: list[list[int]]) -> list[Any]:
    """Slices of one array, which NumPy joins much faster than it does lists."""
    flat = Sentences.of(sentences)
    return [flat.tokens[start:end] for start, end in pairwise(flat.offsets.tolist())]


def arrays_of(batch: Batch) -> list[np.ndarray]:
    sides = batch.source, batch.prefix
    return [*(a for side in sides for a in (side.ids, *vars(side.layout).values())), batch.labels]


def batch_of(arrays: Iterator[Array]) -> Batch:
    """The reverse of arrays_of."""
    source, prefix = (
        Tokens(next(arrays), Layout(*(next(arrays) for _ in Layout.__dataclass_fields__)))
        for _ in range(2)
    )
    return Batch(source, prefix, next(arrays))


class GpuStepper(Stepper):
    """Only the steps are in mixed precision: validation and translation stay in float32."""

    def __init__(
        self, model: Transformer, settings: Settings, seed: int, device: Device, table: Table
    ) -> None:
        self.precision = choose_precision(settings, device, table)
        self.failed = check_ahead(table, settings.model, self.precision)
        super().__init__(model, settings, seed, device, table)
        scaled = self.precision.products == np.float16
        self.updater = Updater(self.optimizer, settings.weight_decay, scaled=scaled)
        self.fused = inspect.unwrap(table.get("adam_update", id)) is adam_update
        self.step_table = {**table, "output_loss": self.scaled_loss} if scaled else table

    def scaled_loss(self, *arguments: Any, **constants: Any) -> Tensor:
        loss = self.table.get("output_loss", REFERENCES["output_loss"])(*arguments, **constants)
        return scale_gradient(loss, factor=self.updater.loss_scale)

    @property
    def micro_tokens(self) -> int:
        """As many as fit. Worked out from the card's size, so that a resumed run cuts alike."""
        s = self.settings
        if s.micro_tokens:
            return s.micro_tokens
        # The numbers that backward keeps for a source and a target token.
        numbers = s.layers * (24 * max(s.d_model, s.heads * s.key_width) + 2 * s.d_ff)
        numbers += s.vocab_size
        as_written = not {"multi_head_attention", "output_loss"} <= self.table.keys() - self.failed
        per_token = numbers * self.precision.between.itemsize * (6 if as_written else 1)
        room = ACTIVATION_SHARE * (card().memory - 5 * self.optimizer.weights.nbytes)
        return max(s.max_length, min(s.batch_tokens, int(room / per_token)))

    @contextmanager
    def advice_on_memory(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise UserError(
                f"The GPU ran out of memory. Try --set micro_tokens={self.micro_tokens // 2 or 1}, "
                "which keeps the batch and cuts it into smaller parts.\n"
                "nvidia-smi shows whether another program holds some of the memory."
            ) from None

    def accumulate(
        self, pairs: Pairs, tokens: int, step: int, shard: int = 0, shards: int = 1
    ) -> Array:
        """In float16 the gradients come out times the loss scale, which `update` removes."""
        with self.advice_on_memory():
            return self.learn(self.prepare(pairs, tokens, step, shard, shards))

    def prepare(self, pairs: Pairs, tokens: int, step: int, shard: int, shards: int) -> Work:
        parts = pairs.split(min(len(pairs), math.ceil(pairs.padded_tokens / self.micro_tokens)))
        keys = [
            Key(self.seed, Purpose.DROPOUT, step, shard + i * shards) for i in range(len(parts))
        ]
        host = [np.array(1 / tokens, FLOAT32), *map(seed_of, keys)]
        for part in parts:
            host += arrays_of(Batch.of(as_views(part.sources), as_views(part.targets)))
        arrays = iter(upload(host))
        per_token, seeds = next(arrays), {key: next(arrays) for key in keys}
        return Work([(batch_of(arrays), key) for key in keys], seeds, tokens, per_token)

    def learn(self, work: Work) -> Array:
        """The mean loss, or NaN once float16 has overflowed for too long, which ends the run."""
        smoothing, total = self.settings.smoothing, self.updater.health
        parts = [(batch, Noise(self.settings.dropout, key)) for batch, key in work.micro_batches]
        with pieces.using(self.step_table), computing_in(self.precision):  # noqa: SIM117
            with seeds_on_device(work.seeds):
                if "accumulate_gradients" in self.table:
                    return total + accumulate_gradients(self.model, parts, work.tokens, smoothing)
                for batch, noise in parts:
                    loss = self.model.loss(batch, noise, smoothing)
                    loss.backward(work.per_token)
                    total = multiply_add(loss.data, work.per_token, total)
        return total if parts else total.copy()

    def update(self, rate: float) -> None:
        if self.fused:
            self.optimizer.steps += 1  # until `state` has heard which were skipped
            self.updater.step(*upload([np.array(rate, FLOAT32)]))
            return
        if self.updater.scaled:  # a learner's Adam cannot skip by itself, so here the host waits
            self.updater.decide(*upload([np.array(rate, FLOAT32)]))
            plan = Plan(*to_host(self.updater.plan).tolist())
            if plan.skip:
                self.optimizer.gradients.fill(0)
                return
            self.optimizer.gradients *= plan.unscale
        super().update(rate)

    def state(self) -> tuple[dict[str, Array], dict[str, Any]]:
        counts, loss_scale = self.updater.get()
        if self.fused:
            self.optimizer.steps = counts.steps
        arrays, facts = super().state()
        if self.updater.scaled:
            facts["loss_scale"] = [loss_scale, counts.clean_in_a_row, counts.skipped]
        return arrays, facts

    def restore(self, arrays: dict[str, Array], facts: dict[str, Any]) -> None:
        super().restore(arrays, facts)
        loss_scale, clean, skipped = facts.get("loss_scale", (FIRST_SCALE, 0, 0))
        self.updater.set(Counts(facts["steps"], clean_in_a_row=clean, skipped=skipped), loss_scale)

    def close(self) -> None:
        if not self.updater.scaled:
            return
        counts, _ = self.updater.get()
        if counts.skipped_in_a_row >= SKIP_LIMIT:
            others = " or ".join(n for n in precisions_of(card().capability) if n != "float16")
            note(
                f"float16 overflowed on {SKIP_LIMIT} steps in a row, at every loss scale. "
                f"Resume with --set precision={others}."
            )
        elif counts.skipped:
            note(f"float16 overflowed on {counts.skipped:,} step(s), which were skipped.")
