"""From a run's config back to the pairs that it was trained on."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from minitransformer.data.corpora import NAMED, open_corpus
from minitransformer.data.corpus import Corpus
from minitransformer.data.prepare import Prepared, prepare, trained_hashes
from minitransformer.data.tokenizer import Tokenizer
from minitransformer.messages import UserError, note
from minitransformer.runs.folder import RunConfig, read_config
from minitransformer.runs.seen import Seen, key_of_split, read_seen
from minitransformer.runs.settings import Settings

GENERATED = ("phrasebook", "phrasebook-1")


def prepare_for(corpus: Corpus, settings: Settings, tokenizer: Tokenizer | None = None) -> Prepared:
    return prepare(
        corpus,
        vocab_size=settings.vocab_size,
        max_length=settings.max_length,
        max_ratio=settings.max_ratio,
        drop_copies=settings.drop_copies,
        tokenizer=tokenizer,
    )


def corpus_of(config: RunConfig) -> Corpus:
    corpus = open_corpus(
        [config.data, *config.more_data],
        config.langs,
        encoding=config.encoding,
        columns=config.columns,
    )
    return replace(corpus, split_version=config.split_version)


def seen_in(data: Prepared) -> Seen:
    return Seen(trained_hashes(data), complete=True, test_key=key_of_split(data.test))


def seen_from_corpus(config: RunConfig, tokenizer: Tokenizer) -> Seen:
    """The record that a run would have kept, if its corpus still gives the same tokens."""
    corpus = corpus_of(config)
    data = prepare_for(corpus, config.settings, tokenizer)
    if data.fingerprint != config.data_fingerprint:
        raise UserError(f"{corpus.description} no longer holds the pairs that were trained on.")
    return replace(seen_in(data), complete=config.init is None)


def seen_by(folder: Path) -> Seen:
    """A translator's record. For a run without one, what its corpus tells, if that is at hand."""
    if seen := read_seen(folder):
        return seen
    config, tokenizer = read_config(folder, None)
    if all(map(is_at_hand, [config.data, *config.more_data])):
        note(f"{folder} has no record of its training text, so we look for its corpus.")
        with suppress(UserError):
            return seen_from_corpus(config, tokenizer)
    return Seen()


def is_at_hand(corpus: str) -> bool:
    """Generated, or on this machine: nothing is downloaded only to check a score."""
    return corpus in GENERATED or (corpus not in NAMED and Path(corpus).is_absolute())
