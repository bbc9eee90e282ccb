"""What the user, or a resumed run, says about how a corpus's files are read."""

import csv
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from minitransformer.messages import UserError

Columns = tuple[str, str]  # as typed: each a heading, or a number from 1


class Reading(StrEnum):
    """What decides the columns and their order. A run folder stores these values.

    New runs read by the text. A run of an earlier release may have read its files backwards, or
    only a workbook's first sheet, and must go on doing so. The other values describe those ways.
    """

    BY_TEXT = "by the text"
    BY_LABELS = "by headings and names"
    IN_ORDER = "first two columns"
    REVERSED = "first two columns, reversed"
    IN_ORDER_BELOW_HEADER = "first two columns below a header"
    REVERSED_BELOW_HEADER = "first two columns below a header, reversed"


class Options(NamedTuple):
    languages: tuple[str, str]
    encoding: str = "utf-8-sig"
    columns: Columns | None = None
    reading: Reading = Reading.BY_TEXT

    @property
    def by_text(self) -> bool:
        return self.reading == Reading.BY_TEXT


def parse_columns(text: str) -> Columns:
    names = [name.strip() for name in next(csv.reader([" ".join(text.splitlines())]), [])]
    if len(names) != 2 or names[0] == names[1] or not all(name.strip("0") for name in names):
        raise UserError(
            f"--columns {text}: give the source's and the target's column, by heading or by "
            "number from 1, such as --columns 2,1 or --columns English,German."
        )
    return names[0], names[1]


def given_columns(headings: Sequence[str], columns: Columns) -> tuple[int, int] | None:
    """Where the columns of `--columns` are, or None if this row lacks one of them."""
    folded = [heading.casefold() for heading in headings]
    places = []
    for name in columns:
        if name.isdecimal() and int(name) <= len(headings):
            places.append(int(name) - 1)
        elif folded.count(name.casefold()) == 1:
            places.append(folded.index(name.casefold()))
    return (places[0], places[1]) if len(set(places)) == 2 else None
