"""Markdown tables, and the mean and spread that go in them."""

import re
import statistics
from collections.abc import Iterable, Sequence


def as_text(cell: object) -> str:
    """Escaped, so that a corpus's name or a token cannot become markup or a terminal's command."""
    printable = "".join(each if each.isprintable() else " " for each in str(cell))
    return re.sub(r"([\\|<>*`\[\]$&~]|(?<!\w)_|_(?!\w))", r"\\\1", printable)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[as_text(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def spread(values: Sequence[float]) -> float:
    """The sample standard deviation, or 0 for one value, which shows none."""
    return statistics.stdev(values) if len(values) > 1 else 0.0


def mean_and_spread(values: Sequence[float], digits: int = 1) -> str:
    mean = f"{statistics.fmean(values):.{digits}f}"
    return f"{mean} ± {spread(values):.{digits}f}" if len(values) > 1 else mean
