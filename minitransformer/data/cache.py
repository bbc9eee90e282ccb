"""The user's cache folder, and names for what is kept in it."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from minitransformer.files import CannotWrite, write_atomically
from minitransformer.messages import UserError

# Smaller files are hashed every time, which no trick with time stamps can fool.
REMEMBER_DIGEST_ABOVE_BYTES = 100_000_000


def cache_folder() -> Path:
    if chosen := os.environ.get("MINITRANSFORMER_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "minitransformer"


@contextmanager
def writing_to_cache() -> Iterator[None]:
    """Turn a full disk or a read-only cache into a message."""
    try:
        yield
    except (OSError, CannotWrite) as error:
        reason = getattr(error.__cause__ or error, "strerror", None) or error
        raise UserError(
            f"Cannot write to the cache {cache_folder()}: {reason}. "
            "Make room, or set MINITRANSFORMER_CACHE to another folder."
        ) from None


def key_of(*parts: object) -> str:
    """A short name that changes whenever one of the parts does."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def digest_of(path: Path, algorithm: str = "sha256") -> str:
    """As `hash_file`, but a large file's result is remembered until the file is touched."""
    try:
        status = path.stat()
        if status.st_size <= REMEMBER_DIGEST_ABOVE_BYTES:
            return hash_file(path, algorithm)
        stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        remembered = cache_folder() / "digests" / key_of(str(path.resolve()), algorithm, stamp)
        with suppress(OSError):
            return remembered.read_text(encoding="ascii")
        digest = hash_file(path, algorithm)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from None
    with suppress(OSError, CannotWrite):  # Without a cache it is only slower.
        remembered.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(remembered, digest.encode("ascii"))
    return digest


def hash_file(path: Path, algorithm: str) -> str:
    """A checksum with its algorithm, such as "sha256:9f86..."."""
    with path.open("rb") as file:
        return f"{algorithm}:{hashlib.file_digest(file, algorithm).hexdigest()}"
