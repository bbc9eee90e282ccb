"""What `evaluate` and `compare` score on: a split of a corpus, or files of sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from minitransformer.data.corpora import open_corpus
from minitransformer.data.languages import code_of, split_languages
from minitransformer.data.segmented import warn_if_segmented
from minitransformer.data.test_sets import read_references, read_sources
from minitransformer.data.text import pair_lines
from minitransformer.messages import UserError, note
from minitransformer.runs.folder import RunConfig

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
) -> TestSet:
    """`config` is that of the model to be scored, and gives the languages that are not named."""
    if split not in SPLITS:
        raise UserError(f"--split {split}: choose test or val, or all for every pair.")
    if data is not None and source is None and not reference:
        test_set = _from_corpus(config, data, split, langs, columns, encoding)
    elif data is None and source is not None and reference:
        if columns is not None:
            raise UserError("--columns is for a table, which is given with --data.")
        languages = split_languages(langs or config.langs)
        sources = read_sources(Path(source).expanduser(), encoding, languages[0])
        sources, references = with_references(sources, source, reference, encoding, languages[1])
        test_set = TestSet(str(source), sources, references, languages[1])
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
) -> TestSet:
    if (data, config.data) == ("phrasebook", "phrasebook-1"):
        data = config.data  # the version that it was trained on
    if columns is None and Path(data).expanduser().resolve() == Path(config.data).resolve():
        columns = config.columns
    corpus = open_corpus(data, langs or config.langs, encoding=encoding, columns=columns)
    pairs = list(corpus.pairs(split))
    if split != "all" and corpus.holds_out(split):
        note(
            f"Scoring only the {len(pairs):,} pair(s) that train would hold out of {data}. "
            "If it is all for testing, add --split all."
        )
    name = f"{corpus.description}, {corpus.split_name(split)}"
    sources, references = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return TestSet(name, sources, [references], corpus.languages[1])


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


def warn_of_other_languages(config: RunConfig, langs: str | None, model: str = "the model") -> None:
    trained, asked = (
        list(map(code_of, split_languages(x))) for x in (config.langs, langs or config.langs)
    )
    if trained != asked:
        note(f"Warning: {model} translates {config.langs}, but is scored on {langs}.")
