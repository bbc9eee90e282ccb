"""Beam 4, English to German: minitransformer, transformers' generate, and CTranslate2.

    python benchmarks/decoding.py [MODEL] [--data NAME] [--sentences N] [--rounds N] [--peer NAME]

All have the same weights in float32 and the same cores, and are timed from text to text with the
model loaded. Each peer first tries several batch sizes, with the cores given to one batch or to a
batch each, on validation sentences, and keeps its fastest. minitransformer uses its defaults.
Each runs in its own processes, idle while another is timed. Needs the `oracles` extra.
"""

import argparse
import json
import multiprocessing
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from minitransformer import Translator, export
from minitransformer.data.corpora import open_corpus
from minitransformer.kernels.cpu.threads import core_count
from minitransformer.messages import note
from minitransformer.runs.training_lines import EXTRA_LENGTH
from minitransformer.search.scoring import bleu

BEAM = 4
BATCH_SIZES = {"transformers": (32, 64, 128), "CTranslate2": (16, 32, 64, 128)}
TUNING_SENTENCES = 256
STARTS = 5
CONVERTED = "ctranslate2"  # in the folder of the export
# CTranslate2 uses MKL only on Intel's processors unless told to, and packs weights only if told to.
PACKED_MKL = {"CT2_USE_MKL": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"}
HAS_MKL = platform.machine() in ("x86_64", "AMD64")


# What runs in the worker processes. A loader gives a function of (lines, batch size).


@cache
def load_ours(model: str | None, threads: int, streams: int) -> Callable:
    translator = Translator.load(model, device="cpu")
    translator.settings = replace(translator.settings, threads=threads)
    return lambda lines, batch: translator.translate(lines, beam=BEAM)


@cache
def load_transformers(folder: str) -> tuple:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return tokenizer, transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)


def prefixed(folder: str, lines: list[str]) -> list[str]:
    """T5 is told its task."""
    tasks = settings_of(folder, "config.json").get("task_specific_params") or {}
    return [tasks.get("translation_en_to_de", {}).get("prefix", "") + line for line in lines]


def settings_of(folder: str, file: str) -> dict:
    return json.loads(Path(folder, file).read_bytes())


def load_generate(folder: str, threads: int, streams: int) -> Callable:
    import torch

    torch.set_num_threads(threads)
    tokenizer, model = load_transformers(folder)

    @torch.inference_mode()
    def translate(lines: list[str], batch: int) -> list[str]:
        sources = tokenizer(prefixed(folder, lines), truncation=True)["input_ids"]
        order = sorted(range(len(lines)), key=lambda index: -len(sources[index]))
        outputs = {}
        for start in range(0, len(order), batch):
            chosen = order[start : start + batch]
            inputs = tokenizer.pad({"input_ids": [sources[i] for i in chosen]}, return_tensors="pt")
            limit = min(len(sources[chosen[0]]) + EXTRA_LENGTH + 1, tokenizer.model_max_length)
            # early_stopping=True is its quickest rule, and the one that CTranslate2 follows.
            ids = model.generate(**inputs, num_beams=BEAM, max_length=limit, early_stopping=True)
            texts = tokenizer.batch_decode(ids.tolist(), skip_special_tokens=True)
            outputs.update(zip(chosen, texts, strict=True))
        return [outputs[index] for index in range(len(lines))]

    return translate


def convert(folder: str) -> None:
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):
        def load_model(self, *args, **kwargs):
            # Only <pad> has a bias, and CTranslate2 drops <pad>: skip adding zeros.
            model = super().load_model(*args, **kwargs)
            if hasattr(model, "final_logits_bias"):
                model.final_logits_bias.zero_()
            return model

    load_transformers(folder)  # needed later anyway, and it quiets the converter's logging
    Converter(folder).convert(str(Path(folder, CONVERTED)))


@cache
def load_ctranslate2(folder: str, threads: int, streams: int) -> Callable:
    import ctranslate2

    tokenizer = load_tokenizer(folder)
    generation = settings_of(folder, "generation_config.json")
    engine = ctranslate2.Translator(
        str(Path(folder, CONVERTED)),
        compute_type="float32",
        intra_threads=threads,
        inter_threads=streams,
    )

    def translate(lines: list[str], batch: int) -> list[str]:
        sources = [[*tokens, "</s>"] for tokens in tokenizer.encode(prefixed(folder, lines))]
        longest = generation.get("max_length") or 512
        results = engine.translate_batch(  # which sorts by length
            sources,
            max_batch_size=batch,
            beam_size=BEAM,
            length_penalty=generation.get("length_penalty") or 0,
            max_input_length=longest,
            max_decoding_length=min(max(map(len, sources)) + EXTRA_LENGTH, longest),
        )
        return tokenizer.decode([result.hypotheses[0] for result in results])

    return translate


def load_tokenizer(folder: str) -> SimpleNamespace:
    """Text to subwords and back, by the quickest library that reads the folder's vocabulary."""
    if (path := Path(folder, "source.spm")).exists():
        import sentencepiece

        pieces = sentencepiece.SentencePieceProcessor(str(path))
        return SimpleNamespace(encode=partial(pieces.encode, out_type=str), decode=pieces.decode)
    import transformers

    fast = transformers.AutoTokenizer.from_pretrained(folder)
    return SimpleNamespace(
        encode=lambda lines: list(map(fast.tokenize, lines)),
        decode=lambda outputs: list(map(fast.convert_tokens_to_string, outputs)),
    )


def set_environment(variables: dict[str, str]) -> None:
    os.environ.update(variables)


def work(load: Callable, arguments: tuple, lines: list[str], batch: int) -> list[str]:
    return load(*arguments)(lines, batch) if lines else []


