"""Giving a translator from an earlier release the records that a new run keeps."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from minitransformer import pieces
from minitransformer.messages import UserError
from minitransformer.runs.folder import read_config, read_model, write_config
from minitransformer.runs.probe import take_probe
from minitransformer.runs.seen import SEEN
from minitransformer.runs.training_data import seen_from_corpus


def add_records(folder: str | Path, data: Sequence[str | Path] = ()) -> None:
    """Record what a run was trained on, and which model the library, as it is now, computes.

    `data` says where its corpora are, in their order, if they have moved.
    """
    folder = Path(folder).expanduser()
    config, tokenizer = read_config(folder)
    if config.needs_code:
        raise UserError(f"{folder} needs your own code. Resuming it for a step adds the records.")
    first, *more = map(str, data or [config.data, *config.more_data])
    seen = seen_from_corpus(replace(config, data=first, more_data=tuple(more)), tokenizer)
    with pieces.only({}):
        probe = take_probe(read_model(folder, config.settings, seed=config.seed))
    if not (folder / SEEN).exists():  # one that is there may also hold what --init brought
        seen.write(folder)
    write_config(folder, replace(config, probe=probe), tokenizer)
