"""From a run folder to a model on a device, with the code that it was trained with."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from minitransformer import pieces
from minitransformer.data.tokenizer import Tokenizer
from minitransformer.kernels.devices import Device, open_device
from minitransformer.kernels.portability import device_for_code
from minitransformer.kernels.verify import verified
from minitransformer.nn import Transformer
from minitransformer.pieces import Table
from minitransformer.runs.architecture import Architecture
from minitransformer.runs.folder import (
    RunConfig,
    code_to_run,
    model_folder,
    new_model,
    read_config,
    read_model,
)
from minitransformer.runs.settings import Settings


def load_run(
    model: str | Path | None,
    device: str,
    own: Table | None,
    trust_code: bool,
    architecture: Architecture,
) -> tuple[Transformer, Tokenizer, Settings, Device, Table]:
    """The fields of a Translator, in order."""
    folder = model_folder(model)
    config, tokenizer = read_config(folder, architecture)
    pieces.check_names(own or {})
    given = pieces.own_pieces({**pieces.stand_ins(), **(own or {})})
    own = {**architecture.pieces, **code_to_run(folder, config, given, trust_code)}
    settings = config.settings.changed(architecture.settings_in_use)
    with pieces.only(own):
        transformer = read_model(folder, settings, architecture, config.seed)
    chosen = open_device(device)
    build = partial(new_model, replace(config, settings=settings), architecture)
    chosen, table = device_for_code(chosen, chosen.table(own), build, architecture.trials)
    if chosen.xp is not np:
        with pieces.only(own):
            transformer.flatten(chosen.xp)
    table = verified(table, transformer, chosen.xp, training=False)
    return transformer, tokenizer, settings, chosen, table


def phrasebook_of(config: RunConfig) -> str | None:
    """The name of the generated phrasebook, if that is all that the model has learned from."""
    if config.more_data or config.init or not config.data.startswith("phrasebook"):
        return None  # and no other model waits for the phrasebook to be imported
    from minitransformer.data.phrasebook import NAMES

    return config.data if config.data in NAMES else None
