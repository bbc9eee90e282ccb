"""EVALB's parameter files, which say what a score leaves out and what it takes as equal."""

import difflib
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from minitransformer.data.text import read_lines
from minitransformer.messages import UserError


@dataclass(frozen=True)
class Params:
    """The defaults are EVALB's own, for what a file does not mention."""

    labelled: bool = True
    cutoff: int = 40  # sentences of at most this many words get a score of their own
    max_errors: int = 10
    deleted: frozenset[str] = frozenset()  # such a phrase loses its bracket, such a tag its word
    deleted_for_length: frozenset[str] = frozenset()
    quotes: frozenset[str] = frozenset()  # tags that a quotation mark may be mistaken between
    equal_labels: frozenset[frozenset[str]] = frozenset()
    equal_words: frozenset[frozenset[str]] = frozenset()

    def same_label(self, one: str, other: str) -> bool:
        return one == other or frozenset((one, other)) in self.equal_labels

    def same_word(self, one: str, other: str) -> bool:
        return one == other or frozenset((one, other)) in self.equal_words


# The settings of COLLINS.prm, with which results on the Wall Street Journal are published.
COLLINS = Params(
    deleted=frozenset({"TOP", "-NONE-", ",", ":", "``", "''", "."}),
    deleted_for_length=frozenset({"-NONE-"}),
    equal_labels=frozenset({frozenset({"ADVP", "PRT"})}),
)

NUMBERS = {"LABELED": "labelled", "CUTOFF_LEN": "cutoff", "MAX_ERROR": "max_errors", "DEBUG": None}
LABELS = {"DELETE_LABEL": "deleted", "DELETE_LABEL_FOR_LENGTH": "deleted_for_length"}
LABELS |= {"QUOTE_LABEL": "quotes"}
PAIRS = {"EQ_LABEL": "equal_labels", "EQ_WORD": "equal_words"}


def read_params(path: Path, encoding: str = "utf-8-sig") -> Params:
    """A line that cannot be read is an error, since going on would give another score."""
    params, lines = Params(), list(read_lines(path, encoding))
    if not any(line.strip() for line in lines):
        raise UserError(f"{path} is empty. To delete no label at all, write LABELED 1 in it.")
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.lstrip().startswith("#"):
            keyword, *values = line.split()
            params = replace(params, **change(params, keyword, values, f"{path}, line {number}"))
    return params


def change(params: Params, written: str, values: list[str], where: str) -> dict[str, Any]:
    keyword, keywords = written.upper(), [*NUMBERS, *LABELS, *PAIRS]
    if keyword not in keywords:
        nearest = difflib.get_close_matches(keyword, keywords, n=1)
        advice = f"Did you mean {nearest[0]}?" if nearest else "A comment begins with #."
        raise UserError(f"{where}: {written[:30]!r} is not one of EVALB's keywords. {advice}")
    count = 2 if keyword in PAIRS else 1
    # "#" is also a tag, so it only begins a comment after the values.
    if len(values) < count or (len(values) > count and not values[count].startswith("#")):
        wanted = "two values" if count == 2 else "one value"
        raise UserError(f"{where}: {keyword} takes {wanted}, not {len(values)}.")
    if keyword in LABELS:
        return {LABELS[keyword]: getattr(params, LABELS[keyword]) | {values[0]}}
    if keyword in PAIRS:
        return {PAIRS[keyword]: getattr(params, PAIRS[keyword]) | {frozenset(values[:2])}}
    if not re.fullmatch("[0-9]{1,9}", values[0]):
        raise UserError(f"{where}: {keyword} takes a whole number, not {values[0][:30]!r}.")
    field, value = NUMBERS[keyword], int(values[0])
    return {field: bool(value) if field == "labelled" else value} if field else {}
