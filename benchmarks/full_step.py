"""One of the paper's 25,000-token steps on the CPU, with its memory; then a few small steps.

    python benchmarks/full_step.py FOLDER [base] [big]

FOLDER holds WMT text as train.en and train.de. The peak memory is the process's, so name the
smaller preset first. Needs Linux or macOS.
"""

import argparse
import time
from contextlib import closing
from dataclasses import replace

from training import peak_mebibytes

from minitransformer.data.batches import Batches
from minitransformer.data.corpora import open_corpus
from minitransformer.kernels.cpu.threads import core_count
from minitransformer.kernels.devices import CPU
from minitransformer.nn import Transformer
from minitransformer.optim import learning_rate
from minitransformer.runs.presets import preset_settings
from minitransformer.training.planning.plan import prepare_for
from minitransformer.training.steppers import choose_stepper

SMALL_BATCH, SMALL_STEPS, SHORT_WARMUP = 256, 10, 400


def measure(folder: str, preset: str) -> None:
    corpus = open_corpus(folder)
    settings = preset_settings(preset, "wmt14", corpus.languages)
    data = prepare_for(corpus, settings)
    settings = replace(settings, vocab_size=data.tokenizer.size)
    model = Transformer(settings.model)
    with closing(choose_stepper(model, settings, 0, CPU, CPU.table())) as stepper:
        pairs = Batches(data.source, data.target, settings.batch_tokens, seed=0).at(1)
        began, cpu_began = time.perf_counter(), time.process_time()
        loss = stepper(pairs, 1, learning_rate(1, settings.d_model, settings.warmup))
        print(
            f"{preset}: {model.parameter_count():,} parameters, {pairs.padded_tokens:,} tokens "
            f"with padding, {pairs.target_tokens:,} target tokens; loss {loss:.2f}; "
            f"{time.perf_counter() - began:.0f} s, {time.process_time() - cpu_began:.0f} CPU s on "
            f"{core_count()} core(s); peak {peak_mebibytes() / 1024:.1f} GiB",
            flush=True,
        )
        small = Batches(data.source, data.target, SMALL_BATCH, seed=0)
        losses = [
            stepper(small.at(step), step, learning_rate(step, settings.d_model, SHORT_WARMUP))
            for step in range(2, 2 + SMALL_STEPS)
        ]
        print(f"  then {SMALL_BATCH} tokens a step:", *(f"{x:.2f}" for x in losses), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("presets", nargs="*", default=["base", "big"])
    arguments = parser.parse_args()
    for preset in arguments.presets:
        measure(arguments.folder, preset)


if __name__ == "__main__":
    main()
