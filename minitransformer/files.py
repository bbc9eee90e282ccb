"""Writing a file so that a crash leaves the old content or the new, never a part."""

import os
import uuid
from pathlib import Path

from minitransformer.messages import UserError

PARTIAL = ".partial"


class CannotWrite(UserError):
    """The disk is full, or the folder is not writable. The OSError is its __cause__."""


def write_atomically(path: Path, content: bytes) -> None:
    """Write a temporary file, sync it, and rename it. Several processes may do so at once."""
    temporary = path.with_name(f"{path.name}.{uuid.uuid4().hex[:12]}{PARTIAL}")
    try:
        try:
            with temporary.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise CannotWrite(f"Cannot write {path}: {error.strerror or error}.") from error
