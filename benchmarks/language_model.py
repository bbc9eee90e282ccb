"""Train the same small language model here and in PyTorch eager: speed, then loss by the clock.

    python benchmarks/language_model.py [--minutes 5] [--text FILE] [--set KEY=VALUE]...

Both have the same first weights, batches, AdamW and schedule, and use every core. For speed they
take turns, each in its own process. Then each trains alone for --minutes, with its cooldown fitted
to that time, and is scored on the test text. The default text is the English side of
wmt-sample/train.en.gz in the folder MINITRANSFORMER_DATA. Needs the `oracles` extra.
"""

import argparse
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from minitransformer.cli.train import as_settings
from minitransformer.data.batches import Pairs
from minitransformer.kernels.cpu.threads import blas_threads, core_count
from minitransformer.kernels.devices import CPU
from minitransformer.language import LanguageModel, TextGenerator, TextScore
from minitransformer.language.recipe import SMALL
from minitransformer.language.text import PreparedText, prepare_text
from minitransformer.language.windows import Windows
from minitransformer.optim import learning_rate
from minitransformer.runs.settings import Settings
from minitransformer.training.steppers import choose_stepper

STEPS_A_ROUND = 20


class Ours:
    def __init__(self, settings: Settings) -> None:
        model = LanguageModel(settings.model)
        self.stepper = choose_stepper(model, settings, 0, CPU, CPU.table())

    def step(self, pairs: Pairs, step: int, rate: float) -> float:
        with blas_threads(self.stepper.settings.threads or core_count()):
            return float(self.stepper(pairs, step, rate))

    def weights(self) -> dict[str, np.ndarray]:
        return {name: w.data.copy() for name, w in self.stepper.model.all_weights().items()}


class PyTorch:
    def __init__(self, settings: Settings) -> None:
        import torch
        from twin import LanguageTwin

        torch.set_num_threads(settings.threads or core_count())
        s, self.tensor = settings, torch.tensor
        self.twin = LanguageTwin(LanguageModel(s.model), s.dropout, s.smoothing)
        options = {"betas": (s.beta1, s.beta2), "eps": s.eps, "weight_decay": s.weight_decay}
        self.adam = torch.optim.AdamW(self.twin.parameters(), fused=True, **options)
        self.weights = self.twin.weights

    def step(self, pairs: Pairs, step: int, rate: float) -> float:
        self.adam.param_groups[0]["lr"] = rate
        loss = self.twin(self.tensor(pairs.targets)) / pairs.target_tokens
        loss.backward()
        self.adam.step()
        self.adam.zero_grad()
        return loss.item()


CONTENDERS = {"ours": Ours, "PyTorch eager": PyTorch}
contender: Ours | PyTorch


def rate_at(s: Settings, step: int, share_done: float) -> float:
    fade = min(1.0, (1 - share_done) / s.cooldown) if s.cooldown else 1.0
    return float(learning_rate(step, s.d_model, s.warmup) * s.rate_scale * fade)


def start(name: str, settings: Settings) -> None:
    global contender
    contender = CONTENDERS[name](settings)


def timed(batches: dict[int, Pairs], settings: Settings) -> tuple[float, float]:
    """Seconds for these steps, and the last one's loss."""
    began = time.perf_counter()
    for step, pairs in batches.items():
        loss = contender.step(pairs, step, rate_at(settings, step, 0))
    return time.perf_counter() - began, loss


def by_the_clock(windows: Windows, settings: Settings, seconds: float) -> tuple[int, dict]:
    began, step = time.perf_counter(), 0
    while (share := (time.perf_counter() - began) / seconds) < 1:
        step += 1
        contender.step(windows.at(step), step, rate_at(settings, step, share))
    return step, contender.weights()


def process(name: str, settings: Settings) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start, (name, settings))


def race(windows: Windows, settings: Settings, rounds: int) -> None:
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in CONTENDERS}
    with ExitStack() as stack:
        pools = {name: stack.enter_context(process(name, settings)) for name in CONTENDERS}
        for first in range(1, (rounds + 1) * STEPS_A_ROUND, STEPS_A_ROUND):
            batches = {step: windows.at(step) for step in range(first, first + STEPS_A_ROUND)}
            for name, pool in pools.items():
                results[name].append(pool.submit(timed, batches, settings).result())
                time.sleep(0.2)  # until the threads of the last one have stopped spinning
    seconds = {name: np.array(each)[1:, 0] for name, each in results.items()}  # after a warm-up
    tokens = STEPS_A_ROUND * windows.size * windows.length
    print(f"| contender | tokens/s | our lead | loss at step {STEPS_A_ROUND} |\n|---|---|---|---|")
    for name, each in seconds.items():
        ratios = each / seconds["ours"]
        lead = f"{np.median(ratios):.2f}x ({ratios.min():.2f} to {ratios.max():.2f})"
        print(
            f"| {name} | {tokens / np.median(each):,.0f} | {'' if name == 'ours' else lead} | "
            f"{results[name][0][1]:.4f} |",
            flush=True,
        )


def scored(weights: dict, data: PreparedText, settings: Settings, split: str) -> TextScore:
    """By one program, whoever trained the weights."""
    model = LanguageModel(settings.model)
    model.load(weights)
    generator = TextGenerator(model, data.tokenizer, settings, CPU, CPU.table())
    return generator.score(getattr(data, split))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--text", type=Path)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--minutes", type=float, default=0, help="for each; 0 measures speed only")
    parser.add_argument("--split", choices=["val", "test"], default="test", help="tune on val")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    if not (arguments.text or "MINITRANSFORMER_DATA" in os.environ):
        parser.error("give --text FILE, or set MINITRANSFORMER_DATA")
    path = arguments.text or Path(os.environ["MINITRANSFORMER_DATA"], "wmt-sample", "train.en.gz")
    settings = SMALL.changed(as_settings(arguments.set))
    if settings.clip or settings.d_k or settings.d_v or settings.positions == "learned":
        parser.error("the twin has no clip, d_k, d_v or learned positions")
    data = prepare_text(path, "utf-8-sig", settings.vocab_size)
    settings = replace(settings, vocab_size=data.tokenizer.size)
    windows = Windows(data.tokens, settings.max_length, settings.batch_tokens, seed=0)
    size = LanguageModel(settings.model).parameter_count()
    print(f"{core_count()} cores, {size:,} parameters, {len(data.tokens):,} training tokens\n")
    if arguments.rounds:
        race(windows, settings, arguments.rounds)
    if not arguments.minutes:
        return
    print(f"\n| {arguments.minutes:g} minutes | steps | {arguments.split} loss | bits per byte |")
    print("|---|---|---|---|")
    for name in CONTENDERS:
        with process(name, settings) as pool:
            job = pool.submit(by_the_clock, windows, settings, 60 * arguments.minutes)
            steps, weights = job.result()
        score = scored(weights, data, settings, arguments.split)
        print(f"| {name} | {steps:,} | {score.loss:.3f} | {score.bits_per_byte:.3f} |", flush=True)


if __name__ == "__main__":
    main()
