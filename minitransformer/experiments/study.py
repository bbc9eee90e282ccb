"""One experiment at one size in one folder: its runs, and each measurement as soon as it is made.

study.json           which experiment, size and corpus the folder is for
measured/KEY.json    one measurement, with the recipe that made it
runs/KEY/            an ordinary run folder
"""

import json
import os
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from minitransformer.data.corpus import Corpus
from minitransformer.data.prepare import Prepared
from minitransformer.experiments.results import Row, read_json, write_json
from minitransformer.inference.translator import Translator
from minitransformer.kernels.cpu.threads import core_count
from minitransformer.kernels.devices import Device
from minitransformer.messages import UserError, note
from minitransformer.runs.architecture import TRANSFORMER, Architecture
from minitransformer.runs.folder import CONFIG
from minitransformer.training.interruption import Interrupted
from minitransformer.training.loop import Loop
from minitransformer.training.parallel.ranks import Ranks
from minitransformer.training.planning.plan import Request
from minitransformer.training.run import fit
from minitransformer.training.tasks import Translation


@dataclass(frozen=True)
class Trained:
    """A finished run. Its translator has the final weights, and nothing is scored yet."""

    loop: Loop
    corpus: Corpus
    prepared: Prepared

    @property
    def translator(self) -> Translator:
        return cast(Translation, self.loop.task).translator


@dataclass
class Study:
    folder: Path
    size: str
    data: str | None  # a corpus's name, or a path
    encoding: str
    device: Device
    only: Sequence[str] = ()
    langs: str | None = None  # of the data, if they are not the trainer's default
    rows: dict[str, Row] = field(default_factory=dict)
    hardware: set[str] = field(default_factory=set)
    keys: list[str] = field(default_factory=list)  # all that were asked for, made or not

    @property
    def corpus(self) -> str | None:
        """What to train on. The phrasebook is its first version, which has trees and alignments."""
        return "phrasebook-1" if self.data == "phrasebook" else self.data

    def measure(self, key: str, recipe: Mapping[str, Any], make: Callable[[], Row]) -> Row | None:
        """make(), unless the folder has its result already. None if --only skips it.

        The key is a file's name. The recipe is what the result depends on, as JSON can hold it.
        """
        self.keys.append(key)
        path, recipe = self.folder / "measured" / f"{key}.json", json.loads(json.dumps(recipe))
        if not path.exists():
            if self.only and not any(part in key for part in self.only):
                return None
            note(f"Measuring {key}.")
            content = {"recipe": recipe, "hardware": self.describe_hardware(), "row": make()}
            path.parent.mkdir(exist_ok=True)
            write_json(path, content)
        stored = read_json(path)
        if stored.get("recipe") != recipe:
            raise UserError(f"{path} was measured with another recipe. Choose another --out.")
        self.hardware.add(stored["hardware"])
        self.rows[key] = stored["row"]
        return self.rows[key]

    def train(
        self,
        key: str,
        settings: Mapping[str, Any],
        *,
        preset: str = "small",
        seed: int = 0,
        architecture: Architecture = TRANSFORMER,
        data: str | Path | None = None,
        langs: str | None = None,
    ) -> Trained:
        """Begin, resume or reopen a run of the ordinary trainer, by default on the study's data."""
        location = self.corpus if data is None else str(data)
        encoding = self.encoding if data is None else None
        langs = langs or self.langs
        request = Request(location, langs, preset, settings, None, seed, encoding, architecture)
        table = self.device.table(architecture.pieces)
        folder = self.folder / "runs" / key
        resume = (folder / CONFIG).exists()
        trained = Trained(*fit(request, folder, resume, self.device, table, Ranks()))
        if not trained.loop.finished:
            raise Interrupted("Stopped and saved. Run the same command to go on.")
        return trained

    def describe_hardware(self) -> str:
        if self.device.name == "cuda":
            return self.device.description.removeprefix("the ")
        return f"{core_count()} of {os.cpu_count()} CPU cores ({platform.machine()})"
