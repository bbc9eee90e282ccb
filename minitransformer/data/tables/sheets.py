"""The rows of an Excel workbook."""

import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

from minitransformer.data.notes import note_once
from minitransformer.data.tables.rows import Row, clean_cell
from minitransformer.data.text import EXPANSION_BLOCK_BYTES, MAX_EXPANSION, expands_too_far
from minitransformer.messages import UserError

MAX_UNPACKED_BYTES = 500_000_000  # A workbook's text is held in memory.
MAX_ROWS = 1_048_576  # Excel's own limit


def read_sheet(path: Path) -> list[Row]:
    """The rows with text of the first visible sheet that has a table. Formulas give values."""
    import openpyxl  # here, since it is slow to import

    try:
        _check_size(path)
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and other things that are not read
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for sheet in sheets:
                rows = _rows_of(sheet, path)
                if any(row.filled > 1 for row in rows):
                    if len(book.worksheets) > 1:
                        note_once(f"{path}: of its sheets, only {sheet.title!r} is read.")
                    return rows
    except (zipfile.BadZipFile, zlib.error, EOFError, SyntaxError, LookupError, ValueError):
        raise UserError(
            f"{path} is not a whole Excel workbook, or it has a password or declares XML "
            'entities. Save it again, or as "CSV UTF-8".'
        ) from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from None
    raise UserError(f"{path} has no sheet with two columns of text.")


def _check_size(path: Path) -> None:
    """zipfile stops at the sizes that an archive states, so they can be trusted."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > max(EXPANSION_BLOCK_BYTES, MAX_EXPANSION * path.stat().st_size):
        raise expands_too_far(str(path))
    if size > MAX_UNPACKED_BYTES:
        raise UserError(
            f"{path} expands past the limit of {MAX_UNPACKED_BYTES // 10**6} MB. "
            'Save it as "CSV UTF-8".'
        )


def _rows_of(sheet: Any, path: Path) -> list[Row]:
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
