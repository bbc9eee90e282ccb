"""Starting from another model's weights: `--init`."""

import math
from dataclasses import asdict
from pathlib import Path

from minitransformer.kernels.verify import some_of
from minitransformer.messages import UserError, note
from minitransformer.nn import Module
from minitransformer.runs.folder import read_weights
from minitransformer.runs.settings import Settings

# A short run at a low rate, which falls to zero by the end.
RECIPE = {"steps": 500, "warmup": 20, "cooldown": 0.5, "batch_tokens": 2048, "weight_decay": 0}
RECIPE |= {"log_every": 25, "validate_every": 100, "save_every": 100, "average": 1}
RECIPE |= {"clip": 0, "patience": 0, "subword_dropout": 0, "micro_tokens": 0, "threads": 0}
RECIPE |= {"consistency": 0}
PEAK_RATE = 0.001  # at a width of 128. As in equation 3, a wider model gets less.


def fine_tuning_settings(theirs: Settings, preset: Settings | None) -> Settings:
    """The first model's sizes, with a preset's recipe if one was named."""
    if preset is not None:
        return preset.changed(asdict(theirs.model))
    rate_scale = round(PEAK_RATE * math.sqrt(128 * RECIPE["warmup"]), 4)
    return theirs.changed(
        {**RECIPE, "rate_scale": rate_scale}
        | {"optimizer": "adam", "best_by": "auto", "precision": "auto"}
    )


def start_from(folder: Path, model: Module) -> None:
    """Copy the weights whose names match. Prints which are new, and which are left over."""
    theirs, ours = read_weights(folder), model.all_weights()
    for name in ours:
        if name in theirs and theirs[name].shape != ours[name].shape:
            raise UserError(
                f"--init {folder}: its {name} has shape {theirs[name].shape}, and this model's has "
                f"{ours[name].shape}. Fine-tuning cannot change a weight's size."
            )
    new, unused = [n for n in ours if n not in theirs], [n for n in theirs if n not in ours]
    if unused and (stuck := [name for name in new if not ours[name].requires_grad]):
        raise UserError(
            f"--init {folder} has no {stuck[0]}, which is frozen and so would stay random. It has "
            f"{unused[0]}: keep the names by subclassing a layer instead of wrapping it."
        )
    model.load({name: theirs.get(name, weight.data) for name, weight in ours.items()})
    if new:
        note(f"New weights, which {folder} does not have: {some_of(new)}.")
    if unused:
        note(f"Warning: this model has no place for {some_of(unused)} of {folder}.")
