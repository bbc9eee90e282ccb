"""A run folder: config.json, tokenizer.model and model.safetensors make a usable model."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from minitransformer import pieces
from minitransformer.data.options import Reading
from minitransformer.data.tokenizer import Tokenizer
from minitransformer.files import write_atomically
from minitransformer.messages import UserError, note
from minitransformer.nn import Module, Transformer
from minitransformer.pieces import Table
from minitransformer.runs.architecture import LANGUAGE_MODEL_NAME, TRANSFORMER, Architecture
from minitransformer.runs.code import Record, differing, load_copy, refusal
from minitransformer.runs.probe import Probe, passes
from minitransformer.runs.settings import Settings
from minitransformer.runs.storage import DamagedFile, read_arrays
from minitransformer.runs.training_lines import UNRECORDED, TrainingLines

FORMAT_VERSION = 3
CONFIG, TOKENIZER, WEIGHTS = "config.json", "tokenizer.model", "model.safetensors"
SHIPPED_MODEL = Path(__file__).parents[1] / "shipped"


@dataclass(frozen=True)
class RunConfig:
    """A run's configuration, as in config.json. Its vocab_size is the tokenizer's real size."""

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
    more_data: tuple[str, ...] = ()  # corpora that add training pairs
    columns: str | None = None
    init: str | None = None  # the model that it was fine-tuned from
    code: Record | None = None  # the user's pieces; None where format 1 kept no record
    needs_code: bool = False  # whether they make it another model than the library's
    training_lines: TrainingLines | None = None  # None before format 3, and for a language model
    split_version: int = 1  # how its text is held out: see data.corpus.SPLIT_VERSION
    probe: Probe | None = None  # what its code computed when it began
    # How each corpus is read (data.options.Reading): by its text if empty. None before format 3.
    readings: tuple[str, ...] | None = None


def lines_of(config: RunConfig | None) -> TrainingLines:
    """What the run's training lines were like or, if it kept no record, what they likely were."""
    if config is None:
        return TrainingLines()
    return config.training_lines or UNRECORDED.get(config.data, TrainingLines())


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
    folder: Path, architecture: Architecture | None = TRANSFORMER
) -> tuple[RunConfig, Tokenizer]:
    """Refuses any other kind of model than this one, unless it is None."""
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
        if version == 1 and content["data"] == "phrasebook":  # which has grown since
            content["data"] = "phrasebook-1"
        content["more_data"] = tuple(content.get("more_data", ()))
        if content.get("readings") is not None:
            content["readings"] = tuple(Reading(way).value for way in content["readings"])
        if content.get("code"):
            keys = "file", "sha256", "checked"
            content["code"] = {n: {k: e[k] for k in keys} for n, e in content["code"].items()}
        if content.get("training_lines"):
            content["training_lines"] = TrainingLines(**content["training_lines"])
        if probe := content.get("probe"):
            content["probe"] = Probe(
                tokens=int(probe["tokens"]), logits=[*map(float, probe["logits"])]
            )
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
    if architecture and config.architecture != architecture.name:
        raise UserError(other_kind(folder, config.architecture, architecture.name))
    if hashlib.sha256(model).hexdigest() != expected:
        raise DamagedFile(f"{folder / TOKENIZER} is not the tokenizer this model was trained with.")
    return config, Tokenizer(model)


def other_kind(folder: Path, found: str, wanted: str) -> str:
    if (found, wanted) == (LANGUAGE_MODEL_NAME, TRANSFORMER.name):
        return (
            f"{folder} holds a language model, and this needs a translator. "
            "A language model works with `generate` and with `train --text`."
        )
    if (found, wanted) == (TRANSFORMER.name, LANGUAGE_MODEL_NAME):
        return (
            f"{folder} holds a translator, and this needs a language model. "
            "Use `translate`, or train one in a new folder with `train --text FILE`."
        )
    return (
        f"{folder} holds a {found!r} model, not a {wanted!r} one. "
        "Only the experiment that trained it can go on with it."
    )


def code_to_run(
    folder: Path, config: RunConfig, own: Table, trust_code: bool, may_differ: bool = False
) -> Table:
    """The user's pieces that make this folder's model what it was in training, or a refusal."""
    record = config.code or {}
    if trust_code:
        own = {**load_copy(folder, record), **own}
    absent = [name for name in differing(record, own) if not (may_differ and name in own)]
    in_model = [name for name in absent if name not in pieces.SEARCH | pieces.TRAINER]
    if in_model and config.needs_code:
        raise refusal(folder, record, in_model, own)
    if searching := [
        n for n in absent if n in pieces.SEARCH - own.keys() and not record[n]["checked"]
    ]:
        note(f"{folder} was scored with your {', '.join(searching)}. Without --use, ours runs.")
    return own


def refuse_another_model(
    folder: Path, config: RunConfig, architecture: Architecture, model: Module
) -> None:
    """The library, with the code that the run needs, must compute what it did in training.

    Any other pieces in force are a change that the user asks for now, so they are not judged.
    """
    if config.probe is None:
        return
    given = pieces.own_pieces(pieces.stand_ins())
    needed = (config.code or {}) if config.needs_code else {}
    table = {**architecture.pieces, **{name: given[name] for name in needed if name in given}}
    with pieces.only(table):
        if (given.keys() - table.keys()) & {"build", "sinusoids"}:  # they have shaped `model`
            model = architecture.build(config.settings.model, config.seed)
            vars(model).setdefault("config", config.settings.model)
        if passes(model, config.probe):
            return
    raise UserError(
        f"{folder} was trained as another model than the code now computes: a layer or op in "
        f"{Path(__file__).parents[1]}{', or something that your code calls,' if needed else ''} "
        f"has changed since, or {CONFIG} has.\nPut the code back as it was then (git diff shows "
        "an edit). To run these weights with a change, make it in a file for --use; to train "
        "them with it, start a new run with --init."
    )


def read_weights(folder: Path) -> dict[str, np.ndarray]:
    """In float32, whatever the file holds."""
    if not (folder / WEIGHTS).exists():
        raise UserError(f"{folder} has no {WEIGHTS} yet. Finish the run with train --resume.")
    weights, _ = read_arrays(folder / WEIGHTS)
    return {name: array.astype(np.float32, copy=False) for name, array in weights.items()}


def read_model(
    folder: Path, settings: Settings, architecture: Architecture = TRANSFORMER, seed: int = 0
) -> Transformer:
    """The folder's model on the host. The seed matters to constants that a user's model draws."""
    weights = read_weights(folder)
    model: Transformer = architecture.build(settings.model, seed)
    vars(model).setdefault("config", settings.model)
    try:
        model.load(weights)
    except ValueError as error:
        raise DamagedFile(f"{folder / WEIGHTS} does not fit {CONFIG}: {error}.") from error
    refuse_another_model(folder, read_config(folder, architecture)[0], architecture, model)
    return model
