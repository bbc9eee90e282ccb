"""What `evaluate` and `compare` score on: a split of a corpus, or files of sentences."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import TypeAlias

import numpy as np

from minitransformer.data.corpora import open_corpus
from minitransformer.data.corpus import Corpus
from minitransformer.data.languages import split_languages
from minitransformer.data.readers.direction import check_direction
from minitransformer.data.readers.segmented import warn_if_segmented
from minitransformer.data.readers.test_sets import read_references, read_sources
from minitransformer.data.text import pair_lines
from minitransformer.messages import UserError, note
from minitransformer.models.hub import hub_name
from minitransformer.runs.folder import RunConfig, model_folder
from minitransformer.runs.seen import Seen, key_of_split, read_seen
from minitransformer.runs.training_data import readings_of, seen_by

Files: TypeAlias = str | Path | Sequence[str | Path]
SPLITS = ("test", "val", "all")


@dataclass(frozen=True)
class TestSet:
    name: str
    sources: list[str]
    references: list[list[str]]  # whole sets, each with a line for each source
    language: str  # of the references


def open_test_set(
    config: RunConfig,
    *,
    data: str | Path | None,
    source: str | Path | None,
    reference: Files | None,
    split: str,
    langs: str | None,
    columns: str | None,
    encoding: str,
    models: Sequence[str | Path | None] = (),
) -> TestSet:
    """What to score `models` on. `config` is the first one's, and gives the default languages.

    A split of `data` loses the pairs that any of them was trained on. Files and `--split all` are
    scored whole, and the name says how much of them was trained on.
    """
    if split not in SPLITS:
        raise UserError(f"--split {split}: choose test or val, or all for every pair.")
    if not (langs or config.langs):
        raise UserError("The model does not say which languages it translates. Give --langs.")
    folders = [model_folder(model) for model in models]
    if data is not None and source is None and not reference:
        test_set = _from_corpus(config, data, split, langs, columns, encoding, folders)
    elif data is None and source is not None and reference:
        if columns is not None:
            raise UserError("--columns is for a table, which is given with --data.")
        languages = split_languages(langs or config.langs)
        sources = read_sources(Path(source).expanduser(), encoding, languages[0])
        sources, references = with_references(sources, source, reference, encoding, languages[1])
        for lines in references:
            pairs = zip(sources, lines, strict=True)
            check_direction(pairs, languages, f"{source} and its reference")
        seen = _seen_by_any([read_seen(folder) or Seen() for folder in folders])
        each = [seen.has(list(zip(sources, lines, strict=True))) for lines in references]
        name = _with_count_seen(str(source), np.any(each, axis=0))
        test_set = TestSet(name, sources, references, languages[1])
    else:
        raise UserError("Give either --data, or both --source and --reference.")
    if not any(line.strip() for lines in test_set.references for line in lines):
        raise UserError("There is nothing to score: the references are empty.")
    warn_if_segmented(test_set.sources, "the source")
    return test_set


def _from_corpus(
    config: RunConfig,
    data: str | Path,
    split: str,
    langs: str | None,
    columns: str | None,
    encoding: str,
    folders: list[Path],
) -> TestSet:
    if (data, config.data) == ("phrasebook", "phrasebook-1"):
        data = config.data  # the version that it was trained on
    readings: tuple[str, ...] = ()
    if columns is None and Path(data).expanduser().resolve() == Path(config.data).resolve():
        columns, readings = config.columns, readings_of(folders[0]) if folders else ()
    corpus = open_corpus(
        data, langs or config.langs, encoding=encoding, columns=columns, readings=readings
    )
    corpus = replace(corpus, split_version=config.split_version)
    records = [seen_by(folder) for folder in folders]
    for folder, record in zip(folders, records, strict=True):
        if not record.complete:
            name = hub_name(folder) or str(folder)
            note(f"{name} has no full record of its training text, which may overlap {data}.")
    seen = _seen_by_any(records)
    if split == "all":
        pairs = list(corpus.pairs(split))
        name = _with_count_seen(corpus.split_name(split), seen.has(pairs))
    else:
        if split == "test" and corpus.holds_out(split) and not _was_split_by(records, corpus):
            split = "all"
        pairs, name = seen.unseen(list(corpus.pairs(split)), corpus.split_name(split))
    sources, references = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return TestSet(f"{corpus.description}, {name}", sources, [references], corpus.languages[1])


def _was_split_by(records: list[Seen], corpus: Corpus) -> bool:
    """Whether this is the corpus from which these models' training drew its test split."""
    if "train" not in corpus.splits:  # and drawing is refused, with the reason
        return True
    with suppress(UserError):  # too few pairs to draw from
        key = key_of_split(list(corpus.pairs("test")))
        return all(record.test_key == key for record in records)
    return False


def _seen_by_any(records: list[Seen]) -> Seen:
    return reduce(Seen.together_with, records) if records else Seen()


def _with_count_seen(name: str, seen: np.ndarray) -> str:
    return f"{name} ({seen.sum():,} in the training data)" if seen.any() else name


def with_references(
    lines: list[str], name: str | Path, files: Files, encoding: str, language: str | None
) -> tuple[list[str], list[list[str]]]:
    """The lines and each set of references, equally long but for blank lines at the end."""
    sets = []
    for file in [files] if isinstance(files, str | Path) else files:
        for references in read_references(Path(file).expanduser(), encoding, language):
            sets.append([pair[1] for pair in pair_lines(lines, references, str(name), str(file))])
    count = min(map(len, sets))
    return lines[:count], [references[:count] for references in sets]
