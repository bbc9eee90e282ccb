"""One file over HTTP: retried, resumed where it broke off, and named only once it is right."""

import glob
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

import requests
import urllib3

from minitransformer.data.cache import hash_file
from minitransformer.messages import UserError, note

TIMEOUT_SECONDS = 30
# The waits between attempts. They start over whenever an attempt gets further than any before.
RETRY_SECONDS = (1, 2, 4, 8)
# A part that nothing has written to for this long belongs to a process that was killed.
ABANDONED_AFTER_SECONDS = 120
BLOCK_BYTES = 1 << 16

Progress = Callable[[int, int | None], None]
_NETWORK_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError)


def download(url: str, path: Path, checksum: str, progress: Progress) -> None:
    """`checksum` names its algorithm, as in "sha256:9f86...". A failure keeps what has arrived."""
    with _own_part(path) as part:
        for resumed in (part.stat().st_size > 0, False):
            _complete(url, part, progress)
            actual, size = hash_file(part, checksum.partition(":")[0]), part.stat().st_size
            if actual == checksum:
                part.replace(path)
                return
            part.write_bytes(b"")
            if not resumed:  # Otherwise the fault may lie in the part that was kept.
                raise UserError(f"{url} gave {size:,} bytes with {actual}, not {checksum}.")


@contextmanager
def _own_part(path: Path) -> Iterator[Path]:
    """A file that only this process writes. An earlier attempt's is taken over by renaming it."""
    waiting = path.with_name(f"{path.name}.partial")
    own = path.with_name(f"{path.name}.{uuid.uuid4().hex[:12]}.partial")
    for earlier in path.parent.glob(f"{glob.escape(path.name)}*.partial"):
        with suppress(OSError):
            if (
                earlier == waiting
                or time.time() - earlier.stat().st_mtime > ABANDONED_AFTER_SECONDS
            ):
                earlier.rename(own)
                break
    own.touch()
    try:
        yield own
    finally:
        with suppress(OSError):
            if own.stat().st_size:
                own.replace(waiting)
            else:
                own.unlink()


def _complete(url: str, part: Path, progress: Progress) -> None:
    waits, furthest = iter(RETRY_SECONDS), 0
    while True:
        try:
            return _append(url, part, progress)
        except _NETWORK_ERRORS as error:
            size = part.stat().st_size
            cause, may_pass = _explain(error, has_begun=size > 0)
            if size > furthest:
                waits, furthest = iter(RETRY_SECONDS), size
            wait = next(waits, None)
            if wait is None or not may_pass:
                kept = f" The first {size:,} bytes are kept for the next try." if size else ""
                raise UserError(f"Cannot download {url}: {cause}.{kept}") from None
            note(f"{url}: {cause}. Trying again in {wait} s, from byte {size:,}.")
            time.sleep(wait)


def _append(url: str, part: Path, progress: Progress) -> None:
    start = part.stat().st_size
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # Nothing follows what is here, and the checksum tells whether that is right.
        response.raise_for_status()
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            start = 0  # This server sends only whole files.
        length = response.headers.get("Content-Length", "")
        total = start + int(length) if length.isdecimal() else None
        with part.open("ab" if start else "wb") as file:
            # Some servers label a .gz file as compressed in transit, and it must stay packed.
            for block in response.raw.stream(BLOCK_BYTES, decode_content=False):
                file.write(block)
                progress(file.tell(), total)


def _explain(error: Exception, has_begun: bool) -> tuple[str, bool]:
    """A few words in place of nested exceptions, and whether trying again may help."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        is_busy = status >= 500 or status in (408, 429)
        return f"the server answered {status} {error.response.reason}", is_busy
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return f"timed out after {TIMEOUT_SECONDS} seconds without data", True
    if isinstance(error, requests.exceptions.SSLError):
        return "no secure connection could be made", has_begun
    inner = error.args[0] if isinstance(error, requests.ConnectionError) and error.args else error
    if isinstance(inner, urllib3.exceptions.ProtocolError | urllib3.exceptions.SSLError):
        return "the connection was cut", True
    if isinstance(error, requests.ConnectionError):
        return "no connection (is this computer offline?)", has_begun
    return str(error), False
