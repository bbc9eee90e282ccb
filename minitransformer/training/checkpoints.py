"""Checkpoints: the last few weights, to average, and the optimizer's state for the last two."""

import filecmp
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minitransformer.backend import Array
from minitransformer.messages import UserError, note
from minitransformer.pieces import piece
from minitransformer.runs.folder import WEIGHTS
from minitransformer.runs.storage import DamagedFile, read_arrays, write_arrays

RESUMABLE = 2  # so that there is one to fall back on


@piece
def average_weights(checkpoints: Iterable[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The mean of each weight over checkpoints (section 6.1), in the dtype that it came in."""
    totals: dict[str, np.ndarray] = {}
    count = 0
    for weights in checkpoints:
        count += 1
        for name, weight in weights.items():
            totals[name] = totals.get(name, 0) + weight.astype(np.float64)
    return {name: (total / count).astype(weights[name].dtype) for name, total in totals.items()}


class Checkpoint(NamedTuple):
    weights: dict[str, Array]
    state: dict[str, Array]
    facts: dict[str, Any]


class Checkpoints:
    def __init__(self, run_folder: Path) -> None:
        self.folder = run_folder / "checkpoints"
        self.best = self.folder / "best.safetensors"  # by the setting best_by

    def path(self, kind: str, step: int) -> Path:
        return self.folder / f"{kind}-{step:07}.safetensors"

    def steps(self, kind: str) -> list[int]:
        numbers = (
            path.stem.partition("-")[2] for path in self.folder.glob(f"{kind}-*.safetensors")
        )
        return sorted(int(number) for number in numbers if number.isdecimal())

    def save_weights(self, step: int, weights: dict[str, Array]) -> None:
        write_arrays(self.path("weights", step), weights)

    def was_cut_short(self) -> bool:
        """Whether the only save so far got as far as its weights, which are also the model's."""
        steps, model = self.steps("weights"), self.folder.parent / WEIGHTS
        if self.steps("state") or len(steps) != 1:
            return False
        saved = self.path("weights", steps[0]), self.best
        return any(path.exists() and filecmp.cmp(path, model, shallow=False) for path in saved)

    def save_state(
        self, step: int, state: dict[str, Array], facts: dict[str, Any], keep: Iterable[int]
    ) -> None:
        """Complete a checkpoint; only then remove old ones, apart from the weights of `keep`."""
        write_arrays(self.path("state", step), state, facts)
        resumable = [each for each in self.steps("state") if each <= step][-RESUMABLE:]
        for kind, wanted in (("state", resumable), ("weights", [*resumable, *keep])):
            for old in set(self.steps(kind)).difference(wanted):
                self.path(kind, old).unlink()

    def latest(self) -> Checkpoint | None:
        """The newest undamaged checkpoint, or None if none was ever written."""
        steps = self.steps("state")
        for step in reversed(steps):
            try:
                weights, _ = read_arrays(self.path("weights", step))
                state, facts = read_arrays(self.path("state", step))
                if not facts:
                    raise DamagedFile(f"{self.path('state', step)} is damaged (it has no step).")
                return Checkpoint(weights, state, facts)
            except DamagedFile as damage:
                if step == steps[0]:
                    raise UserError(
                        f"{damage} No earlier checkpoint is left. Start again with another --out."
                    ) from None
                note(f"{damage} Falling back to the checkpoint before it.")
        return None

    def average(self, steps: Iterable[int]) -> dict[str, np.ndarray]:
        """Damaged ones are left out with a note, since the rest still make a model."""

        def whole() -> Iterable[dict[str, np.ndarray]]:
            for step in steps:
                try:
                    yield read_arrays(self.path("weights", step))[0]
                except DamagedFile as damage:
                    note(f"{damage} It is left out of the average.")

        return average_weights(whole())
