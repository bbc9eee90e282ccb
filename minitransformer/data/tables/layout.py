"""Which two columns of a table hold the sentences, and where they begin. Three rules, in order:

1. `--columns` says.
2. A header says, by naming the languages or the roles.
3. They are the first two columns of text, source first unless the file's name says otherwise.

What these leave open is refused, with the first row and the flag to add.
"""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from minitransformer.data.languages import codes_for
from minitransformer.data.tables.headings import (
    Columns,
    find_columns,
    given_columns,
    langs_to_suggest,
    languages_named,
    meaning_of,
)
from minitransformer.data.tables.rows import Row
from minitransformer.messages import UserError

HEADER_WITHIN_ROWS = 6  # rows of several cells; a title of one cell does not count

_ID_HEADING = re.compile(r"(.*[\W_])?(id|index|no|nr|number|#)\.?", re.IGNORECASE)
_IDENTIFIER = re.compile(r"[!-~]*(\d|_|://|www\.)[!-~]*")
_ATTRIBUTION = "Attribution: tatoeba.org"  # manythings.org's third column; English is its first


@dataclass(frozen=True)
class Layout:
    first_line: int
    columns: tuple[int, int]
    width: int
    header: list[str] | None


@dataclass(frozen=True)
class Sample:
    """The first rows of a table that have any text."""

    path: Path
    rows: list[Row]
    languages: tuple[str, str]
    bookkeeping: frozenset[int] = frozenset()  # columns that the file itself says are not text

    def layout(self, columns: Columns | None) -> Layout:
        wide = [row for row in self.rows if row.filled > 1]
        if not wide:
            raise UserError(f"{self.path} has no row with two cells of text.")
        top = wide[:HEADER_WITHIN_ROWS]
        if columns and not all(name.isdecimal() for name in columns):
            for row in top:
                if places := given_columns(row.cells, columns):
                    return _below(row, places)
            raise self._refusal(wide[0], f"no header has {' and '.join(columns)} once each")
        numbers = columns and (int(columns[0]) - 1, int(columns[1]) - 1)

        # Some exports name the languages in every row, beside the sentences.
        is_labelled = all(len(languages_named(row.cells, self.languages)) > 1 for row in top)
        is_labelled = is_labelled and min(row.filled for row in top) > 3
        for row in [] if is_labelled else top:
            if places := self._named_columns(row, numbers):
                return self._checked(_below(row, places), row)

        rows = self.rows
        while rows and (rows[0].filled < 2 or rows[0].cells[0].startswith("# ")):
            rows = rows[1:]  # a title or a comment
        first, *rest = rows or wide
        if not numbers and not is_labelled:
            self._refuse_doubtful_header(first, rest)
        if rest and self._is_header(first, rest):
            if (
                len(first.cells) == 2
                and any(map(_ID_HEADING.fullmatch, first.cells))
                and not numbers
            ):
                raise self._refusal(first, "one of its two columns seems to hold only ids")
            layout = _below(first, numbers or self._by_heading(self._text_columns(rest), first))
        else:
            places = numbers or self._by_name(self._text_columns([first, *rest]), first)
            layout = Layout(first.line, places, _usual_width([first, *rest]), None)
        return self._checked(layout, first)

    def _named_columns(self, row: Row, numbers: tuple[int, int] | None) -> tuple[int, int] | None:
        """The columns to read if this row is a header that names both sides."""
        if not numbers:
            return find_columns(row.cells, self.languages, self._place(row))
        with suppress(UserError):  # A language named twice is still a header.
            if not find_columns(row.cells, self.languages, ""):
                return None
        return numbers

    def _is_header(self, first: Row, rest: list[Row]) -> bool:
        """For other headings: one language spelled out ("Deutsch, Bedeutung"), or id above ids."""
        if first.line == 0:  # Anki's #columns
            return True
        named = [cell for cell in first.cells if meaning_of(cell, self.languages) in self.languages]
        if len(named) == 1 and (len(named[0]) > 3 or len(first.cells) > 2):
            return named[0] not in rest[0].cells
        return len(first.cells) > 2 and any(
            _ID_HEADING.fullmatch(cell) and all(row.cell(column).isdigit() for row in rest)
            for column, cell in enumerate(first.cells)
        )

    def _refuse_doubtful_header(self, first: Row, rest: list[Row]) -> None:
        """Codes are words too: "it, es" is English and German, and "en, in" Spanish and English."""
        named = languages_named(first.cells, self.languages)
        if len(named) > 1:
            raise UserError(
                f"{self._place(first)}: the columns are {', '.join(named)} if this is a header, "
                f"but --langs is {'-'.join(self.languages)}. The row is {_shown(first)}.\n"
                "If it is a pair, add --columns 1,2. If it is a header, add "
                f"{langs_to_suggest(first.cells, self.languages)}."
            )
        asked = [cell for cell in first.cells if meaning_of(cell, self.languages) in self.languages]
        if rest and len(asked) == 1 and len(first.cells) == 2 and len(asked[0]) <= 3:
            headings = (first.cells[i] for i in self._by_heading((0, 1), first))
            raise UserError(
                f"{self._place(first)}: {_shown(first)} could be a pair or a header. For a pair, "
                f'add --columns 1,2; for a header, --columns "{",".join(headings)}".'
            )

    def _text_columns(self, rows: list[Row]) -> tuple[int, int]:
        """The first two columns that are mostly words, and not ids, dates or addresses."""
        width = _usual_width(rows)
        if width == 2:
            return 0, 1
        columns = [[row.cell(i) for row in rows] for i in range(width)]
        text = [
            i
            for i, cells in enumerate(columns)
            if i not in self.bookkeeping and sum(map(_is_text, cells)) * 2 >= len(cells)
        ]
        # A column of a few repeated labels could as well be sentences with many translations.
        starts_with_labels = len(text) > 2 and any(
            len(set(columns[i])) * 4 <= max(len(set(columns[later])) for later in text[2:])
            or all(meaning_of(cell, self.languages) for cell in columns[i])
            for i in text[:2]
        )
        if len(text) < 2 or starts_with_labels:
            reason = f"it is unclear which two of {width} columns hold the sentences"
            raise self._refusal(rows[0], reason)
        return text[0], text[1]

    def _by_heading(self, columns: tuple[int, int], header: Row) -> tuple[int, int]:
        first, second = (meaning_of(header.cell(i), self.languages) for i in columns)
        backwards = first == self.languages[1] or second == self.languages[0]
        return (columns[1], columns[0]) if backwards else columns

    def _by_name(self, columns: tuple[int, int], first: Row) -> tuple[int, int]:
        """A name such as eng-fra.txt or "Sentence pairs in English-German" gives the order."""
        words = (
            ["en"] if _ATTRIBUTION in first.cell(2) else re.findall(r"[^\W\d_]+", self.path.name)
        )
        found = (codes_for(word, self.languages) for word in words)
        order = list(dict.fromkeys(codes[0] for codes in found if len(codes) == 1))
        is_stated = len(order) == 2 or words == ["en"] or words[:3] == ["Sentence", "pairs", "in"]
        backwards = is_stated and order[:1] == [self.languages[1]]
        return (columns[1], columns[0]) if backwards else columns

    def _checked(self, layout: Layout, first: Row) -> Layout:
        if max(layout.columns) >= layout.width:
            raise self._refusal(first, f"the table has {layout.width} columns")
        return layout

    def _place(self, row: Row) -> str:
        return f"{self.path}, line {row.line}" if row.line else f"{self.path}, #columns"

    def _refusal(self, row: Row, reason: str) -> UserError:
        longest = sorted(
            (i for i, cell in enumerate(row.cells) if _is_text(cell)),
            key=lambda i: -len(row.cells[i]),
        )
        source, target = sorted(longest[:2]) if len(longest) > 1 else (0, 1)
        return UserError(
            f"{self._place(row)}: {reason}. The first row is {_shown(row)}.\n"
            f"Name the source's and the target's column, as in --columns {source + 1},{target + 1}"
        )


def _below(header: Row, columns: tuple[int, int]) -> Layout:
    return Layout(header.line + 1, columns, len(header.cells), header.cells)


def _shown(row: Row) -> str:
    return ", ".join(f"{i}: {cell[:40]!r}" for i, cell in enumerate(row.cells[:8], 1))


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(sorted(widths), key=widths.__getitem__, default=2)


def _is_text(cell: str) -> bool:
    is_other = _ATTRIBUTION in cell or (" " not in cell and _IDENTIFIER.fullmatch(cell[:200]))
    return not is_other and any(character.isalpha() for character in cell)
