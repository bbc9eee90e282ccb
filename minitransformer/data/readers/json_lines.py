"""JSON Lines: one object a line, with the two sides as its fields or as those of an inner one."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice

from minitransformer.data.readers.columns import choose_fields
from minitransformer.data.readers.options import Options
from minitransformer.data.text import File, Pair, one_line, read_lines
from minitransformer.messages import UserError

SAMPLE_RECORDS = 200
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def read_json_lines(path: File, options: Options) -> Iterator[Pair]:
    """The first records settle which fields are read. A null or a missing one is an empty side."""
    lines = enumerate(read_lines(path, options.encoding), 1)
    places = ((f"{path}, line {number}", line) for number, line in lines if line.strip())
    records = ((where, _fields(line, where)) for where, line in places)
    first = list(islice(records, SAMPLE_RECORDS))
    if not first:
        raise UserError(f"{path} is empty.")
    fields = dict.fromkeys(name for _, record in first for name in record)
    names = choose_fields([record for _, record in first], list(fields), options, str(path))
    for where, record in chain(first, records):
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
