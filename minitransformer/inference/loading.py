"""From a run folder to a model on a device, with the code that it was trained with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from minitransformer import pieces
from minitransformer.data.languages import code_of, split_languages
from minitransformer.data.splitting import split_sentences as sentences_of
from minitransformer.data.tokenizer import END, Tokenizer
from minitransformer.kernels.cpu.threads import core_count
from minitransformer.kernels.devices import Device, open_device
from minitransformer.kernels.portability import device_for_code
from minitransformer.kernels.verify import verified
from minitransformer.nn import Transformer
from minitransformer.pieces import Table
from minitransformer.runs.architecture import Architecture
from minitransformer.runs.folder import (
    RunConfig,
    code_to_run,
    lines_of,
    model_folder,
    new_model,
    read_config,
    read_model,
)
from minitransformer.runs.settings import Settings
from minitransformer.runs.training_lines import TrainingLines


@dataclass
class Loaded:
    """A model that is ready to run, with its tokenizer and what is known of its text."""

    model: Transformer
    tokenizer: Tokenizer
    settings: Settings
    device: Device
    table: Table
    config: RunConfig | None = None  # of its run folder, if it was loaded from one

    @property
    def languages(self) -> tuple[str, str]:
        """The source's and the target's two-letter codes, or blanks if they are not known."""
        if self.config is None or not self.config.langs:
            return "", ""
        source, target = split_languages(self.config.langs)
        return code_of(source), code_of(target)

    @property
    def phrasebook(self) -> str | None:
        return phrasebook_of(self.config) if self.config else None

    @property
    def training_lines(self) -> TrainingLines:
        return lines_of(self.config)

    @property
    def threads(self) -> int:
        return (self.settings.threads or core_count()) if self.device.name == "cpu" else 1

    def sentences(self, line: str) -> list[str]:
        """A line's sentences, by the rules and abbreviations of the source language."""
        return sentences_of(line, self.languages[0])

    def encode(self, sources: Sequence[str]) -> list[list[int]]:
        """Each source as the model reads it: all of its ids, and END."""
        if corpus := self.phrasebook:  # which has each word in one capitalisation only
            from minitransformer.data.phrasebook import respell

            sources = [respell(line, corpus, self.languages[0]) for line in sources]
        return encoded(self.tokenizer.source, sources)


def encoded(tokenizer: Tokenizer, lines: Sequence[str]) -> list[list[int]]:
    return [[*ids, END] for ids in tokenizer.encode([tokenizer.respell(line) for line in lines])]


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
