"""The pairs of an Excel workbook, from every sheet that has some."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from minitransformer.data.readers.archives import unpacked_size
from minitransformer.data.readers.columns import meaning_of
from minitransformer.data.readers.direction import in_languages
from minitransformer.data.readers.notes import note_once
from minitransformer.data.readers.options import Options
from minitransformer.data.readers.tables.rows import Row, clean_cell
from minitransformer.data.readers.tables.table import Table
from minitransformer.data.text import File, Pair, open_bytes
from minitransformer.messages import UserError

MAX_UNPACKED_BYTES = 500_000_000  # A workbook's text is held in memory.
MAX_ROWS = 1_048_576  # Excel's own limit
COVER_ROWS = 10  # A sheet with fewer rows and nothing to show its languages may be a cover.


class Workbook:
    def __init__(self, path: File, options: Options) -> None:
        self.path, self.options = path, options
        self._left_out: list[str] = []

    def pairs(self) -> Iterator[Pair]:
        for table in self._tables:
            yield from table.pairs()
        for reason in self._left_out:
            note_once(f"Not read: {reason}")

    def choices(self) -> object:
        return [table.layout for table in self._tables]

    @cached_property
    def _tables(self) -> list[Table]:
        sheets = {}
        for title, is_visible, rows in _read_sheets(self.path):
            if is_visible and any(row.filled > 1 for row in rows):
                sheets[Table(self.path, *self.options, sheet=(title, rows))] = len(rows)
            elif rows:
                reason = "has one column" if is_visible else "is hidden"
                self._left_out.append(f"{self.path}, sheet {title!r} {reason}.")
        if not sheets:
            raise UserError(f"{self.path} has no sheet with two columns of text.")
        if len(sheets) == 1 or not self.options.by_text:
            return list(sheets)[:1]

        sure, refusals = {}, {}
        for table in sheets:
            try:
                if table.layout and table.sample:
                    sure[table] = self._shows_languages(table)
            except UserError as refusal:
                refusals[table] = refusal
        largest = max(sheets, key=sheets.__getitem__)
        if not any(sure.values()) and largest not in sure:
            raise refusals.get(largest) or UserError(f"{largest.name} has no pairs.")
        main = max(sure, key=lambda table: (sure[table], sheets[table]))
        by_text = in_languages(main.sample, self.options.languages)
        tables = []
        for table in sheets:
            if table in sure and (
                sure[table]
                or table is main
                or (main.layout.header and table.layout.header == main.layout.header)
                or (not by_text and sheets[table] >= min(COVER_ROWS, sheets[main] / 2))
            ):
                tables.append(table)
            else:
                reason = f"{table.name} does not seem to hold {'-'.join(self.options.languages)}."
                self._left_out.append(str(refusals.get(table, reason)).partition("\n")[0])
        return tables

    def _shows_languages(self, table: Table) -> bool:
        languages = self.options.languages
        named = {meaning_of(heading, languages) for heading in table.layout.header or []}
        return named >= set(languages) or in_languages(table.sample, languages)


def _read_sheets(path: File) -> list[tuple[str, bool, list[Row]]]:
    """Each sheet's title, whether it is visible, and its rows with text. Formulas give values."""
    import openpyxl  # here, since it is slow to import

    with open_bytes(path) as stream:
        file = io.BytesIO(stream.read(MAX_UNPACKED_BYTES))
        is_cut = bool(stream.read(1))
    try:
        if is_cut or unpacked_size(zipfile.ZipFile(file), path) > MAX_UNPACKED_BYTES:
            raise UserError(
                f"{path} expands past the limit of {MAX_UNPACKED_BYTES // 10**6} MB. "
                'Save it as "CSV UTF-8".'
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and other things that are not read
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            return [(s.title, s.sheet_state == "visible", _rows_of(s, path)) for s in sheets]
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        SyntaxError,
        LookupError,
        ValueError,
    ):
        raise UserError(
            f"{path} is not a whole Excel workbook, or it has a password or declares XML "
            'entities. Save it again, or as "CSV UTF-8".'
        ) from None


def _rows_of(sheet: Any, path: File) -> list[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs state a size of one cell.
    rows = []
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > MAX_ROWS:
            raise UserError(f"{path} has more rows than the limit of {MAX_ROWS:,}.")
        cells = ["" if value is None else clean_cell(unescape(str(value))) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(number, cells))
    return rows
