"""Very small models and corpora, so that a test of the whole product takes a moment."""

import random
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import minitransformer
from minitransformer.data.tokenizer import END
from minitransformer.kernels.devices import CPU
from minitransformer.nn import ModelConfig, Transformer
from tests.data.samples import write_folder

COMMAND = [sys.executable, "-m", "minitransformer"]
TABLES = {"reference": {}, "tuned": CPU.table()}
IDS_ONLY = SimpleNamespace(suppressed=())  # in place of a tokenizer, where a search is given ids
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals or a pty")

# No two sizes are equal, so that a wrong axis cannot pass.
SIZES = {"vocab_size": 17, "layers": 2, "d_model": 12, "d_ff": 10, "heads": 3, "max_length": 40}
VARIANTS = {
    "paper": {},
    "pre-norm": {"norm": "pre"},
    "learned positions": {"positions": "learned"},
    "d_k apart from d_v": {"d_k": 2, "d_v": 5},
}


def toy_model(dtype=np.float64, seed=0, **changes):
    """(model, flat weights, flat gradients). No bias is 0 and no gain 1, which would hide slips."""
    model = Transformer(ModelConfig(**SIZES | changes), seed)
    weights, gradients = model.flatten(dtype=dtype)
    weights += np.random.default_rng(seed).normal(0, 0.1, weights.shape).astype(dtype)
    return model, weights, gradients


def sentences(rng, *lengths, vocab_size=SIZES["vocab_size"]):
    """Random ids. Each length counts the end token."""
    return [[*rng.integers(2, vocab_size, length - 1).tolist(), END] for length in lengths]


WORDS = {"one": "eins", "two": "zwei", "three": "drei", "four": "vier", "five": "fünf"}
WORDS |= {"six": "sechs", "seven": "sieben", "twelve": "zwölf"}


def counting_pairs(count):
    """Different lists of number words, each with its translation word for word."""
    draw, found = random.Random(0).random, {}
    while len(found) < count:
        words = sorted(WORDS, key=lambda _: draw())[: 4 + int(2 * draw())]
        found[" ".join(words)] = " ".join(map(WORDS.get, words))
    return list(found.items())


PAIRS = counting_pairs(420)
TRAIN, VAL, TEST = PAIRS[:400], PAIRS[400:408], PAIRS[408:]

QUICK = {"vocab_size": 330, "layers": 1, "d_model": 8, "d_ff": 8, "heads": 2, "max_length": 12}
QUICK |= {"batch_tokens": 64, "warmup": 4, "rate_scale": 0.2, "cooldown": 0, "beam": 2}
QUICK |= {"log_every": 2, "validate_every": 4, "save_every": 4, "average": 1, "threads": 1}
# Spelled out, so that tuning the small preset changes no test.
QUICK |= {"dropout": 0.1, "branch_gain": 0.3, "mixed_signs": False, "weight_decay": 0}
# At a higher rate, or without mixed signs, whether it learns turns on the seed and on rounding.
LEARNS = QUICK | {"d_model": 48, "d_ff": 32, "heads": 4, "dropout": 0, "batch_tokens": 256}
LEARNS |= {"warmup": 60, "mixed_signs": True, "cooldown": 0.5, "beam": 4, "max_length": 24}
LEARNS |= {"log_every": 50, "validate_every": 100, "save_every": 1000}

# For --text: lines that count up from a word chosen at random, with some layout to keep.
VERSES = "".join(
    " ".join(list(WORDS)[first:7]) + ",\n\tzwölf.  Then\n"
    for first in np.random.default_rng(0).integers(0, 5, 150)
)
TEXT_RUN = {key: value for key, value in QUICK.items() if key != "beam"} | {"max_length": 16}


def write_counting(folder, **splits):
    return write_folder(folder, **{"train": TRAIN, "val": VAL, "test": TEST} | splits)


def quick_run(data, out, steps=8, settings=None, **options):
    settings = QUICK | (settings or {})
    return minitransformer.train(
        data, out=out, steps=steps, settings=settings, device="cpu", **options
    )


def quick_flags(**changes):
    settings = (f"--set={key}={value}" for key, value in (QUICK | changes).items())
    return ["--device=cpu", *settings]


def contents(folder):
    """Every file below a folder, but for the lock, which holds nothing."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
