"""What a CPU training step would gain from 8 and 16 cores, on generated batches.

    python benchmarks/cores.py [small] [tiny] [base]     the lock's share, and the projection
    python benchmarks/cores.py --race [--cores N]        threads beside processes, by the clock

The first uses the CPU time of one thread, so other work on the machine disturbs it little. It
needs a C compiler, and Linux or macOS. The second needs a quiet machine. See docs/parallel.md.

A timer on CPU time samples whether the thread holds the interpreter lock. A projected step is one
shard's CPU time, plus half the CPU time of summing and Adam, on the assumption that two cores
saturate the memory there. For threads, mean value analysis adds the wait for the lock.
"""

import argparse
import ctypes
import math
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from minitransformer import pieces
from minitransformer.data.batches import Pairs
from minitransformer.kernels.cpu.threads import Team, blas_threads, core_count
from minitransformer.kernels.devices import CPU
from minitransformer.nn import Transformer
from minitransformer.runs.presets import PRESETS
from minitransformer.runs.settings import Settings
from minitransformer.training.parallel.processes import ProcessStepper
from minitransformer.training.parallel.threads import TOKENS_AT_ONCE, ShardedStepper, shard_count
from minitransformer.training.step import Stepper

RATE = 1e-4
LENGTH = 16  # of the longest sentence in a batch; typical of Multi30k
MEMORY_GAIN = 2  # assumed: summing and Adam are bound by memory, which two cores keep busy

# Python's own signal handlers wait for the lock, so they would always find it held.
SAMPLER = """
#include <signal.h>
#include <string.h>
int PyGILState_Check(void);
volatile long samples, held;
static void sample(int number) { samples++; held += PyGILState_Check(); }
void install(void) {
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_handler = sample;
    action.sa_flags = SA_RESTART;
    sigaction(SIGPROF, &action, 0);
}
"""


@cache
def sampler() -> tuple[ctypes.c_long, ctypes.c_long]:
    """Two counters: the ticks of CPU time, and those at which the running thread held the lock."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sampler.so"
        flags = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
        command = ["cc", "-shared", "-fPIC", *flags, "-o", str(path), "-x", "c", "-"]
        subprocess.run(command, input=SAMPLER.encode(), check=True)
        library = ctypes.CDLL(str(path))
    library.install()
    return ctypes.c_long.in_dll(library, "samples"), ctypes.c_long.in_dll(library, "held")


@dataclass(frozen=True)
class Cost:
    seconds: float  # of CPU time, for one call
    locked: float  # the share of it with the lock held
    samples: int


def measure(works: list[Callable[[], object]], seconds: float) -> list[Cost]:
    """The functions take turns, so that a drift in the machine's speed reaches all alike."""
    samples, held = sampler()
    totals = np.zeros((len(works), 4))
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
    while totals[:, 0].min() < seconds:
        turn = totals[:, 0].argmin()
        before = np.array([time.thread_time(), held.value, samples.value, 0])
        works[turn]()
        totals[turn] += np.array([time.thread_time(), held.value, samples.value, 1]) - before
    signal.setitimer(signal.ITIMER_PROF, 0)
    return [
        Cost(spent / calls, locked / ticks, int(ticks)) for spent, locked, ticks, calls in totals
    ]


def check_sampler() -> None:
    a = np.ones((600, 600), np.float32)
    python, product = measure([lambda: sum(range(10**5)), lambda: a @ a], 0.4)
    print(f"Controls: plain Python holds the lock {python.locked:.0%} of its time, ", end="")
    print(f"and one large product {product.locked:.0%}.\n")


