"""The plan of a run with --text, afresh or on resuming."""

from dataclasses import replace
from pathlib import Path

from minitransformer.data.tokenizer import Tokenizer
from minitransformer.language.recipe import (
    LANGUAGE_MODEL,
    preset_settings,
    refuse_translation_settings,
)
from minitransformer.language.text import PreparedText, prepare_text
from minitransformer.messages import UserError, note
from minitransformer.runs.folder import RunConfig, read_config
from minitransformer.training.planning.plan import (
    DEFAULT_ENCODING,
    DEFAULT_PRESET,
    Request,
    first_settings,
    resolved,
    resumed_minutes,
    resumed_settings,
)


def plan_text(request: Request, folder: Path, resuming: bool) -> tuple[RunConfig, PreparedText]:
    for flag, value in (("--langs", request.langs), ("--columns", request.columns)):
        if value is not None:
            raise UserError(f"{flag} is for translation. Leave it out for a language model.")
    refuse_translation_settings(request.changes)
    config, data = plan_resumed(request, folder) if resuming else plan_new(request)
    note(
        f"{Path(config.data).name}: {len(data.tokens):,} training tokens. Its last "
        f"{len(data.val):,} and {len(data.test):,} characters are for validation and test."
    )
    return config, data


def plan_new(request: Request) -> tuple[RunConfig, PreparedText]:
    preset = preset_settings(request.preset or DEFAULT_PRESET)
    settings, tokenizer = first_settings(request, preset)
    path, encoding = resolved(request.text or ""), request.encoding or DEFAULT_ENCODING
    data = prepare_text(Path(path), encoding, settings.vocab_size, tokenizer)
    config = RunConfig(
        settings=replace(settings, vocab_size=data.tokenizer.size),
        preset=request.recipe(),
        data=path,
        langs="",
        encoding=encoding,
        seed=request.seed or 0,
        minutes=request.minutes,
        data_fingerprint=data.fingerprint,
        vocab_size_asked=settings.vocab_size,
        architecture=LANGUAGE_MODEL.name,
        init=request.first_model(),
    )
    return config, data


def plan_resumed(request: Request, folder: Path) -> tuple[RunConfig, PreparedText]:
    config, tokenizer = read_config(folder, LANGUAGE_MODEL)
    config = replace(
        config,
        settings=replace(resumed_settings(request, folder, config), vocab_size=tokenizer.size),
        data=resolved(request.text or config.data),
        encoding=request.encoding or config.encoding,
        minutes=resumed_minutes(request, config),
    )
    return config, the_same_text(config, tokenizer)


def the_same_text(config: RunConfig, tokenizer: Tokenizer) -> PreparedText:
    """For a resumed run, and for every rank but the first."""
    data = prepare_text(Path(config.data), config.encoding, tokenizer.size, tokenizer)
    if data.fingerprint != config.data_fingerprint:
        raise UserError(
            f"{config.data} is not the text that the run was begun with. Give the original --text, "
            "or start a new run with --init and another --out."
        )
    return data
