"""From a run folder to a model on a device, with the code that it was trained with."""

from pathlib import Path

import numpy as np

from minitransformer.data.tokenizer import Tokenizer
from minitransformer.kernels.devices import Device, open_device
from minitransformer.nn import Transformer
from minitransformer.pieces import Table
from minitransformer.runs.architecture import Architecture
from minitransformer.runs.folder import model_folder, read_config, read_model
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
    transformer, chosen = read_model(folder, config.settings, architecture), open_device(device)
    if chosen.xp is not np:
        transformer.flatten(chosen.xp)
    table = chosen.table({**architecture.pieces, **(own or {})})
    return transformer, tokenizer, config.settings, chosen, table