def generated(settings: Settings, tokens: int) -> Pairs:
    rng = np.random.default_rng(0)

    def side() -> list[list[int]]:
        lengths = rng.integers(LENGTH - 3, LENGTH + 1, tokens // LENGTH)
        return [rng.integers(2, settings.vocab_size, length).tolist() for length in lengths]

    return Pairs(side(), side())


def slowdown(threads: int, locked: float) -> float:
    """How much longer a thread takes when it queues for one lock, by mean value analysis."""
    queue, cycle = 0.0, 1.0
    for count in range(1, threads + 1):
        at_lock = locked * (1 + queue)
        cycle = 1 - locked + at_lock
        queue = count * at_lock / cycle
    return cycle


class OneThread(Team):
    """Takes every member's turn itself, so that the thread's CPU time is that of them all."""

    def each(self, function: Callable[[int], object]) -> list:
        return [function(member) for member in range(self.size)]


def project(preset: str, seconds: float) -> None:
    settings = PRESETS[preset]
    batch = generated(settings, settings.batch_tokens)
    model = Transformer(settings.model)
    counts = {1: 1} | {cores: shard_count(model, settings, cores) for cores in (8, 16)}
    team = OneThread(max(counts.values()), 1)
    one_core_limit = Stepper(model, settings, 0, CPU, {}).micro_tokens
    # Told of no limit on the micro-batch, since the ones below are cut already.
    whole = replace(settings, micro_tokens=settings.batch_tokens)
    stepper = ShardedStepper(model, whole, 0, CPU, CPU.table(), team)

    # A shard's micro-batches are alike, so one stands for all.
    micro_batches, sizes = {}, {}
    for cores, shards in counts.items():
        shard = batch.split(shards)[0]
        limit = min(one_core_limit, TOKENS_AT_ONCE // shards)
        part = shard.split(math.ceil(shard.padded_tokens / limit))[0]
        # Sizes within a fifth of each other share one measurement, scaled by the sentences.
        near = (size for size in micro_batches if abs(size - len(part)) <= size / 5)
        size = next(near, len(part))
        micro_batches.setdefault(size, part)
        sizes[cores] = size, len(shard) / size

    works = [partial(team.each, stepper.sum_slice), partial(stepper.update, RATE)]
    works += [
        partial(stepper.accumulate_shard, 0, part, batch.target_tokens, 1)
        for part in micro_batches.values()
    ]
    for work in works[:2]:  # so that no page is touched for the first time later
        work()
    summing, adam, *costs = measure(works, seconds)
    by_size = dict(zip(micro_batches, costs, strict=True))

    alone = by_size[sizes[1][0]].seconds * sizes[1][1] + adam.seconds
    for cores, shards in counts.items():
        cost = by_size[sizes[cores][0]]
        shard_seconds = cost.seconds * sizes[cores][1]
        rest = adam.seconds + summing.seconds * (shards - 1) / (team.size - 1)
        waiting = slowdown(shards, cost.locked)
        on_threads, on_processes = (
            alone / (shard_seconds * factor + rest / min(shards, MEMORY_GAIN))
            for factor in (waiting, 1)
        )
        error = math.sqrt(cost.locked * (1 - cost.locked) / cost.samples)
        print(
            f"| `{preset}` | {cores} | {shards} x {settings.batch_tokens // shards:,} | "
            f"{1000 * shard_seconds:,.0f} | {cost.locked:.1%} ± {100 * error:.1f} | "
            f"{1000 * rest:,.1f} | {on_threads:.1f}x | {on_processes:.1f}x |",
            flush=True,
        )


def race(preset: str, cores: int, seconds: float) -> None:
    """With shards of the size that 8 cores would have, up to 1,024 tokens."""
    settings = PRESETS[preset]
    tokens = min(settings.batch_tokens // 8, 1024)
    batch = generated(settings, cores * tokens)

    def made(kind: type[Stepper], *team: Team) -> Stepper:
        return kind(Transformer(settings.model), settings, 0, CPU, CPU.table(), *team)

    with ExitStack() as stack:
        processes = made(ProcessStepper, Team(cores, cores))
        steppers = [made(Stepper), made(ShardedStepper, Team(cores, cores)), processes]
        for stepper in steppers:
            stack.enter_context(closing(stepper))
        processes.start_workers(wait=True)
        rounds: list[list[float]] = []
        end = time.perf_counter() + seconds
        while len(rounds) < 3 or time.perf_counter() < end:
            rounds.append([timed(stepper, batch, len(rounds) + 1) for stepper in steppers])
        assert processes.workers_in_use == cores - 1, "the workers were stopped"
        assert np.array_equal(*(each.weights for each in steppers[1:]))
    one, *others = np.transpose(rounds[1:])  # the first round checks the workers
    gains = " | ".join(f"{statistics.median(one / each):.2f}x" for each in others)
    print(f"| `{preset}` | {cores} x {tokens:,} | {len(one)} | {gains} |", flush=True)


def timed(stepper: Stepper, batch: Pairs, step: int) -> float:
    began = time.perf_counter()
    stepper(batch, step, RATE)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("presets", nargs="*")
    parser.add_argument("--race", action="store_true", help="time threads beside processes")
    parser.add_argument("--cores", type=int, default=core_count(), help="for --race")
    parser.add_argument("--seconds", type=float, help="for each measurement")
    arguments = parser.parse_args()
    with blas_threads(1), pieces.using(CPU.table()):
        if arguments.race:
            print(
                "| preset | shards x tokens | rounds | threads | processes |\n" + "|---" * 5 + "|"
            )
            for preset in arguments.presets or ["small", "tiny"]:
                race(preset, max(2, arguments.cores), arguments.seconds or 25)
            return
        check_sampler()
        print(
            "| preset | cores | shards x tokens | a shard, ms | lock held | sum and Adam, ms | "
            "threads | processes |\n" + "|---" * 8 + "|"
        )
        for preset in arguments.presets or ["small", "tiny", "base"]:
            project(preset, arguments.seconds or 4)


if __name__ == "__main__":
    main()
