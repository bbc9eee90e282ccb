"""Where a table's pairs begin, and which two columns hold them.

`--columns` decides first, and then the headings and the text, as columns.py says. Where none of
them does, the pairs are the first two columns of text. What is still open is refused.
"""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from minitransformer.data.languages import codes_for
from minitransformer.data.readers.columns import (
    Places,
    choose_columns,
    columns_by_text,
    meaning_of,
    named_columns,
    other_languages,
    text_columns,
)
from minitransformer.data.readers.direction import SENTENCE_END
from minitransformer.data.readers.identification import Guess
from minitransformer.data.readers.options import Options, Reading, given_columns
from minitransformer.data.readers.tables.rows import Row
from minitransformer.messages import UserError

HEADER_WITHIN_ROWS = 6  # rows of several cells; a title of one cell does not count
_ID_HEADING = re.compile(r"(.*[\W_])?(id|index|no|nr|number|#)\.?", re.IGNORECASE)
_NUMBER = re.compile(r"[\d .,:/-]*\d")  # or a date


class Layout(NamedTuple):
    first_line: int
    columns: Places
    width: int
    header: list[str] | None


@dataclass(frozen=True)
class Sample:
    """The first rows of a table that have any text."""

    name: str
    file_name: str
    rows: list[Row]
    options: Options
    bookkeeping: frozenset[int]  # columns that the file itself says are not text

    def layout(self) -> Layout:
        languages, _, columns, reading = self.options
        top = [row for row in self.rows if row.filled > 1][:HEADER_WITHIN_ROWS]
        if not top:
            raise UserError(f"{self.name} has no row with two cells of text.")
        if columns and not all(name.isdecimal() for name in columns):
            for row in top:
                if places := given_columns(row.cells, columns):
                    return Layout(row.line + 1, places, len(row.cells), row.cells)
            raise self._refusal(top[0], f"no header has {' and '.join(columns)} once each")

        first = next((row for row in top if not row.cells[0].startswith("# ")), top[0])
        by_position = reading not in (Reading.BY_TEXT, Reading.BY_LABELS)
        has_header = reading in (Reading.IN_ORDER_BELOW_HEADER, Reading.REVERSED_BELOW_HEADER)
        if not by_position:
            named = [row for row in top if named_columns(row.cells, languages)]
            # Some exports name the languages in every row, beside the sentences.
            if top[1:] and all(row.filled > 3 and len(self._asked(row)) > 1 for row in top[1:]):
                labels = [self._asked(row) for row in top if len(self._asked(row)) > 1]
                if not columns and labels.count(labels[0]) < len(labels):
                    raise self._refusal(first, "the languages change from row to row")
                named = [row for row in named if len(self._asked(row)) < 2]
            first = named[0] if named else first
            has_header = bool(named) or self._is_header(first)
        body = [row for row in self.rows if row.line >= first.line + has_header] or [first]
        widths = Counter(len(row.cells) for row in body if len(row.cells) > 1)
        width = max(sorted(widths), key=widths.__getitem__, default=2)
        texts = text_columns([row.cells for row in body], width)
        texts = {i: cells for i, cells in texts.items() if i not in self.bookkeeping}

        if columns:
            places = int(columns[0]) - 1, int(columns[1]) - 1
        elif by_position:
            places = self._first_two(texts, width, first)
            if reading in (Reading.REVERSED, Reading.REVERSED_BELOW_HEADER):
                places = places[::-1]
        else:
            headings = first.cells if has_header else []
            chosen = choose_columns(headings, texts, self.options, self._place(first))
            places = chosen or self._unjudged(texts, width, first, has_header)
        if self.options.by_text and not has_header:
            header = self._header_by_text(body, {i: texts[i] for i in places if i in texts})
            first, has_header = header or first, header is not None
        width = len(first.cells) if has_header else width
        if max(places) >= width:
            raise self._refusal(first, f"the table has {width} columns")
        return Layout(first.line + has_header, places, width, first.cells if has_header else None)

    def _asked(self, row: Row) -> dict[int, str]:
        """The cells that name the source or the target language, by column."""
        meanings = (meaning_of(cell, self.options.languages) for cell in row.cells)
        return {i: code for i, code in enumerate(meanings) if code in self.options.languages}

    def _is_header(self, first: Row) -> bool:
        """Anki's #columns, one language by name ("Deutsch, Bedeutung"), or words above numbers."""
        rest = [row for row in self.rows if row.line > first.line]
        if first.line == 0 or not rest:
            return bool(rest)
        named = [first.cells[i] for i in self._asked(first)]
        if len(named) == 1 and (len(named[0]) > 3 or len(first.cells) > 2):
            return named[0] not in rest[0].cells
        numbers = [
            cell
            for column, cell in enumerate(first.cells)
            if all(_NUMBER.fullmatch(row.cell(column)) for row in rest)
        ]
        are_headings = any(numbers) and not re.search(r"\d", "".join(numbers))
        return len(first.cells) > 2 and are_headings

    def _header_by_text(self, rows: list[Row], sides: dict[int, list[str]]) -> Row | None:
        """A header in unknown words: it is unlike the text below, which is in both languages."""
        source, target = languages = self.options.languages
        if not (places := columns_by_text(sides, languages)):
            return None
        header = None
        for n, row in enumerate(rows[:HEADER_WITHIN_ROWS], 1):
            a, b = map(row.cell, places)
            below = [cell for cells in sides.values() for cell in cells[n:] if cell]
            sentences = sum(bool(SENTENCE_END.search(c) or c.count(" ") > 2) for c in below)
            named = list(self._asked(row).items())
            if (
                SENTENCE_END.search(a)
                or SENTENCE_END.search(b)
                or not (
                    (len(below) >= 20 and sentences >= 0.9 * len(below) and (a + b).count(" ") < 3)
                    or (a[:-1] == b[:-1] and a != b and not a[-1:].islower())  # Column1, Column2
                    or (len(named) == 1 and named[0] in zip(places, languages, strict=True))
                    or Guess([a]).is_in(target, source) != Guess([b]).is_in(source, target)
                )
            ):
                break
            header = row
            if not row.cells[0].endswith(":"):  # Lines such as "Teacher:" stand above a header.
                break
        return header

    def _unjudged(
        self, texts: dict[int, list[str]], width: int, first: Row, header: bool
    ) -> Places:
        """The first two columns, in the order of a heading or of a name such as eng-fra.txt."""
        languages, asked = self.options.languages, self._asked(first)
        if (problem := other_languages(first.cells, languages)) and (header or first.filled < 4):
            raise self._refusal(first, f"{problem} if this row is a header")
        if header and width == 2 and any(map(_ID_HEADING.fullmatch, first.cells)):
            raise self._refusal(first, "one of its two columns seems to hold only ids")
        if not header and len(asked) == 1 and width == 2 and len(self.rows) > 1:
            raise self._refusal(first, "this could be a pair or a header")
        i, j = self._first_two(texts, width, first)
        if header:
            backwards = asked.get(i) == languages[1] or asked.get(j) == languages[0]
        else:
            found = (
                codes_for(word, languages) for word in re.findall(r"[^\W\d_]+", self.file_name)
            )
            order = dict.fromkeys(codes[0] for codes in found if len(codes) == 1)
            backwards = tuple(order) == languages[::-1]
        return (j, i) if backwards else (i, j)

    def _first_two(self, texts: dict[int, list[str]], width: int, first: Row) -> Places:
        if width == 2:
            return 0, 1
        places, variety = list(texts), [len(set(cells)) for cells in texts.values()]
        # A column of a few repeated labels could as well be sentences with many translations.
        starts_with_labels = len(places) > 2 and (
            min(variety[:2]) * 4 <= max(variety[2:]) or len(self._asked(first)) > 1
        )
        if len(places) < 2 or (starts_with_labels and self.options.by_text):
            raise self._refusal(first, f"it is unclear which two of {width} columns hold the pairs")
        return places[0], places[1]

    def _place(self, row: Row) -> str:
        return f"{self.name}, line {row.line}" if row.line else f"{self.name}, #columns"

    def _refusal(self, row: Row, reason: str) -> UserError:
        words = text_columns([row.cells], len(row.cells))
        longest = sorted(words, key=lambda i: -len(row.cells[i]))
        source, target = sorted(longest[:2]) if len(longest) > 1 else (0, 1)
        shown = ", ".join(f"{i}: {cell[:40]!r}" for i, cell in enumerate(row.cells[:8], 1))
        return UserError(
            f"{self._place(row)}: {reason}. The first row is {shown}.\n"
            f"Name the source's and the target's column, as in --columns {source + 1},{target + 1}"
            ", or by their headings."
        )
