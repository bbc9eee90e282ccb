"""From the lines of a table file to rows of cells: its separator, its quoting, Anki's header."""

import csv
import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from minitransformer.data.text import File, read_lines
from minitransformer.messages import UserError

SAMPLE_ROWS = 200
SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "colon": ":", "space": " "}

_ANKI_SETTING = re.compile(
    r"#(separator|html|tags|columns|notetype|deck|if matches|(?:notetype|deck|tags|guid) column)"
    r":(.*)"
)
_EXCEL_SETTING = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]
    text: str = ""  # as written, if CSV's quoting applies

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def clean_cell(cell: str) -> str:
    return " ".join(cell.split()) if "\n" in cell else cell.strip()


class Rows:
    """The rows of a table file, with cells stripped. Each iteration reads the file anew.

    csv.Sniffer is of no use here: sentences are full of commas, apostrophes and quotes.
    """

    def __init__(self, path: File, encoding: str, is_header: Callable[[list[str]], bool]) -> None:
        self.path, self.encoding = path, encoding
        self.anki: dict[str, str] = {}
        self._settings_lines = 0
        stated = self._read_settings()
        self.separator = stated or self._find_separator(is_header)
        self._quoted = self.separator != "\t" or bool(self.anki) or self._tabs_are_quoted()

    def __iter__(self) -> Iterator[Row]:
        if self._quoted:
            rows = self._parse(self._lines(), self.separator)
        else:
            numbered = enumerate(self._lines(), self._settings_lines + 1)
            rows = (Row(number, line.split("\t")) for number, line in numbered)
        return (Row(line, list(map(self._clean, cells)), text) for line, cells, text in rows)

    def _lines(self) -> Iterator[str]:
        lines = islice(read_lines(self.path, self.encoding), self._settings_lines, None)
        return (line.replace("\r", " ") for line in lines)  # csv would end a row at a stray CR.

    def _clean(self, cell: str) -> str:
        if self.anki:
            cell = re.sub(r"\[sound:[^\]]*\]", "", cell)
        if self.anki.get("html", "").strip() == "true":
            cell = re.sub(r"<(br|/?div|/?p|/?li)\b[^>]*>", "\n", cell)
            cell = html.unescape(re.sub(r"</?[a-zA-Z][^>]*>", "", cell))
        return clean_cell(cell)

    def _read_settings(self) -> str | None:
        """Read Anki's "#key:value" lines or Excel's "sep=;". Returns a separator they state."""
        stated = None
        for number, line in enumerate(read_lines(self.path, self.encoding), 1):
            if excel := _EXCEL_SETTING.fullmatch(line):
                stated = excel[1]
            elif anki := _ANKI_SETTING.fullmatch(line):
                self.anki[anki[1]] = anki[2]
                if anki[1] == "separator":
                    stated = SEPARATORS.get(anki[2].strip().lower(), anki[2].strip() or anki[2])
            elif line.strip():
                break
            else:
                continue
            if stated is not None and (len(stated) != 1 or stated in '"\r'):
                raise UserError(f"{self.path}, line {number}: {stated!r} cannot be a separator.")
            self._settings_lines = number
        return stated

    def _parse(self, lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[Row]:
        consumed: list[str] = []
        reader = csv.reader(
            _recorded(lines, consumed),
            delimiter=separator,
            skipinitialspace=not separator.isspace(),
            strict=strict,
        )
        line = self._settings_lines + 1
        try:
            for cells in reader:
                yield Row(line, cells, "\n".join(consumed))
                consumed.clear()
                line = self._settings_lines + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise UserError(
                    f"{self.path}, line {line}: a cell is longer than the limit of "
                    f"{csv.field_size_limit():,} characters, or its opening quote is never closed."
                ) from None
            raise UserError(
                f"{self.path}, line {line}: a cell opens with a quote but does not end with one. "
                'Put the whole cell in quotes and double those inside (""), or separate by tabs.'
            ) from None

    def _find_separator(self, is_header: Callable[[list[str]], bool]) -> str:
        lines = list(islice(filter(str.strip, self._lines()), SAMPLE_ROWS))
        if not lines:
            raise UserError(f"{self.path} is empty.")
        scores = {}
        for separator in "\t,;|":
            rows: list[Row] = []
            with suppress(UserError):  # It comes again, with the right line, when rows are read.
                rows.extend(self._parse(lines, separator, strict=False))
            cells = (
                [line.split("\t") for line in lines] if separator == "\t" else [r[1] for r in rows]
            )
            widths = Counter(len(row) for row in cells if len(row) > 1)
            has_header = any(is_header(row) for row in cells[:20] if len(row) > 1)
            if not has_header and widths.total() * 2 < max(len(cells), 1):
                continue
            # Sentences hold no tabs, and their own commas and semicolons are followed by a space.
            unspaced = sum(bool(re.search(rf"{re.escape(separator)}[^ ]", line)) for line in lines)
            regular = max(widths.values()) / len(cells)
            scores[separator] = has_header, separator == "\t", unspaced * 2 > len(lines), regular
        best = [separator for separator in scores if scores[separator] == max(scores.values())]
        if not best:
            raise UserError(
                f"{self.path} is not a table: its lines lack a tab, comma or semicolon between "
                "two sentences. For one file a language, give --data their folder."
            )
        if len(best) > 1:
            raise UserError(
                f"{self.path}: either {best[0]!r} or {best[1]!r} could separate the columns. "
                f"Add a header row, or a first line such as sep={best[1]}"
            )
        return best[0]

    def _tabs_are_quoted(self) -> bool:
        """Whether a tab-separated file was quoted by a spreadsheet, or its quotes are text.

        They are text unless the whole file obeys CSV's rules and shows a reason for quoting.
        """
        consumed: list[str] = []
        escapes = False
        kinds: set[tuple[bool, bool]] = set()  # (is quoted, has a comma) of the cells with words
        try:
            for cells in csv.reader(
                _recorded(self._lines(), consumed), delimiter="\t", strict=True
            ):
                raw, start = "\n".join(consumed), 0
                consumed.clear()
                for cell in cells:
                    quoted = raw.startswith('"', start)
                    start += len(cell) + 1 + quoted * (2 + cell.count('"'))
                    swallows_cells = "\t" in cell and ("\n" in cell or len(cells) == 1)
                    if swallows_cells or (not quoted and '"' in cell):
                        return False
                    escapes = escapes or any(special in cell for special in '"\n\t')
                    if len(cells) > 1 and cell and not cell.isdigit():
                        kinds.add((quoted, "," in cell))
        except csv.Error:
            return False
        quotes_all = all(quoted for quoted, _ in kinds)
        quotes_commas = all(quoted == has_comma for quoted, has_comma in kinds)  # as Excel does
        return escapes or (bool(kinds - {(False, False)}) and (quotes_all or quotes_commas))


def _recorded(lines: Iterable[str], consumed: list[str]) -> Iterator[str]:
    """Lines for csv.reader, which does not tell what text a row came from."""
    for line in lines:
        consumed.append(line)
        yield line + "\n"
