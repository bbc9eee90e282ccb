"""Which reader a file of pairs gets. The ending of its name decides."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

from minitransformer.data.languages import same_code
from minitransformer.data.readers.direction import is_backwards, sample_of
from minitransformer.data.readers.json_lines import read_json_lines
from minitransformer.data.readers.notes import note_once
from minitransformer.data.readers.options import Options, Reading
from minitransformer.data.readers.parquet import read_parquet
from minitransformer.data.readers.tables import Table
from minitransformer.data.readers.tables.sheets import Workbook
from minitransformer.data.readers.test_sets import read_wmt_pairs
from minitransformer.data.readers.xml_files import read_tmx
from minitransformer.data.text import File, Pair, read_parallel
from minitransformer.messages import UserError

JSON_LINES = {".jsonl", ".ndjson", ".json"}
PAIR_FILES = {".tsv", ".csv", ".xlsx", ".tmx", *JSON_LINES}
WITH_COLUMNS = PAIR_FILES - {".tmx"} | {".parquet"}
OTHER_SPREADSHEETS = {".xls", ".ods", ".numbers"}
ARCHIVES = {".7z", ".rar", ".tar", ".tgz", ".bz2", ".xz", ".apkg"}


class Reader(Protocol):
    def pairs(self) -> Iterator[Pair]: ...

    def choices(self) -> object:
        """A JSON value for what the reader decided, such as the columns. It names a cache entry."""


class Labelled:
    """Pairs whose sides are given by file names, fields or tags, which the text may correct."""

    def __init__(
        self, read: Callable[[], Iterator[Pair]], name: str, options: Options, has_fields: bool
    ) -> None:
        self._read, self._name, self._options, self._has_fields = read, name, options, has_fields

    def pairs(self) -> Iterator[Pair]:
        if not self._is_backwards:
            return self._read()
        note_once(
            f"{self._name}: the sides are swapped, so that the text goes from "
            f"{' to '.join(self._options.languages)}."
        )
        return ((target, source) for source, target in self._read())

    def choices(self) -> object:
        return "swapped" if self._is_backwards else self._has_fields and self._options.by_text

    @cached_property
    def _is_backwards(self) -> bool:
        languages, _, columns, _ = self._options
        is_given = columns is not None if self._has_fields else columns == ("1", "2")
        if is_given or not self._options.by_text:
            return False
        return is_backwards(sample_of(self._read()), languages, self._name)


def choices(readers: Sequence[Reader], options: Options) -> list[object]:
    """What to add to a corpus's signature. With nothing added, it is that of earlier releases."""
    made = [] if options.reading == Reading.BY_LABELS else [each.choices() for each in readers]
    return made if any(made) else []


def aligned_reader(source: File, target: File, options: Options) -> Reader:
    read = partial(read_parallel, source, target, options.encoding)
    return Labelled(read, f"{source} and {target.name}", options, has_fields=False)


def parquet_reader(shards: list[File], options: Options) -> Reader:
    read = partial(read_parquet, shards, options)
    return Labelled(read, str(shards[0]), options, has_fields=True)


def plain_name(path: File) -> Path:
    """A file's name in lower case, without .gz."""
    return Path(path.name.lower().removesuffix(".gz"))


def reader_for(path: File, options: Options) -> Reader:
    languages, encoding, _, _ = options
    suffix = plain_name(path).suffix
    if suffix in OTHER_SPREADSHEETS:
        raise UserError(f'{path}: {suffix} is not read. Save it as .xlsx or as "CSV UTF-8".')
    if suffix in ARCHIVES:
        raise UserError(f"{path}: {suffix} is not read. Unpack or export it as TSV or CSV.")
    if suffix == ".sgm" or any(same_code(suffix[1:], code) for code in languages):
        raise UserError(f"{path} holds one language. Give --data the folder that has both.")
    if suffix == ".parquet":
        return parquet_reader([path], options)
    if suffix in JSON_LINES:
        read = partial(read_json_lines, path, options)
    elif suffix == ".tmx":
        read = partial(read_tmx, path, languages)
    elif suffix == ".xml" and isinstance(path, Path):
        read = partial(read_wmt_pairs, path, languages, encoding)
    else:
        return Workbook(path, options) if suffix == ".xlsx" else Table(path, *options)
    return Labelled(read, str(path), options, has_fields=suffix in JSON_LINES)
