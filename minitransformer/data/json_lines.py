"""JSON Lines: one object a line, with the two sides as its fields or as those of an inner one."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from minitransformer.data.headings import Columns, choose_fields
from minitransformer.data.text import Pair, one_line, read_lines
from minitransformer.messages import UserError

_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def read_json_lines(
    path: Path, languages: tuple[str, str], encoding: str, columns: Columns | None = None
) -> Iterator[Pair]:
    """The first record settles which fields are read. A null or a missing one is an empty side."""
    names = None
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        record = _fields(line, where)
        names = names or choose_fields(list(record), languages, columns, where)
        source, target = (one_line(record.get(name), f"{where}: {name}") for name in names)
        if _HALF_A_CHARACTER.search(source + target):
            raise UserError(f"{where}: a \\u escape spells only half of a character.")
        yield source, target


def _fields(line: str, where: str) -> dict[str, object]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise UserError(
            f"{where} is not a JSON object: {line[:60]!r}. JSON Lines has one on each line, such "
            'as {"en": "Hello", "de": "Hallo"}.'
        )
    fields: dict[str, object] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            fields |= {f"{name}.{inner}": text for inner, text in value.items()}
        else:
            fields[name] = value
    return fields
