"""Training speed of one MPI rank against two, on one core each. Needs the `mpi` extra.

    python benchmarks/ranks.py [--preset tiny] [--seconds 8]

Two threads in one process are timed too, since that is what `train` does on two cores without MPI.
Every case takes the same generated batches, with sentences of 10 to 40 tokens, through the steps
of the real loop. Start-up and the first step are not timed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from dataclasses import replace

import numpy as np

from minitransformer.data.batches import Pairs
from minitransformer.kernels.cpu.threads import blas_threads
from minitransformer.kernels.devices import CPU
from minitransformer.nn import Transformer
from minitransformer.runs.presets import PRESETS
from minitransformer.runs.settings import Settings
from minitransformer.training.parallel.joining import world
from minitransformer.training.step import train_step
from minitransformer.training.steppers import choose_stepper

CASES = {"1 rank": (1, 1), "2 ranks": (2, 1), "1 rank, 2 threads": (1, 2)}


def batch(settings: Settings, step: int) -> Pairs:
    rng, longest = np.random.default_rng(step), (25, 15, 40)[step % 3]
    lengths = rng.integers(longest - 5, longest + 1, (2, settings.batch_tokens // longest))
    return Pairs(
        *([rng.integers(2, settings.vocab_size, n).tolist() for n in side] for side in lengths)
    )


def measure(settings: Settings, seconds: float) -> None:
    """What each rank runs. Rank 0 prints the target tokens a second and the steps timed."""
    ranks = world()
    with ranks.together(), blas_threads(settings.threads):
        stepper = choose_stepper(Transformer(settings.model), settings, 0, CPU, CPU.table())
        batches = [batch(settings, step) for step in range(3)]
        train_step(stepper, batches[0], 1, 1e-4, ranks)
        began, elapsed, steps, tokens = time.perf_counter(), 0.0, 0, 0
        while elapsed < seconds:
            pairs = batches[steps % len(batches)]
            train_step(stepper, pairs, steps + 2, 1e-4, ranks)
            steps, tokens = steps + 1, tokens + pairs.target_tokens
            elapsed, _ = ranks.agree(time.perf_counter() - began, stop=False)
        print(tokens / elapsed, steps)
        stepper.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--preset", choices=PRESETS, default="tiny")
    parser.add_argument("--seconds", type=float, default=8, help="timed, for each case")
    parser.add_argument("--threads", type=int, help=argparse.SUPPRESS)  # marks a rank
    options = parser.parse_args()
    if options.threads:
        measure(replace(PRESETS[options.preset], threads=options.threads), options.seconds)
        return
    mpiexec = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if mpiexec is None:
        sys.exit("There is no mpiexec: pip install 'minitransformer[mpi]'")
    print(f"| `{options.preset}` | steps timed | target tokens/s | speed-up |\n|---|---|---|---|")
    speeds = []
    for name, (count, threads) in CASES.items():
        command = [mpiexec, "-n", str(count), sys.executable, __file__, *sys.argv[1:]]
        environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
        output = subprocess.check_output([*command, f"--threads={threads}"], env=environment)
        speed, steps = map(float, output.split())
        speeds.append(speed)
        print(f"| {name} | {steps:.0f} | {speed:,.0f} | {speed / speeds[0]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
