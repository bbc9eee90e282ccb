"""Runs scenarios on dry_cupy, and prints what each did as JSON.

python -m tests.gpu.dry_run BUILD_FOLDER [TITLE]...
"""

import json
import os
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import ml_dtypes  # noqa: F401
import numpy as np

from minitransformer import Translator, UserError, train
from minitransformer.backend import array_module
from minitransformer.doctor import examine
from minitransformer.pieces import REFERENCES
from tests.gpu import dry_cupy
from tests.gpu.cases import (
    PAIRS,
    RATE,
    RUN,
    TINY,
    cpu_stepper,
    distance,
    graphs,
    new_stepper,
    searched,
    trajectory,
    varied_batches,
)
from tests.toys import write_counting

# Mistakes that NumPy forgives, as a learner's ReLU.
PLANTED = {
    "sync": lambda x: (x * float(x.max()), lambda dy: (dy,)),
    "float64": lambda x: ((x * np.sqrt(2)).astype(x.dtype), lambda dy: (dy,)),
    "host array": lambda x: (x * np.ones(1, x.dtype), lambda dy: (dy,)),
}
STEPS = {
    "bfloat16": {},
    "float16": {"precision": "float16", "weight_decay": 0.1},
    "float32": {"precision": "float32", "micro_tokens": 40},
    "reference": {"reference_ops": True, "weight_decay": 0.1},
    "pre-norm": {"norm": "pre", "positions": "learned"},
    "odd widths": {"d_ff": 10, "d_k": 5},
    "own ops": {"own": {name: REFERENCES[name] for name in ("softmax", "relu", "layer_norm")}},
    "own loss": {"own": {"cross_entropy": REFERENCES["cross_entropy"]}},
    "own step": {"own": {n: REFERENCES[n] for n in ("accumulate_gradients", "adam_update")}},
} | {f"planted {name}": {"own": {"relu": relu}} for name, relu in PLANTED.items()}


def recorded(work):
    dry_cupy.events.clear()
    result = work()
    return result, dict(Counter(dry_cupy.events))


def step(device, options):
    """Launched, as code that cannot be captured is."""
    with graphs(False):
        stepper = new_stepper(device, **options)
    found = trajectory(stepper, steps=1)  # which also moves the sinusoids and makes the handle
    changes = {key: value for key, value in options.items() if key not in ("own", "reference_ops")}
    loss, events = recorded(lambda: stepper(PAIRS, 2, RATE))
    return {
        "events": events,
        "loss": [array_module(loss).__name__, str(loss.dtype)],
        "distance": distance(found, trajectory(cpu_stepper(**changes), steps=1)),
    }


def search(device, beam, **options):
    stepper, expected = (
        new_stepper(device, for_search=True, **options),
        cpu_stepper(for_search=True),
    )
    outputs, events = recorded(lambda: searched(stepper, beam))
    return {"events": events, "outputs": outputs, "expected": searched(expected, beam)}


def whole_run(device):
    """All that surrounds the steps: validation, checkpoints, resuming, scoring, translating."""
    with tempfile.TemporaryDirectory() as folder:
        data, out = write_counting(Path(folder, "data")), Path(folder, "run")
        settings = RUN | {"precision": "float16"}
        train(data, out=out, steps=2, settings=settings, device="cuda")
        steps = train(out=out, resume=True, steps=3, device="cuda").steps
        translator = Translator.load(out, device="cuda")
        return {"steps": steps, "lines": translator.translate(["one two", "", "three"])}


def doctor(device):
    lines = []
    with suppress(UserError):
        lines.extend(examine("cuda"))
    return {"lines": lines}


def benchmark(device):
    """Its own part, at a size that the emulator can bear."""
    sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))
    import gpu

    ours = gpu.time_ours(new_stepper(device, **TINY).settings, varied_batches(1))
    return {"ours": ours, "card": gpu.matrix_rate(size=16, repeats=1)}


def scenarios():
    yield from ((f"step: {name}", partial(step, options=each)) for name, each in STEPS.items())
    for beam in (1, 3):
        yield f"search: tuned {beam}", partial(search, beam=beam)
        yield f"search: reference {beam}", partial(search, beam=beam, reference_ops=True)
    yield "doctor", doctor
    yield "benchmark", benchmark
    yield "whole run", whole_run


def main(scenarios):
    dry, results = dry_cupy.install(sys.argv[1]), {}
    for title, scenario in scenarios:
        if not title.startswith(tuple(sys.argv[2:]) or ""):
            continue
        try:
            results[title] = scenario(dry)
        except Exception:
            results[title] = {"error": traceback.format_exc()}
    print(json.dumps(results), flush=True)
    os._exit(0)  # CuPy's destructors would call stand-ins that are already gone


if __name__ == "__main__":
    main(scenarios())
