"""A run folder: config.json, tokenizer.model and model.safetensors make a usable model."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from minitransformer.data.tokenizer import Tokenizer
from minitransformer.files import write_atomically
from minitransformer.messages import UserError
from minitransformer.nn import Transformer
from minitransformer.runs.architecture import TRANSFORMER, Architecture
from minitransformer.runs.settings import Settings
from minitransformer.runs.storage import DamagedFile, read_arrays

FORMAT_VERSION = 1
CONFIG, TOKENIZER, WEIGHTS = "config.json", "tokenizer.model", "model.safetensors"
SHIPPED_MODEL = Path(__file__).parents[1] / "shipped"


@dataclass(frozen=True)
class RunConfig:
    """What a run was asked to do. Its vocab_size is the tokenizer's real size."""

    settings: Settings
    preset: str
    data: str
    langs: str
    encoding: str
    seed: int
    minutes: float | None  # if given, the run ends by the clock and not by settings.steps
    data_fingerprint: str
    vocab_size_asked: int
    architecture: str = TRANSFORMER.name


def model_folder(model: str | Path | None) -> Path:
    """The folder that a MODEL names. A folder of your own called shipped is ./shipped."""
    return SHIPPED_MODEL if model is None or model == "shipped" else Path(model).expanduser()


def write_config(folder: Path, config: RunConfig, tokenizer: Tokenizer) -> None:
    # The config goes last: a folder that has one has everything needed to begin.
    write_atomically(folder / TOKENIZER, tokenizer.model)
    content = {"format_version": FORMAT_VERSION, **asdict(config)}
    content["tokenizer_sha256"] = hashlib.sha256(tokenizer.model).hexdigest()
    write_atomically(folder / CONFIG, (json.dumps(content, indent=2) + "\n").encode())


def read_config(
    folder: Path, architecture: Architecture = TRANSFORMER
) -> tuple[RunConfig, Tokenizer]:
    if folder.is_file():
        raise UserError(f"{folder} is a file. Give the run folder, the one that holds {CONFIG}.")
    if not (folder / CONFIG).is_file():
        problem = f"it has no {CONFIG}" if folder.is_dir() else "there is no such folder"
        raise UserError(f"{folder} is not a run folder: {problem}.")
    try:
        content = json.loads((folder / CONFIG).read_text(encoding="utf-8-sig"))
        if (version := content.pop("format_version")) > FORMAT_VERSION:
            raise UserError(
                f"it has format {version}, but this minitransformer reads up to "
                f"{FORMAT_VERSION}. Upgrade minitransformer."
            )
        expected = content.pop("tokenizer_sha256")
        config = RunConfig(**content | {"settings": Settings().changed(content["settings"])})
        model = (folder / TOKENIZER).read_bytes()
    except UserError as error:
        raise UserError(f"{folder / CONFIG}: {error}") from None
    except OSError as error:
        raise DamagedFile(f"Cannot read {error.filename}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedFile(
            f"{folder / CONFIG} is damaged, or not minitransformer's ({error!r})."
        ) from error
    if config.architecture != architecture.name:
        raise UserError(
            f"{folder} holds a {config.architecture!r} model, not a {architecture.name!r} one. "
            "Only the experiment that trained it can go on with it."
        )
    if hashlib.sha256(model).hexdigest() != expected:
        raise DamagedFile(f"{folder / TOKENIZER} is not the tokenizer this model was trained with.")
    return config, Tokenizer(model)


def read_model(
    folder: Path, settings: Settings, architecture: Architecture = TRANSFORMER
) -> Transformer:
    """The folder's model on the host, in float32 whatever the file holds."""
    if not (folder / WEIGHTS).exists():
        raise UserError(f"{folder} has no {WEIGHTS} yet. Finish the run with train --resume.")
    weights, _ = read_arrays(folder / WEIGHTS)
    model: Transformer = architecture.build(settings.model, 0)
    try:
        model.load({name: array.astype(np.float32, copy=False) for name, array in weights.items()})
    except ValueError as error:
        raise DamagedFile(f"{folder / WEIGHTS} does not fit {CONFIG}: {error}.") from error
    return model
