"""A small model and batch, whose sizes the kernels take, and its step on the CPU."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from minitransformer import pieces
from minitransformer.autograd import no_grad
from minitransformer.backend import to_host
from minitransformer.data.batches import Pairs
from minitransformer.kernels.cuda.checking.cases import host_keep_mask
from minitransformer.kernels.devices import CPU
from minitransformer.nn import Tokens, Transformer
from minitransformer.runs.settings import Settings
from minitransformer.search import beam_search, greedy_search, start_decoding
from minitransformer.training.steppers import choose_stepper
from tests.toys import QUICK, sentences

# A large eps keeps Adam from turning the rounding noise of a zero gradient into a whole step.
SMALL = {"vocab_size": 45, "layers": 2, "d_model": 40, "d_ff": 56, "heads": 3, "d_k": 24}
SMALL |= {"d_v": 40, "max_length": 24, "eps": 1e-2, "threads": 1, "micro_tokens": 1000}
RUN = QUICK | {"d_model": 40, "d_ff": 56, "heads": 3, "d_k": 24, "d_v": 40, "max_length": 8}
RUN |= {"eps": 1e-2, "log_every": 1, "validate_every": 2, "save_every": 1, "average": 2}
TINY = {"layers": 1, "d_ff": 16, "heads": 1}
RATE = 0.01

_rng = np.random.default_rng(0)
PAIRS = Pairs(
    sentences(_rng, 18, 1, 6, 3, vocab_size=45), sentences(_rng, 5, 7, 2, 17, vocab_size=45)
)


def new_model(settings, for_search, model=Transformer):
    """(model, flat weights)"""
    model, rng = model(settings.model), np.random.default_rng(0)
    weights, _ = model.flatten()
    weights += rng.normal(0, 0.05, len(weights))
    if for_search:  # with quiet positions, a new model only repeats one token
        model.embedding.places.values = rng.normal(0, 5, model.embedding.places.shape)
        for layer in model.decoder:
            for branch in (layer.self_attention, layer.cross_attention):
                branch.output.weight.data *= 0.4
            layer.feed_forward.outer.weight.data *= 0.4
        return model, weights
    layers = model.layers if hasattr(model, "layers") else (*model.encoder, *model.decoder)
    for layer in layers:  # no ReLU near 0, where 16 bits could switch it
        layer.feed_forward.inner.weight.data *= 0.1
        layer.feed_forward.inner.bias.data[:] = np.resize([1, -1], settings.d_ff)
    return model, weights


def new_stepper(
    device, own=None, reference_ops=False, for_search=False, model=Transformer, **changes
):
    settings = Settings(**SMALL | changes)
    with pieces.using(own or {}):
        model, weights = new_model(settings, for_search, model)
    stepper = choose_stepper(
        model, settings, 0, device, device.table(own, reference_ops=reference_ops)
    )
    device.xp.copyto(stepper.weights, device.xp.asarray(weights))
    return stepper


def cpu_stepper(**changes):
    """The reference ops on the CPU, with the GPU's dropout masks."""
    changes |= {"precision": "float32"}
    return new_stepper(CPU, {"keep_mask": host_keep_mask}, reference_ops=True, **changes)


def trajectory(stepper, steps=2):
    """The losses, and how the weights moved."""
    before = to_host(stepper.weights).copy()
    losses = [float(stepper(PAIRS, step, RATE)) for step in range(1, steps + 1)]
    return np.array(losses), to_host(stepper.weights) - before


def varied_batches(count):
    """No two alike in ids or lengths, but of few shapes once padded."""
    rng, batches = np.random.default_rng(1), []
    for longest in np.resize([4, 4, 6], count):
        lengths = ([longest, longest, *rng.integers(longest - 1, longest + 1, 2)] for _ in "st")
        batches.append(Pairs(*(sentences(rng, *side, vocab_size=45) for side in lengths)))
    return batches


def trained(stepper, batches, between=lambda stepper, step: None, first=1):
    """As trajectory, with another batch and another rate at each step."""
    before, losses = to_host(stepper.weights).copy(), []
    for step, pairs in enumerate(batches, first):
        between(stepper, step)
        losses.append(stepper(pairs, step, RATE / step**0.5))
    return np.array([*map(float, losses)]), to_host(stepper.weights) - before


def graphs(wanted):
    return patch.dict(os.environ, MINITRANSFORMER_CUDA_GRAPHS=str(int(wanted)))


def results_of(module, build_folder):
    """Of scenarios on dry_cupy, which needs a process of its own."""
    if find_spec("cupy") is None:
        pytest.skip("needs the cuda13 or cuda12 extra")
    command = [sys.executable, "-m", module, build_folder]
    run = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def distance(found, expected):
    """The worst relative error among pairs of arrays. NaN if any is."""
    pairs = zip(found, expected, strict=True)
    return float(np.max([np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs]))


def searched(stepper, beam):
    limits = np.array([7, 2, 9, 4])
    with pieces.using(stepper.table), no_grad():
        decoder = start_decoding(stepper.model, Tokens.of(PAIRS.sources, stepper.device.xp))
        return (
            beam_search(decoder, limits, beam, 0.6) if beam > 1 else greedy_search(decoder, limits)
        )
