"""Which reader a file of pairs gets. The ending of its name decides."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from minitransformer.data.json_lines import read_json_lines
from minitransformer.data.languages import same_code
from minitransformer.data.parquet import read_parquet
from minitransformer.data.tables import Table
from minitransformer.data.tables.headings import Columns
from minitransformer.data.test_sets import read_wmt_pairs
from minitransformer.data.text import Pair
from minitransformer.data.xml_files import read_tmx
from minitransformer.messages import UserError

JSON_LINES = {".jsonl", ".ndjson", ".json"}
PAIR_FILES = {".tsv", ".csv", ".xlsx", ".tmx", *JSON_LINES}
WITH_COLUMNS = PAIR_FILES - {".tmx"} | {".parquet"}
OTHER_SPREADSHEETS = {".xls", ".ods", ".numbers"}
ARCHIVES = {".zip", ".tar", ".tgz", ".bz2", ".xz", ".apkg"}


def plain_name(path: Path) -> Path:
    """A file's name in lower case, without .gz."""
    return Path(path.name.lower().removesuffix(".gz"))


def reader_for(
    path: Path, languages: tuple[str, str], encoding: str, columns: Columns | None
) -> Callable[[], Iterator[Pair]]:
    suffix = plain_name(path).suffix
    if suffix in OTHER_SPREADSHEETS:
        raise UserError(f'{path}: {suffix} is not read. Save it as .xlsx or as "CSV UTF-8".')
    if suffix in ARCHIVES:
        raise UserError(f"{path}: {suffix} is not read. Unpack or export it as TSV or CSV.")
    if suffix == ".sgm" or any(same_code(suffix[1:], code) for code in languages):
        raise UserError(f"{path} holds one language. Give --data the folder that has both.")
    if suffix == ".parquet":
        return partial(read_parquet, [path], languages, columns)
    if suffix in JSON_LINES:
        return partial(read_json_lines, path, languages, encoding, columns)
    if suffix == ".tmx":
        return partial(read_tmx, path, languages)
    if suffix == ".xml":
        return partial(read_wmt_pairs, path, languages, encoding)
    return Table(path, languages, encoding, columns).pairs
