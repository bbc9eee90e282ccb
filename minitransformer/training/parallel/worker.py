"""A process that computes one shard's gradient at each step, and the parent's handle on it.

It is started with `python -m`, so it never imports the user's script, and it talks in lines of JSON
on its standard input and output. When the parent ends, so does the input, and the worker with it.
"""

import json
import os
import subprocess
import sys
import warnings
from contextlib import suppress
from dataclasses import asdict
from typing import IO, Any

import numpy as np

from minitransformer import pieces
from minitransformer.data.batches import Pairs
from minitransformer.kernels.cpu.threads import blas_threads
from minitransformer.kernels.devices import CPU
from minitransformer.language.model import LanguageModel
from minitransformer.nn import ModelConfig, Transformer
from minitransformer.pieces import Table
from minitransformer.runs.settings import Settings
from minitransformer.training.parallel.fingerprint import fingerprint, library_modules, outline
from minitransformer.training.parallel.shared_memory import SharedBlock
from minitransformer.training.step import Stepper
from minitransformer.training.terms import Terms

MODELS: dict[str, Any] = {model.__name__: model for model in (Transformer, LanguageModel)}


class WorkerFailed(Exception):
    """The message says how."""


def send(stream: IO[bytes], message: Any) -> None:
    stream.write(json.dumps(message, default=lambda number: number.item()).encode() + b"\n")
    stream.flush()


class Worker:
    def __init__(self, block: SharedBlock) -> None:
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(str(path) or "." for path in sys.path),
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        # In a process group of its own, which Ctrl-C does not reach.
        options: dict[str, Any] = {"process_group": 0, "pass_fds": block.descriptors}
        if sys.platform == "win32":
            # It shares our console. The host process of a console of its own could outlive a
            # worker that is killed as it starts, and keep its pipes open for ever.
            options = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
        python = [sys.executable, "-P", *["-O"] * sys.flags.optimize]
        self.process: Any = subprocess.Popen(
            [*python, "-m", __name__, block.handle, str(block.size)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            **options,
        )

    def ask(self, message: Any) -> Any:
        try:
            send(self.process.stdin, message)
            error, answer = json.loads(self.process.stdout.readline())
        except (OSError, ValueError):  # a broken pipe, or a reply cut short
            self.stop()
            raise WorkerFailed(f"a worker ended with status {self.process.returncode}") from None
        if error:
            raise WorkerFailed(f"a worker met {error}")
        return answer

    def accumulate(self, pairs: Pairs, *numbers: int) -> np.float32:
        return np.float32(self.ask((pairs.sources, pairs.targets, numbers, np.geterr())))

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        for stream in self.process.stdin, self.process.stdout:
            with suppress(OSError):  # unsent bytes
                stream.close()


def recipe(stepper: Stepper, table: Table, block: SharedBlock) -> dict[str, Any]:
    """A worker's first message: how to make this stepper, with the same arrays in the block."""
    return {
        "model": type(stepper.model).__name__,
        "config": asdict(stepper.model.config),
        "settings": asdict(stepper.settings) | {"micro_tokens": stepper.micro_tokens},
        "seed": stepper.seed,
        "kernels": list(table),
        "offsets": {
            name: [block.offset_of(array) for array in (w.data, w.grad) if array is not None]
            for name, w in stepper.model.all_weights().items()
        },
    }


class ShardStepper(Stepper):
    """Only accumulates. The parent has flattened the model, and holds the optimizer."""

    def __init__(self, recipe: dict[str, Any], block: SharedBlock) -> None:
        self.model = MODELS[recipe["model"]](ModelConfig(**recipe["config"]))
        self.settings, self.seed = Settings(**recipe["settings"]), recipe["seed"]
        self.device, self.terms = CPU, Terms(np)
        self.table = {n: kernel for n, kernel in CPU.table().items() if n in recipe["kernels"]}
        weights = self.model.all_weights()
        for name in weights.keys() & recipe["offsets"].keys():  # the parent compares outlines
            weight = weights[name]
            weight.data, *grad = (block.view_like(weight.data, n) for n in recipe["offsets"][name])
            if grad:
                [weight.grad] = grad
            else:
                weight.requires_grad = False


def serve(block: SharedBlock, requests: IO[bytes], replies: IO[bytes]) -> None:
    stepper = ShardStepper(json.loads(requests.readline()), block)
    send(replies, (None, (outline(stepper.model, stepper.table), fingerprint(library_modules()))))
    # Nobody would see a warning here. The parent does a failed shard again, and warns there.
    warnings.simplefilter("error", RuntimeWarning)
    for sources, targets, numbers, errors in map(json.loads, requests):
        handling: Any = {kind: how if how == "ignore" else "raise" for kind, how in errors.items()}
        with pieces.only(stepper.table), np.errstate(**handling):
            send(replies, (None, stepper.accumulate(Pairs(sources, targets), *numbers)))


def main(handle: str, size: str) -> None:
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        with blas_threads(1):
            serve(SharedBlock(int(size), handle), sys.stdin.buffer, replies)
    except Exception as error:
        send(replies, (f"{type(error).__name__}: {error}", None))


if __name__ == "__main__":
    main(*sys.argv[1:])
