"""What a GPU training step costs the host, counted with no GPU.

    python benchmarks/host_cost.py PRESET [--json]

Needs Linux and the cuda13 extra. The real CuPy runs over the tests' mock of the driver, as on
an H100, and nothing is computed. The batches have the sentence lengths of WMT.

driver_calls  launches, graph launches, copies, fills, events and waits of a step: the mean, rounded
              up, once its shape has a graph. Questions such as "which device?" are not counted.
host_ms       the step's CPU time, the median. The mock is Python, and a real driver differs.
padding       the share of the model's rows that are padding, over some hundreds of batches
traffic_gb    the arrays that a step hands to kernels, fills and copies; products are left out.
              It assumes that a second read hits the cache, and that cuBLASLt fuses every epilogue.
"""

import argparse
import json
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  # before CuPy

sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from gpu_lengths import wmt_batches

from minitransformer.data.batches import Pairs
from minitransformer.kernels.cuda.launcher import Launcher
from minitransformer.nn import Transformer
from minitransformer.pieces import REFERENCES
from minitransformer.runs.presets import PRESETS
from minitransformer.runs.settings import Settings
from minitransformer.training.gpu.padding import shape_for
from minitransformer.training.gpu.passes import ReplayedPasses
from minitransformer.training.gpu.replay import Job
from minitransformer.training.steppers import choose_stepper
from tests.gpu import dry_cupy

MEMORY = 80 << 30
TIMED_BATCHES, TIMED_ROUNDS, PADDED_BATCHES = 6, 4, 300
MOST_WARM_UP_ROUNDS = 6
RATE = 1e-4


def install(folder: str) -> Any:
    dry_cupy.PROPERTIES["totalGlobalMem"] = MEMORY
    device = dry_cupy.install(Path(folder), computing=False)
    launch = Launcher.__call__

    def counting(self: Launcher, grid: Any, threads: int, *arguments: Any) -> None:
        """The driver sees only the addresses that our kernels get, not the sizes."""
        arrays = {id(each): each.nbytes for each in arguments if getattr(each, "ndim", 0)}
        dry_cupy.gpu.count(sum(arrays.values()))
        launch(self, grid, threads, *arguments)

    def unchanged(job: Job, work: Callable[[], Any]) -> list:
        with job.memory.in_use():
            work()
        return []

    Launcher.__call__ = counting
    # With no values there is nothing to compare, so warm-up's checks pass.
    Job.changes, ReplayedPasses.padding_agrees = unchanged, lambda *_: True
    return device


def padding_of(stepper: Any, batches: list[Pairs]) -> dict[str, Any]:
    if stepper.passes.job.refused:
        return {"padding": 0.0, "shapes": 0}
    parts = [part for pairs in batches for part in stepper.micro_batches(pairs)]
    shapes = [shape_for(part, stepper.settings.max_length) for part in parts]
    real = sum(len(sentence) for part in parts for sentence in part.sources + part.targets)
    rows = sum(shape.source_tokens + shape.target_tokens for shape in shapes)
    return {"padding": round(1 - real / rows, 4), "shapes": len(set(shapes))}


def measure(device: Any, table: Any, settings: Settings, batches: list[Pairs]) -> dict[str, Any]:
    stepper, gpu = (
        choose_stepper(Transformer(settings.model), settings, 0, device, table),
        dry_cupy.gpu,
    )

    def one_round() -> list[float]:
        seconds = []
        for pairs in batches[:TIMED_BATCHES]:
            began = time.process_time()
            stepper(pairs, stepper.optimizer.steps + 1, RATE)
            seconds.append(time.process_time() - began)
        return seconds

    for _ in range(MOST_WARM_UP_ROUNDS):  # capturing and checking wait for the GPU
        gpu.events.clear()
        one_round()
        if faults := {event for event in gpu.events if event.startswith("fault")}:
            sys.exit(f"A rule of CUDA was broken: {faults}")
        if "sync" not in gpu.events:
            break
    gpu.events.clear()
    gpu.traffic = 0
    seconds = [each for _ in range(TIMED_ROUNDS) for each in one_round()]
    result = {
        "driver_calls": math.ceil(len(gpu.events) / len(seconds)),
        "host_ms": round(1000 * statistics.median(seconds), 2),
        "traffic_gb": round(gpu.traffic / len(seconds) / 1e9, 2),
        "pool_gb": round(stepper.memory.pool.total_bytes() / 1e9, 1),
    } | padding_of(stepper, batches)
    stepper.close()
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("preset", choices=PRESETS)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    settings = PRESETS[arguments.preset]
    batches, attention = wmt_batches(settings, PADDED_BATCHES), "scaled_dot_product_attention"
    with tempfile.TemporaryDirectory() as folder:
        device = install(folder)
        tables = {
            "kernels": device.table(),
            "own_attention": device.table({attention: REFERENCES[attention]}),
            "no_kernels": device.table(reference_ops=True),
        }
        rows = {name: measure(device, table, settings, batches) for name, table in tables.items()}
    if arguments.json:
        print(json.dumps(rows))
        return
    columns = list(rows["kernels"])
    print(f"| code | {' | '.join(columns)} |\n{'|---' * (1 + len(columns))}|")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(str(row[column]) for column in columns)} |")


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # CuPy's destructors would call mocks that are already gone
