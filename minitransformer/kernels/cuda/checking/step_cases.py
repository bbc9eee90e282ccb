"""The cases for what a training step launches besides the pieces: `@` and the updater."""

import numpy as np

from minitransformer.backend import Array
from minitransformer.kernels.cuda.adam import FIRST_SCALE, Counts, Updater
from minitransformer.kernels.cuda.checking.bench import Bench
from minitransformer.kernels.cuda.checking.library_cases import quarters
from minitransformer.kernels.cuda.launcher import FLOAT32
from minitransformer.kernels.cuda.matmul import matmul_on_our_handle
from minitransformer.optim import Adam


def check_matmul(bench: Bench) -> list[Array]:
    """Matrices, equal stacks of them, and a stack with one matrix: each is a call of its own."""
    shapes = (77, 24), (136, 24), (3, 2, 19, 24), (3, 2, 24, 17)
    x, w, q, k = (quarters(bench, *shape, dtype=FLOAT32) for shape in shapes)
    if not bench.on_card:
        return [x @ w.T, x.T @ x, q @ k, q @ w.T]
    with matmul_on_our_handle(bench.dtype):
        return [x @ w.T, x.T @ x, q @ k, q @ w.T]


def check_updater(bench: Bench) -> list[Array]:
    """Three steps with a scaled loss and weight decay, of which the second overflows."""
    rate, decay, xp = 0.1, 0.5, bench.xp
    adam = Adam(bench.array(2053, spread=0.1), xp.zeros(2053, FLOAT32), eps=1e-3)
    first, third = bench.array(2053, spread=0.01), bench.array(2053, spread=0.01)
    if bench.on_card:
        updater, overflow = Updater(adam, decay, scaled=True), first.copy()
        overflow[-1] = np.inf
        for gradient in (first * FIRST_SCALE, overflow, third * (FIRST_SCALE / 2)):
            adam.gradients[...] = gradient
            updater.step(xp.asarray(rate, FLOAT32))
        counts, scale = updater.get()
    else:
        for gradient in (first, third):
            adam.gradients[...] = gradient
            adam.weights *= 1 - rate * decay
            adam.step(rate)
        counts, scale = Counts(steps=2, clean_in_a_row=1, skipped=1), FIRST_SCALE / 2
    return [adam.weights, adam.gradients, adam.mean, adam.square, *map(np.array, (counts, [scale]))]
