"""The pairs of one TSV, CSV or Excel table, with a note of all that was left out."""

import csv
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from minitransformer.data.readers.columns import meaning_of
from minitransformer.data.readers.direction import is_backwards, sample_of
from minitransformer.data.readers.options import Columns, Options, Reading, given_columns
from minitransformer.data.readers.tables.layout import Layout, Sample
from minitransformer.data.readers.tables.rows import SAMPLE_ROWS, Row, Rows
from minitransformer.data.text import File, Pair
from minitransformer.messages import UserError, note


class Table:
    """A text file's table or, given its `sheet` (a title and the rows), one of a workbook."""

    def __init__(
        self,
        path: File,
        languages: tuple[str, str],
        encoding: str,
        columns: Columns | None = None,
        reading: Reading = Reading.BY_TEXT,
        sheet: tuple[str, list[Row]] | None = None,
    ) -> None:
        self.path, self.options = path, Options(languages, encoding, columns, reading)
        self.name = f"{path}, sheet {sheet[0]!r}" if sheet else str(path)
        self._sheet = sheet
        self._reported = False

    @cached_property
    def layout(self) -> Layout:
        """What the first rows suggest, put right if text from further down says otherwise."""
        layout = self._first_layout
        if self.options.columns or not self.options.by_text:
            return layout
        if is_backwards(self.sample, self.options.languages, self.name):
            return layout._replace(columns=layout.columns[::-1])
        return layout

    @cached_property
    def sample(self) -> list[Pair]:
        """Some pairs, before their order is checked."""
        pairs = (pair for _, _, pair in self._read(self._first_layout))
        return sample_of(filter(None, pairs))

    def choices(self) -> object:
        return self.layout

    def pairs(self) -> Iterator[Pair]:
        """Stream the pairs. The first full reading notes all that was left out."""
        remarks: Counter[str] = Counter()
        first_lines: dict[str, int] = {}
        example = None
        for row, remark, pair in self._read(self.layout):
            if remark:
                remarks[remark] += 1
                first_lines.setdefault(remark, row.line)
            if pair:
                example = example or pair
                yield pair
        if example is None:
            raise UserError(f"{self.name} has no pairs below its header.")
        if not self._reported:
            self._reported = True
            self._report(example, remarks, first_lines)

    def _read(self, layout: Layout) -> Iterator[tuple[Row, str | None, Pair | None]]:
        headings = sorted(layout.header or []) if self.options.by_text else []
        for row in self._rows:
            # A table that was pasted below the first may have its columns in another order.
            if headings and layout.header != row.cells and sorted(row.cells) == headings:
                source, target = (row.cells.index((layout.header or [])[i]) for i in layout.columns)
                layout = layout._replace(columns=(source, target), header=row.cells)
            yield row, *self._read_row(row, layout)

    def _read_row(self, row: Row, layout: Layout) -> tuple[str | None, Pair | None]:
        """What is unusual about a row, and its pair if it is one."""
        if not row.filled:
            return "blank row(s) skipped", None
        if row.cells == layout.header:
            return "header row(s) skipped", None
        if row.line < layout.first_line:
            return "title row(s) skipped", None
        source, target = (row.cell(column) for column in layout.columns)
        if self._separator not in (None, "\t"):
            self._refuse_unquoted_separator(row, layout)
        elif not (source and target) and row.filled == 2 and self._is_aligned_by_tabs:
            first, second = filter(None, row.cells)
            in_order = layout.columns[0] < layout.columns[1]
            return None, (first, second) if in_order else (second, first)
        if not source or not target:
            return "row(s) with an empty side", (source, target)
        too_wide = any(row.cells[layout.width :])
        return "row(s) with extra cells, which are ignored" if too_wide else None, (source, target)

    def _refuse_unquoted_separator(self, row: Row, layout: Layout) -> None:
        """A sentence's own comma, left unquoted, would shift half of it into the other language."""
        separator = self._separator or ""
        fix = f"Put quotes around sentences that hold {separator!r}."
        too_narrow = layout.header is None and 1 < len(row.cells) < layout.width
        if too_narrow or any(row.cells[layout.width :]):
            raise UserError(
                f"{self.path}, line {row.line}: {len(row.cells)} cells where the table has "
                f"{layout.width}. {fix}"
            )
        # A spare column would hide the shift, and so would a comma in every row.
        if self._splits_at_a_space(row) and (row.filled > self._fewest_filled or self._all_split):
            raise UserError(
                f"{self.path}, line {row.line}: {row.text[:80]!r} seems to be split inside a "
                f"sentence. {fix} If it is not, remove the space after {separator!r}."
            )

    def _splits_at_a_space(self, row: Row) -> bool:
        """A sentence's comma has a space after it, where the row's other separators have none."""
        if row.filled <= 2 or not self._separator or f"{self._separator} " not in row.text:
            return False
        cells = next(csv.reader([row.text.replace("\n", " ")], delimiter=self._separator))
        spaced = [cell.startswith(" ") for cell in cells[1:] if cell.strip()]
        return any(spaced[: max(self._first_layout.columns) + 1]) and not all(spaced)

    def _report(self, example: Pair, remarks: Counter[str], first_lines: dict[str, int]) -> None:
        sides = zip(self.options.languages, self.layout.columns, example, strict=True)
        reading = " and ".join(
            f"{code} from column {i + 1} ({text[:40]!r})" for code, i, text in sides
        )
        others = "; other columns are ignored" if self.layout.width > 2 else ""
        hint = "" if self.options.columns else " To change this, add --columns."
        note(f"{self.name}: reading {reading}{others}.{hint}")
        if remarks:
            counts = (
                f"{n:,} {what} (from line {first_lines[what]})" for what, n in remarks.items()
            )
            note(f"{self.name}: {'; '.join(counts)}.")

    @cached_property
    def _rows(self) -> Rows | list[Row]:
        languages, encoding, columns, _ = self.options

        def is_header(cells: list[str]) -> bool:
            if columns and not any(name.isdecimal() for name in columns):
                return bool(given_columns([cell.strip() for cell in cells], columns))
            return len({meaning_of(cell, languages) for cell in cells} - {None}) > 1

        return self._sheet[1] if self._sheet else Rows(self.path, encoding, is_header)

    @cached_property
    def _separator(self) -> str | None:
        return self._rows.separator if isinstance(self._rows, Rows) else None

    @cached_property
    def _first_rows(self) -> list[Row]:
        return list(islice((row for row in self._rows if row.filled), SAMPLE_ROWS))

    @cached_property
    def _first_layout(self) -> Layout:
        rows = self._first_rows
        anki = self._rows.anki if isinstance(self._rows, Rows) else {}
        if names := anki.get("columns"):
            rows = [Row(0, [name.strip() for name in names.split(self._separator)]), *rows]
        stated = (value.strip() for key, value in anki.items() if key.endswith("column"))
        bookkeeping = frozenset(int(number) - 1 for number in stated if number.isdecimal())
        return Sample(self.name, self.path.name, rows, self.options, bookkeeping).layout()

    @cached_property
    def _is_aligned_by_tabs(self) -> bool:
        """In a table of two columns, several tabs in a row only line the second one up."""
        below_title = (
            row for row in self._first_rows if row.line >= self._first_layout.first_line - 1
        )
        return self._separator == "\t" and all(row.filled <= 2 for row in below_title)

    @cached_property
    def _sample_pairs(self) -> list[Row]:
        return [row for row in self._first_rows if row.line >= self._first_layout.first_line]

    @cached_property
    def _fewest_filled(self) -> int:
        return min((row.filled for row in self._sample_pairs if row.filled > 1), default=2)

    @cached_property
    def _all_split(self) -> bool:
        return all(map(self._splits_at_a_space, self._sample_pairs))
