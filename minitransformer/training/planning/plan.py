"""From what the user asked for to a run's config and prepared data, afresh or on resuming."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from minitransformer.data.corpora import NAMED, open_corpus
from minitransformer.data.corpus import Corpus
from minitransformer.data.prepare import Prepared, prepare
from minitransformer.data.tokenizer import Tokenizer
from minitransformer.messages import UserError
from minitransformer.runs.architecture import TRANSFORMER, Architecture
from minitransformer.runs.folder import RunConfig, read_config
from minitransformer.runs.presets import preset_settings
from minitransformer.runs.settings import Settings

DEFAULT_DATA, DEFAULT_LANGS, DEFAULT_PRESET = "phrasebook", "en-de", "small"
DEFAULT_ENCODING = "utf-8-sig"
# These say how long, how often or on what hardware, so a resumed run may change them.
MAY_CHANGE = {"steps", "log_every", "validate_every", "save_every", "average", "beam", "alpha"}
MAY_CHANGE |= {"micro_tokens", "threads", "precision"}


@dataclass(frozen=True)
class Request:
    """None means not given: the default for a new run, and its own value for a resumed one."""

    data: str | None
    langs: str | None
    preset: str | None
    changes: Mapping[str, Any]
    minutes: float | None
    seed: int | None
    encoding: str | None
    architecture: Architecture = TRANSFORMER

    def __post_init__(self) -> None:
        if self.data == "":  # an unset shell variable must not mean the default corpus
            raise UserError("--data is empty. Name a corpus, a folder or a table.")
        if self.minutes is not None and "steps" in self.changes:
            raise UserError("Give --steps or --minutes, not both.")
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise UserError(f"--minutes {self.minutes}: it must be above 0.")
        if self.seed is not None and not 0 <= self.seed < 2**32:
            raise UserError(f"--seed {self.seed}: it must be from 0 to {2**32 - 1}.")

    def corpus(self) -> Corpus:
        data, langs = self.data or DEFAULT_DATA, self.langs or DEFAULT_LANGS
        return open_corpus(data, langs, encoding=self.encoding or DEFAULT_ENCODING)

    def location(self) -> str:
        """A corpus's name, or a path that still holds when the run is resumed from elsewhere."""
        data = self.data or DEFAULT_DATA
        return data if data in NAMED else str(Path(data).expanduser().resolve())


def prepare_for(corpus: Corpus, settings: Settings, tokenizer: Tokenizer | None = None) -> Prepared:
    return prepare(
        corpus,
        vocab_size=settings.vocab_size,
        max_length=settings.max_length,
        max_ratio=settings.max_ratio,
        drop_copies=settings.drop_copies,
        tokenizer=tokenizer,
    )


def plan_new(request: Request) -> tuple[RunConfig, Corpus, Prepared]:
    corpus, preset = request.corpus(), request.preset or DEFAULT_PRESET
    location = request.location()
    settings = preset_settings(preset, location, corpus.languages).changed(request.changes)
    vocabulary = request.architecture.vocabulary
    data = prepare_for(corpus, settings, vocabulary(corpus) if vocabulary else None)
    config = RunConfig(
        settings=replace(settings, vocab_size=data.tokenizer.size),
        preset=preset,
        data=location,
        langs="-".join(corpus.languages),
        encoding=request.encoding or DEFAULT_ENCODING,
        seed=request.seed or 0,
        minutes=request.minutes,
        data_fingerprint=data.fingerprint,
        vocab_size_asked=settings.vocab_size,
        architecture=request.architecture.name,
    )
    return config, corpus, data


def prepare_like_rank_0(config: RunConfig, tokenizer: Tokenizer) -> Prepared:
    """Rank 0 has just prepared it, so with a shared cache this only maps the files."""
    corpus = open_corpus(config.data, config.langs, encoding=config.encoding)
    data = prepare_for(corpus, config.settings, tokenizer)
    if data.fingerprint != config.data_fingerprint:
        raise UserError(f"{corpus.description} does not hold the same pairs on every machine.")
    return data


def plan_resumed(request: Request, folder: Path) -> tuple[RunConfig, Corpus, Prepared]:
    config, tokenizer = read_config(folder, request.architecture)
    request = replace(
        request,
        data=request.data or config.data,
        langs=request.langs or config.langs,
        encoding=request.encoding or config.encoding,
    )
    corpus = request.corpus()
    begun = replace(config.settings, vocab_size=config.vocab_size_asked)
    settings = begun.changed(request.changes)
    before = {"preset": config.preset, "seed": config.seed, "langs": config.langs} | vars(begun)
    now = {"preset": request.preset, "seed": request.seed, "langs": "-".join(corpus.languages)}
    for key, value in (now | vars(settings)).items():
        if value not in (None, before[key]) and key not in MAY_CHANGE:
            raise UserError(
                f"{folder} was begun with {key}={before[key]}, so it cannot resume with {value}. "
                "Leave that out, or start a new run with another --out."
            )
    data = prepare_for(corpus, settings, tokenizer)
    if data.fingerprint != config.data_fingerprint:
        raise UserError(
            f"The training pairs of {corpus.description} are not those that {folder} was begun "
            "with. Give the original --data, or start a new run with another --out."
        )
    config = replace(
        config,
        settings=replace(settings, vocab_size=tokenizer.size),
        data=request.location(),
        encoding=request.encoding or DEFAULT_ENCODING,
        minutes=None if "steps" in request.changes else request.minutes or config.minutes,
    )
    return config, corpus, data
