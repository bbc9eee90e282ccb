"""Time a training step on the CPU beside PyTorch's, on the same length-sorted Multi30k batches.

    python benchmarks/training.py [small] [tiny] [base] [--no-compile] [--scaling]

Each system runs in its own process, and they take turns. A figure is the median over the
rounds of real target tokens a second. Needs the `oracles` extra, and Linux or macOS.
"""

import argparse
import math
import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from minitransformer.data.batches import Batches, Pairs
from minitransformer.data.corpora import open_corpus
from minitransformer.data.prepare import prepare
from minitransformer.kernels.cpu.threads import core_count
from minitransformer.kernels.devices import CPU
from minitransformer.nn import Transformer
from minitransformer.runs.presets import PRESETS
from minitransformer.runs.settings import Settings
from minitransformer.training.steppers import choose_stepper

RATE = 1e-4
# A whole step of `base` takes over a minute, and only repeats this work.
BATCH_TOKENS = {"small": 1024, "tiny": 8192, "base": 2048}
STEPS_A_ROUND = {"small": 20, "tiny": 1, "base": 1}
# PyTorch accumulates too, since it is slower on all of a large batch at once.
PEER_MICRO_TOKENS = 2048

take_step: Callable[[Pairs], object]


def start(contender: str, settings: Settings) -> None:
    global take_step
    if contender == "ours":
        stepper = choose_stepper(Transformer(settings.model), settings, 0, CPU, CPU.table())
        take_step = lambda pairs: stepper(pairs, stepper.optimizer.steps + 1, RATE)  # noqa: E731
        return

    from twin import Twin, padded_batch

    twin = Twin(settings.model, settings.dropout, settings.smoothing)
    adam = twin.adam(RATE)
    if contender == "torch.compile":
        twin.compile_by_layer()

    def torch_step(pairs: Pairs) -> None:
        for part in pairs.split(math.ceil(pairs.padded_tokens / PEER_MICRO_TOKENS)):
            (twin(padded_batch(part)) / pairs.target_tokens).backward()
        adam.step()
        adam.zero_grad()

    take_step = torch_step


def timed(batches: list[Pairs]) -> tuple[float, float]:
    """Seconds for these steps, and this process's peak memory so far in MiB."""
    began = time.perf_counter()
    for pairs in batches:
        take_step(pairs)
    return time.perf_counter() - began, peak_mebibytes()


def peak_mebibytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2 ** (20 if sys.platform == "darwin" else 10)


def race(
    contenders: list[str], settings: Settings, rounds: list[list[Pairs]]
) -> dict[str, tuple[list[float], float]]:
    """For each contender, the seconds of each round but the first, and the peak memory."""
    spawn = multiprocessing.get_context("spawn")
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in contenders}
    with ExitStack() as stack:
        pools = {
            name: stack.enter_context(ProcessPoolExecutor(1, spawn, start, (name, settings)))
            for name in contenders
        }
        for batches in rounds:
            for name, pool in pools.items():
                results[name].append(pool.submit(timed, batches).result())
                time.sleep(0.2)  # until the threads of the last one have stopped spinning
    return {name: ([s for s, _ in runs[1:]], runs[-1][1]) for name, runs in results.items()}


def sgemm_rate() -> float:
    """The best FLOP/s of a large float32 product, on all cores."""
    a = np.ones((2048, 2048), np.float32)
    seconds = []
    for _ in range(8):
        began = time.perf_counter()
        a @ a
        seconds.append(time.perf_counter() - began)
    return 2 * len(a) ** 3 / min(seconds)


def flops(s: Settings, pairs: Pairs) -> float:
    """Of the matrix products on real tokens: 2 for a multiply-add, and backward is 2 forwards."""
    square, feed_forward = s.d_model**2, 2 * s.d_model * s.d_ff
    total = 0
    for m, n in zip(map(len, pairs.sources), map(len, pairs.targets), strict=True):
        layer = m * (6 * square + feed_forward) + n * (6 * square + feed_forward)
        layer += 2 * s.d_model * (m * m + m * n + n * n)
        total += s.layers * layer + n * s.d_model * s.vocab_size
    return 6 * total


def compare(preset: str, contenders: list[str], count: int, peak_rate: float) -> None:
    settings, steps = PRESETS[preset], STEPS_A_ROUND[preset]
    # Multi30k has too few words for 37,000 subwords, so `base` has rows that no token uses.
    pieces = min(settings.vocab_size, 10_000)
    data = prepare(open_corpus("multi30k"), vocab_size=pieces, max_length=settings.max_length)
    batches = Batches(data.source, data.target, BATCH_TOKENS[preset], seed=0)
    rounds = [[batches.at(1 + r * steps + i) for i in range(steps)] for r in range(count + 1)]
    results = race(contenders, settings, rounds)
    tokens = np.array([sum(pairs.target_tokens for pairs in each) for each in rounds[1:]])
    work = np.array([sum(flops(settings, pairs) for pairs in each) for each in rounds[1:]])
    for name, (seconds, memory) in results.items():
        ratios = np.divide(seconds, results["ours"][0])
        lead = f"{np.median(ratios):.2f}x ({ratios.min():.2f} to {ratios.max():.2f})"
        print(
            f"| {preset} | {name} | {np.median(tokens / seconds):,.0f} | "
            f"{'' if name == 'ours' else lead} | {np.median(work / seconds) / peak_rate:.0%} | "
            f"{memory:,.0f} |",
            flush=True,
        )


def scaling(contenders: list[str]) -> None:
    """`small` on random ids: ten times the sentences, then sentences ten times as long."""
    print("\n| sentences x length | contender | ms a step | peak MiB |\n|---|---|---|---|")
    settings, rng = replace(PRESETS["small"], max_length=256), np.random.default_rng(0)
    for shape in ((64, 16), (640, 16), (64, 160)):
        pairs = Pairs(*(rng.integers(2, settings.vocab_size, shape).tolist() for _ in range(2)))
        for name, (seconds, memory) in race(contenders, settings, [[pairs]] * 4).items():
            milliseconds = 1000 * statistics.median(seconds)
            print(f"| {shape[0]} x {shape[1]} | {name} | {milliseconds:,.0f} | {memory:,.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("presets", nargs="*", default=list(BATCH_TOKENS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    parser.add_argument("--scaling", action="store_true", help="also grow the batch and length")
    arguments = parser.parse_args()
    contenders = ["ours", "PyTorch eager"] + ([] if arguments.no_compile else ["torch.compile"])
    peak_rate = sgemm_rate()
    print(f"{core_count()} cores; sgemm reaches {peak_rate / 1e9:.0f} GFLOP/s\n")
    print("| preset | contender | tokens/s | our lead | share of sgemm | peak MiB |")
    print("|---|---|---|---|---|---|")
    for preset in arguments.presets:
        compare(preset, contenders, arguments.rounds, peak_rate)
    if arguments.scaling:
        scaling(contenders[:2])


if __name__ == "__main__":
    main()
