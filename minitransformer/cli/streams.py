"""Where a command's lines come from and go to: the standard streams, or files."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from minitransformer.files import writing
from minitransformer.messages import UserError, note, print_result

Output = Annotated[
    Path | None, Option(metavar="FILE", help="Write there, as UTF-8, and not to stdout.")
]
# Valid in a JSON string as they are, but some programs end a line there, and terminals obey some.
_ESCAPED_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def named_file(path: Path | None) -> Path | None:
    """None for a standard stream, which `-` also names."""
    return None if path is None or str(path) == "-" else Path(path).expanduser()


def input_lines(path: Path | None, encoding: str) -> Iterable[str]:
    """The lines of a file, or of stdin as they arrive."""
    from minitransformer.data.text import open_bytes, read_lines, stream_lines

    if path is None:
        if sys.stdin is None:
            raise UserError("stdin is closed. Pipe the text in, type it, or give --input FILE.")
        # Not sys.stdin.buffer: Python cannot exit while a thread is waiting on that one.
        stdin = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
        return stream_lines(stdin, "stdin", encoding)
    if ".xml" in path.name.lower():
        from minitransformer.data.readers.test_sets import read_sources

        return read_sources(path, encoding)
    if not path.is_fifo():  # say that it cannot be read before the model is loaded
        with open_bytes(path):
            pass
    return read_lines(path, encoding)


@contextmanager
def line_writer(path: Path | None) -> Iterator[Callable[[Iterable[str]], None]]:
    """A function that writes lines to stdout, or to a file that appears if the block succeeds."""
    if path is None:
        yield lambda lines: print_result("\n".join(lines))
        return
    with writing(path) as write:
        yield lambda lines: write("".join(f"{line}\n" for line in lines).encode())
    note(f"Wrote {path}.")


def stdin_file() -> Path | None:
    """A path to what stdin is redirected from, where the system has one."""
    return Path("/dev/stdin") if os.name == "posix" else None


def json_line(content: Any) -> str:
    """One line of JSON, in which every script stays readable."""
    text = json.dumps(content, ensure_ascii=False)
    return _ESCAPED_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
