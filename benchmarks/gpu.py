"""Run the GPU tests, then time a training step beside PyTorch's, on batches of WMT's lengths.

    python benchmarks/gpu.py [tiny] [base] [big] [--no-tests] [--no-compile] [--minutes 8]

Needs CuPy, ml_dtypes, pytest and a CUDA build of PyTorch; no corpus, network or installed package.
The first preset is also timed without cuBLASLt's epilogues.
Each system runs in its own process. What does not fit in the time allowed is reported as such.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from gpu_lengths import wmt_batches
from training import RATE, flops

from minitransformer.data.batches import Pairs
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.epilogues import Epilogue, switched_off
from minitransformer.kernels.cuda.precision import converted, dtype_named, precisions_of
from minitransformer.kernels.cuda.products import product
from minitransformer.kernels.devices import open_device
from minitransformer.messages import UserError
from minitransformer.nn import Transformer
from minitransformer.runs.presets import PRESETS
from minitransformer.runs.settings import Settings
from minitransformer.training.gpu.stepper import GpuStepper

ROOT = Path(__file__).resolve().parents[1]
STEPS = {"tiny": 40, "base": 20, "big": 10}  # of a round
ROUNDS = 3
OURS, EAGER, COMPILED = "ours", "PyTorch eager", "torch.compile"
# An epilogue saves a pass over memory, but may tie the product to a kernel for an older card.
WITHOUT = {"ours, no bias-gradient epilogue": [Epilogue.BGRADA], "ours, no epilogues": [*Epilogue]}


def time_rounds(one_round: Callable[[], Any], wait: Callable[[], Any]) -> dict[str, Any]:
    """The first round compiles and fills the memory pool, and does not count."""
    seconds, queueing = [], []
    for _ in range(1 + ROUNDS):
        wait()
        began = time.perf_counter()
        last = one_round()
        queueing.append(time.perf_counter() - began)
        wait()
        seconds.append(time.perf_counter() - began)
    return {"seconds": seconds[1:], "queueing": queueing[1:], "last": last}


def matrix_rate(size: int = 8192, repeats: int = 20) -> dict[str, Any]:
    """FLOP/s on random numbers, which draw more power than constants and so run slower."""
    xp, gpu = open_device("cuda").xp, card()
    precision = precisions_of(gpu.capability)[0]
    values = np.random.default_rng(0).standard_normal((size, size), np.float32)
    a = converted(xp.asarray(values), dtype_named(precision))
    out = xp.empty_like(a)
    timing = time_rounds(
        lambda: [product(a, a, "b", out=out) for _ in range(repeats)], xp.cuda.Device().synchronize
    )
    rate = 2 * size**3 * repeats / min(timing["seconds"])
    return {"name": gpu.name, "precision": precision, "rate": rate, "cupy": xp.__version__}


def time_ours(settings: Settings, batches: list[Pairs]) -> dict[str, Any]:
    """With the packing and uploading of each batch."""
    device = open_device("cuda")
    stepper = GpuStepper(Transformer(settings.model), settings, 0, device, device.table())

    def one_round() -> Any:
        return [stepper(pairs, stepper.optimizer.steps + 1, RATE) for pairs in batches][-1]

    for _ in range(2):  # each shape is captured, and later checked
        one_round()
    timing = time_rounds(one_round, device.xp.cuda.Device().synchronize)
    pools = [
        device.xp.get_default_memory_pool(),
        *([stepper.memory.pool] if stepper.memory else []),
    ]
    memory = sum(pool.total_bytes() for pool in pools)
    return timing | {"last": float(timing["last"]), "memory": memory}


def time_pytorch(
    settings: Settings, batches: list[Pairs], precision: str, compiled: bool, device: str = "cuda"
) -> dict[str, Any]:
    """With every batch on the device beforehand, as the best data loader would have it."""
    import torch
    from twin import Twin, padded_batch

    twin = Twin(settings.model, settings.dropout, settings.smoothing).to(device)
    adam, ready = twin.adam(RATE), [padded_batch(pairs, device) for pairs in batches]
    scaler = torch.amp.GradScaler(device, enabled=precision == "float16")
    if compiled:
        twin.compile_by_layer()

    def step(batch: Any) -> Any:
        with torch.autocast(device, getattr(torch, precision), enabled=precision != "float32"):
            loss = twin(batch) / len(batch.labels)
        scaler.scale(loss).backward()
        scaler.step(adam)
        scaler.update()
        adam.zero_grad()
        return loss.detach()

    timing = time_rounds(
        lambda: [step(batch) for batch in ready][-1], getattr(torch, device).synchronize
    )
    return timing | {"last": float(timing["last"]), "memory": torch.cuda.max_memory_reserved()}


def measure(contender: str, preset: str = "", precision: str = "") -> dict[str, Any]:
    if not preset:
        return matrix_rate()
    settings = PRESETS[preset]
    batches = wmt_batches(settings, STEPS[preset])
    if contender == OURS:
        result = time_ours(settings, batches)
    elif contender in WITHOUT:
        with switched_off(*WITHOUT[contender]):
            result = time_ours(settings, batches)
    else:
        result = time_pytorch(settings, batches, precision, contender == COMPILED)
    work = sum(flops(settings, pairs) for pairs in batches)
    return result | {"tokens": sum(pairs.target_tokens for pairs in batches), "flops": work}


def in_own_process(deadline: float, *job: str) -> dict[str, Any]:
    command = [sys.executable, __file__, "--measure", *job]
    try:
        seconds = max(0.0, deadline - time.monotonic())
        run = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return {"failure": "no time left"}
    return {"failure": "failed"} if run.returncode else json.loads(run.stdout.splitlines()[-1])


def tests_pass(deadline: float) -> bool:
    # The tests' own conftest.py is all that they need, and it does without hypothesis.
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-m",
        "gpu",
        "--confcutdir=tests/gpu",
        "tests/gpu",
    ]
    try:
        seconds = deadline - time.monotonic()
        return not subprocess.run(command, cwd=ROOT, stdout=sys.stderr, timeout=seconds).returncode
    except subprocess.TimeoutExpired:
        return False


def row(result: dict[str, Any], ours: dict[str, Any], peak_rate: float) -> str:
    if "failure" in result or not np.isfinite(result["last"]):
        return f"{result.get('failure', 'the loss is not finite')} | | | | | |"
    seconds = statistics.median(result["seconds"])
    lead = (
        ""
        if result is ours or "failure" in ours
        else f"{seconds / statistics.median(ours['seconds']):.2f}x"
    )
    return (
        f"{result['tokens'] / seconds:,.0f} | {lead} | "
        f"{result['flops'] / seconds / peak_rate:.0%} | "
        f"{result['memory'] / 2**30:.1f} | {statistics.median(result['queueing']) / seconds:.0%} | "
        f"{result['last']:.2f} |"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("presets", nargs="*", default=["base", "big", "tiny"])
    parser.add_argument("--no-tests", action="store_true")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    parser.add_argument("--minutes", type=float, default=8)
    parser.add_argument("--measure", nargs="+", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.presets) - STEPS.keys():
        parser.error(f"choose among {', '.join(STEPS)}, not {unknown.pop()}")
    if arguments.measure:
        print(json.dumps(measure(*arguments.measure)))
        return 0

    deadline = time.monotonic() + 60 * arguments.minutes - 5
    gpu = in_own_process(deadline, "card")
    if "failure" in gpu:
        return 1
    passed = arguments.no_tests or tests_pass(deadline)
    print(
        f"{gpu['name']}, CuPy {gpu['cupy']}: {gpu['rate'] / 1e12:.0f} TFLOP/s in {gpu['precision']}"
    )
    print(f"GPU tests: {'not run' if arguments.no_tests else 'passed' if passed else 'FAILED'}\n")
    columns = "target tokens/s | our lead | share of matrix rate | peak GiB | host busy | last loss"
    print(f"| preset | contender | {columns} |\n{'|---' * 8}|")
    results = {}
    slowest = [] if arguments.no_compile else [COMPILED]
    for contender in [OURS, *WITHOUT, EAGER, *slowest]:
        for preset in arguments.presets[: 1 if contender in WITHOUT else None]:
            result = in_own_process(deadline, contender, preset, gpu["precision"])
            results[contender, preset] = result
            line = row(result, results[OURS, preset], gpu["rate"])
            print(f"| {preset} | {contender} | {line}", flush=True)
    return 0 if passed and not any("failure" in result for result in results.values()) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except UserError as error:
        sys.exit(f"Error: {error}")
