"""Bytes to lines: the one place where text files, archive members and stdin are read."""

import gzip
import io
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any, BinaryIO, cast

from minitransformer.data.readers.sgml import segments_or_lines, warn_on_markup
from minitransformer.messages import UserError, note

Pair = tuple[str, str]
File = Path | zipfile.Path  # A zip archive's members are read where they lie.

MAX_LINE_CHARACTERS = 1_000_000
# Text packs about 4 to 1. Blocks are far larger than what gzip reads ahead.
MAX_EXPANSION = 100
EXPANSION_BLOCK_BYTES = 16_000_000
# UTF-16 and binary files show many NULs at once. A few are only dirt in crawled text.
LINES_CHECKED_FOR_NUL = 10


def read_lines(path: File, encoding: str = "utf-8-sig") -> Iterator[str]:
    """The lines of a plain or .gz file, or the segments of an SGML test set."""
    with open_bytes(path) as stream:
        yield from file_lines(stream, str(path), encoding)


def read_parallel(source: File, target: File, encoding: str = "utf-8-sig") -> Iterator[Pair]:
    """Line i of `source` with line i of `target`. Unequal counts are an error at the end."""
    sources, targets = read_lines(source, encoding), read_lines(target, encoding)
    return pair_lines(sources, targets, str(source), str(target))


def stream_lines(stream: BinaryIO, name: str, encoding: str = "utf-8-sig") -> Iterator[str]:
    """Each line as soon as it has arrived, without its line end or byte-order mark."""
    return warn_on_markup(_decode_lines(stream, name, encoding), name)


def file_lines(stream: BinaryIO, name: str, encoding: str = "utf-8-sig") -> Iterator[str]:
    """As `stream_lines`, but an SGML test set gives its segments, and IWSLT's tags are skipped."""
    return segments_or_lines(_decode_lines(stream, name, encoding), name)


def _decode_lines(stream: BinaryIO, name: str, encoding: str) -> Iterator[str]:
    """Decode and split.

    Only LF ends a line. Real corpora have CR and U+2028 inside sentences, and splitting there
    would shift one language against the other.
    """
    try:
        text = io.TextIOWrapper(stream, encoding, newline="\n")
    except LookupError:
        raise UserError(
            f"Unknown text encoding {encoding!r}; try utf-8, utf-16 or cp1252."
        ) from None
    number = 0
    read_ahead: deque[str] = deque()
    try:
        while raw := read_ahead.popleft() if read_ahead else _read_line(text):
            number += 1
            line = raw.rstrip("\r\n")
            if number <= LINES_CHECKED_FOR_NUL or len(raw) > MAX_LINE_CHARACTERS:
                _check_line(raw, name, number)
            if number == 1 and "\r" in line:
                # An editor may add one LF to a file of CR lines: no text follows it then.
                while (following := _read_line(text)).isspace():
                    read_ahead.append(following)
                if not following:
                    raise _cr_line_ends(name)
                read_ahead.append(following)
            yield line.lstrip("\ufeff")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):  # Text is decoded a block at a time.
            number += error.object.count(b"\n", 0, error.start)
        raise UserError(
            f"{name}, line {number + 1}: the text is not {encoding.removesuffix('-sig')}. Save "
            "it as UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    finally:
        if not stream.closed:
            text.detach()  # The caller owns the stream, which may be stdin.


def _read_line(text: io.TextIOWrapper) -> str:
    """The bound keeps a file without line ends out of memory. Its margin is for CRLF."""
    return text.readline(MAX_LINE_CHARACTERS + 2)


def _cr_line_ends(name: str) -> UserError:
    return UserError(f"{name}: its lines end in CR alone. Save it with LF or CRLF line ends.")


def _check_line(raw: str, name: str, number: int) -> None:
    if number <= LINES_CHECKED_FOR_NUL and raw.count("\0") * 4 > len(raw):
        raise UserError(
            f"{name}, line {number}: NUL characters, so this is a binary file or UTF-16. "
            "Save it as UTF-8 text, or add --encoding utf-16-le (or utf-16-be)."
        )
    if number == 1 and not raw.endswith("\n") and "\r" in raw.rstrip("\r"):
        raise _cr_line_ends(name)
    if len(raw.removesuffix("\n").removesuffix("\r")) > MAX_LINE_CHARACTERS:
        raise UserError(
            f"{name}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} "
            "characters. Put one sentence on each line."
        )


def one_line(value: object, where: str) -> str:
    """A field of a record as one side of a pair. A null is an empty side."""
    if value is None:
        return ""
    if not isinstance(value, str):
        raise UserError(f"{where} holds {type(value).__name__}, not text.")
    if len(value) > MAX_LINE_CHARACTERS:
        raise UserError(f"{where} is longer than the limit of {MAX_LINE_CHARACTERS:,} characters.")
    return value.lstrip("\ufeff").rstrip("\r\n").replace("\n", " ")


class _Unpacked(io.RawIOBase):
    """A gzip stream's content, unpacked a block ahead so that a bomb is refused at once."""

    def __init__(self, packed: BinaryIO, name: str) -> None:
        self._packed, self._name = packed, name
        self._gzip = gzip.GzipFile(fileobj=packed)
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._block.readinto(buffer):
            return count
        start = self._packed.tell()
        block = self._gzip.read(EXPANSION_BLOCK_BYTES)
        packed_size = self._packed.tell() - start
        if len(block) == EXPANSION_BLOCK_BYTES and len(block) > MAX_EXPANSION * packed_size:
            raise expands_too_far(self._name)
        self._block = io.BytesIO(block)
        return self._block.readinto(buffer)


def gunzip(packed: BinaryIO, name: str) -> io.BufferedReader:
    return io.BufferedReader(_Unpacked(packed, name))


def expands_too_far(name: str) -> UserError:
    return UserError(
        f"{name} expands past the limit of {MAX_EXPANSION} times its size, which text does not. "
        "If you trust the file, unpack it and give its text."
    )


@contextmanager
def open_bytes(path: File) -> Iterator[io.BufferedReader]:
    """Open a plain or .gz file. A failure to open or to read it becomes a message."""
    path = Path(path) if isinstance(path, str) else path
    try:
        with cast(io.BufferedReader, path.open("rb")) as stream:
            yield gunzip(stream, str(path)) if path.suffix.lower() == ".gz" else stream
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error) as error:
        kind = "gzip file" if isinstance(path, Path) else "file"
        raise UserError(f"{path} is not a whole {kind} ({error}). Copy it again.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from None


def pair_lines(
    sources: Iterable[str], targets: Iterable[str], source_name: str, target_name: str
) -> Iterator[Pair]:
    """Zip two sides that must be equally long, apart from blank lines at the end of one."""
    common = extra_sources = extra_targets = 0
    last: Pair = ("", "")
    extra_text = False
    for source, target in zip_longest(sources, targets):
        if source is None or target is None:
            extra_sources += target is None
            extra_targets += source is None
            extra_text = extra_text or bool((source or target or "").strip())
        else:
            common += 1
            last = source, target
            yield last
    if not extra_sources and not extra_targets:
        return
    # Extra blank lines are harmless only if the text of both sides ends on the same line.
    if extra_text or not common or bool(last[0].strip()) != bool(last[1].strip()):
        raise UserError(
            f"{source_name} has {common + extra_sources:,} lines but {target_name} has "
            f"{common + extra_targets:,}. Line i of one must translate line i of the other."
        )
    longer = source_name if extra_sources else target_name
    note(f"{longer}: ignoring {extra_sources + extra_targets:,} blank line(s) at the end.")