# What runs in the main process.


@dataclass(frozen=True)
class Setup:
    """One way to run one system."""

    description: str
    load: Callable
    folder: str | None
    workers: list[ProcessPoolExecutor]
    threads: int  # that work on one batch
    streams: int = 1  # batches at a time in one worker
    batch: int = 0

    def run(self, lines: list[str]) -> tuple[float, list[str]]:
        """Sentences a second, and the translations."""
        start = time.perf_counter()
        order = sorted(range(len(lines)), key=lambda index: len(lines[index]))
        hands = [order[first :: len(self.workers)] for first in range(len(self.workers))]
        arguments = self.folder, self.threads, self.streams
        jobs = [
            worker.submit(work, self.load, arguments, [lines[i] for i in hand], self.batch)
            for worker, hand in zip(self.workers, hands, strict=True)
        ]
        outputs = {}
        for hand, job in zip(hands, jobs, strict=True):
            outputs.update(zip(hand, job.result(), strict=True))
        speed = len(lines) / (time.perf_counter() - start)
        return speed, [outputs[index] for index in range(len(lines))]


def all_setups(model: str | None, cores: int, stack: ExitStack) -> dict[str, list[Setup]]:
    def worker(variables: dict[str, str]) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        return stack.enter_context(ProcessPoolExecutor(1, context, set_environment, (variables,)))

    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    folder = str(export(model, out=scratch / "export"))
    torches = [worker({}) for _ in range(cores)]  # processes, since generate holds the GIL
    torches[0].submit(convert, folder).result()
    engines = {"default products": [worker({})]}
    if HAS_MKL:
        engines["packed MKL products"] = [worker(PACKED_MKL)]
    splits = sorted({(cores, 1), (1, cores)})
    return {
        "minitransformer": [Setup("as it comes", load_ours, model, [worker({})], cores)],
        "transformers": [
            Setup(f"{n} process(es) of {t} thread(s)", load_generate, folder, torches[:n], t)
            for n, t in splits
        ],
        "CTranslate2": [
            Setup(f"inter {n}, intra {t}, {name}", load_ctranslate2, folder, workers, t, n)
            for name, workers in engines.items()
            for n, t in splits
        ],
    }


def fastest(name: str, setups: list[Setup], lines: list[str]) -> Setup:
    trials = []
    for setup in setups:
        replace(setup, batch=8).run(lines[:16])  # load and warm up
        for batch in BATCH_SIZES[name]:
            trial = replace(setup, batch=batch, description=f"{setup.description}, batch {batch}")
            trials.append((trial.run(lines)[0], trial))
            note(f"{name}, {trial.description}: {trials[-1][0]:.1f} sentences/s")
            if batch * max(len(setup.workers), setup.streams) >= len(lines):
                break  # a larger batch would be the same, or leave a core idle
    return max(trials, key=lambda trial: trial[0])[1]


def seconds_to_first_answer(model: str | None, line: str) -> float:
    """With stdin left open, as at a terminal."""
    command = [sys.executable, "-m", "minitransformer", "translate", *([model] if model else [])]
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(f"{line}\n".encode())
        process.stdin.flush()
        if not process.stdout.readline().strip():
            sys.exit("minitransformer translate gave no answer.")
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", help="by default the shipped model")
    parser.add_argument("--data", default="multi30k", help="whose test split is translated")
    parser.add_argument("--peer", choices=BATCH_SIZES, help="time only this one beside ours")
    parser.add_argument("--sentences", type=int, metavar="N", help="use only the first N")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="timed runs of each")
    arguments = parser.parse_args()

    corpus, cores = open_corpus(arguments.data, "en-de"), core_count()
    pairs = list(corpus.pairs("test"))[: arguments.sentences]
    lines, references = map(list, zip(*pairs, strict=True))
    # Similar in length, like those that share a batch when a whole test set is sorted.
    validation = sorted((source for source, _ in corpus.pairs("val")), key=len)
    count = min(TUNING_SENTENCES, len(lines))
    tuning = validation[(len(validation) - count) // 2 :][:count]

    starts = [seconds_to_first_answer(arguments.model, lines[0]) for _ in range(STARTS)]
    with ExitStack() as stack:
        setups = all_setups(arguments.model, cores, stack)
        chosen = {"minitransformer": setups.pop("minitransformer")[0]}
        chosen["minitransformer"].run(tuning)  # load and warm up
        peers = [arguments.peer] if arguments.peer else setups
        chosen |= {name: fastest(name, setups[name], tuning) for name in peers}
        rounds = [
            {name: setup.run(lines) for name, setup in chosen.items()}
            for _ in range(arguments.rounds)
        ]

    packages = ", ".join(f"{p} {version(p)}" for p in ("torch", "transformers", "ctranslate2"))
    name = f"{corpus.split_name('test')}, {len(lines):,} sentences"
    print(f"{name}, beam {BEAM}, float32, {cores} core(s)")
    print(f"{packages}. Medians of {arguments.rounds} alternated round(s), with their range.\n")
    print("| System | Sentences/s | Ours / this | BLEU | Setup |\n|---|---|---|---|---|")
    for name, setup in chosen.items():
        speeds = spread([each[name][0] for each in rounds], 1)
        ratios = spread([each["minitransformer"][0] / each[name][0] for each in rounds], 2)
        score = bleu(rounds[-1][name][1], references)
        print(f"| {name} | {speeds} | {ratios} | {score:.2f} | {setup.description} |")
    print(f"\nSeconds from starting `translate` to its first answer: {spread(starts, 2)}")


def spread(values: list[float], digits: int) -> str:
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


if __name__ == "__main__":
    main()
