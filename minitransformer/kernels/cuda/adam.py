"""Same result as optim.Adam, in one pass that also unscales, decays and clears.

The step count and float16's loss scale live on the device, where one thread decides whether a
step overflowed and is skipped.
"""

import math
from typing import NamedTuple

import numpy as np

from minitransformer.backend import Array, to_host
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.launcher import FLOAT32, kernel, usable
from minitransformer.kernels.cuda.precision import by_reference
from minitransformer.kernels.cuda.uploads import upload
from minitransformer.optim import Adam

FIRST_SCALE = 2.0**16
HIGHEST_SCALE = 2.0**24
GROW_AFTER = 1000  # clean steps in a row, after which the scale doubles
SKIP_LIMIT = 40  # overflows in a row: well past the 24 halvings that take any scale down to 1


class Plan(NamedTuple):
    skip: float
    unscale: float
    step_size: float
    epsilon: float
    shrink: float


class Counts(NamedTuple):
    steps: int = 0
    overflowed: int = 0
    clean_in_a_row: int = 0
    skipped_in_a_row: int = 0
    skipped: int = 0


def adam_update(
    weights: Array, gradient: Array, mean: Array, square: Array, **numbers: float
) -> None:
    arrays = weights, gradient, mean, square
    if not all(usable(a) and a.dtype == FLOAT32 and a.shape == weights.shape for a in arrays):
        return by_reference("adam_update", "its arrays are not flat float32", *arrays, **numbers)
    step, beta1, beta2 = numbers["step"], numbers["beta1"], numbers["beta2"]
    # In a CUDA graph the step and the rate are on the device, so the plan is filled in there.
    root_correction, plan = (1 - beta2**step) ** 0.5, card().xp.ones(len(Plan._fields), FLOAT32)
    plan[Plan._fields.index("skip")] = 0
    plan[Plan._fields.index("step_size")] = numbers["rate"] * root_correction / (1 - beta1**step)
    plan[Plan._fields.index("epsilon")] = numbers["eps"] * root_correction
    kernel("adam", "adam").over(weights.size, *arrays, weights.size, plan, 1 - beta1, 1 - beta2, 0)
    return None


class Updater:
    """Steps an Adam without the host's help, and keeps the loss scale for any other optimizer.

    `health` is 0, or NaN once it has given up.
    """

    def __init__(self, optimizer: Adam, decay: float, *, scaled: bool) -> None:
        self.optimizer, self.decay, self.scaled = optimizer, decay, scaled
        self.plan = card().xp.zeros(len(Plan._fields), FLOAT32)
        self.counts = card().xp.zeros(len(Counts._fields), np.int32)
        self.scaling = card().xp.zeros(2, FLOAT32)
        self.loss_scale, self.health = (self.scaling[i : i + 1].reshape(()) for i in range(2))
        self.set(Counts(), FIRST_SCALE)

    def set(self, counts: Counts, loss_scale: float, health: float = 0.0) -> None:
        """In place, since a CUDA graph may hold the addresses."""
        scaling = np.array([loss_scale if self.scaled else 1, health], FLOAT32)
        self.counts[...], self.scaling[...] = upload([np.array(counts, np.int32), scaling])

    def get(self) -> tuple[Counts, float]:
        """Waits for the device."""
        return Counts(*to_host(self.counts).tolist()), float(self.loss_scale)

    def unscale(self, gradients: Array) -> bool:
        """`decide` on the host, for an optimizer that cannot skip. False if the step overflowed."""
        counts, scale = self.get()
        steps, _, clean, in_a_row, skipped = counts
        if in_a_row >= SKIP_LIMIT or not card().xp.isfinite(gradients).all():
            health = math.nan if in_a_row + 1 >= SKIP_LIMIT else 0.0
            self.set(Counts(steps, 0, 0, in_a_row + 1, skipped + 1), max(scale / 2, 1), health)
            gradients.fill(0)
            return False
        gradients /= scale
        clean += 1
        if clean >= GROW_AFTER:
            clean, scale = 0, min(2 * scale, HIGHEST_SCALE)
        self.set(Counts(steps + 1, 0, clean, 0, skipped), scale)
        return True

    def decide(self, rate: Array) -> None:
        """Fill `plan`, and move the counts and the loss scale on."""
        adam, size = self.optimizer, self.optimizer.gradients.size
        if self.scaled:
            kernel("adam", "find_overflow").over(size, self.counts, adam.gradients, size)
        numbers = 1 - adam.beta1, 1 - adam.beta2, adam.eps, self.decay
        limits = GROW_AFTER if self.scaled else 0, SKIP_LIMIT, HIGHEST_SCALE
        kernel("adam", "plan_update")(
            1, 1, self.plan, self.counts, self.scaling, rate, *numbers, *limits
        )

    def step(self, rate: Array) -> None:
        self.decide(rate)
        adam, size = self.optimizer, self.optimizer.weights.size
        arrays = adam.weights, adam.gradients, adam.mean, adam.square
        kernel("adam", "adam").over(
            size, *arrays, size, self.plan, 1 - adam.beta1, 1 - adam.beta2, 1
        )
