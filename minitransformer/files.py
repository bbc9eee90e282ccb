"""Writing files. After an error, Ctrl-C or a crash, a file has its old content or all the new."""

import errno
import os
import stat
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from minitransformer.messages import UserError

PARTIAL = ".partial"
OPEN_FILES = Path("/dev/fd")  # where /dev/stdout leads


class CannotWrite(UserError):
    """The disk is full, or the file or its folder is not writable. The OSError is its __cause__."""


def write_atomically(path: Path, content: bytes) -> None:
    """Several processes may write the same file at once."""
    write_together({path: content})


def write_together(files: Mapping[Path, bytes]) -> None:
    """No file changes until all are written. They then take their places in the order given."""
    with ExitStack() as stack:
        for path, content in reversed(list(files.items())):
            stack.enter_context(writing(path))(content)


@contextmanager
def writing(path: Path) -> Iterator[Callable[[bytes], None]]:
    """A function that writes to a temporary file, which replaces `path` if the block succeeds.

    A symbolic link stays one, and a file keeps its permissions. A pipe, a device or /dev/stdout
    cannot be replaced, so it gets the bytes as they come.
    """
    with _naming(path):
        target = Path(os.path.realpath(path))
        temporary = target.parent / f"{target.name[:50]}.{uuid.uuid4().hex[:12]}{PARTIAL}"
        stream = _open_stream(path)
        file = stream or temporary.open("xb")

    def write(content: bytes) -> None:
        with _naming(path):
            file.write(content)
            file.flush()

    try:
        with _naming(path):
            if not stream and target.exists():
                _copy_permissions(target, temporary)
        yield write
        with _naming(path):
            if not stream:
                os.fsync(file.fileno())
                file.close()
                temporary.replace(target)
    finally:
        with suppress(OSError):  # closing tries a failed write again
            file.close()
        if not stream:
            temporary.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Raise now what `writing` would raise after the long work. Nothing is changed."""

    class Abandon(Exception):
        pass

    if not path.is_fifo():  # opening a pipe waits for its reader, and closing it ends the reading
        with suppress(Abandon), writing(path):
            raise Abandon


def _open_stream(path: Path) -> BinaryIO | None:
    """None for an ordinary file, or for one that is yet to be made."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return None
    while path.is_symlink() and not _is_open_file(path):
        path = path.parent / path.readlink()
    if _is_open_file(path):  # opened again by name, a file behind `>>` would be emptied
        return os.fdopen(os.dup(int(path.name)), "wb")
    return None if stat.S_ISREG(mode) else path.open("wb")


def _is_open_file(path: Path) -> bool:
    return path.name.isdecimal() and path.parent.resolve() == OPEN_FILES.resolve()


def _copy_permissions(old: Path, new: Path) -> None:
    if not os.access(old, os.W_OK):  # renaming would replace it all the same
        raise PermissionError(errno.EACCES, "it is read-only")
    status = old.stat()
    if hasattr(os, "chown"):
        for owner in (-1, status.st_uid):  # most users may set the group, but not the owner
            with suppress(OSError):
                os.chown(new, owner, status.st_gid)
    with suppress(OSError):  # some file systems have no permissions
        new.chmod(stat.S_IMODE(status.st_mode))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader has had enough, which is no mistake
        raise
    except OSError as error:
        raise CannotWrite(f"Cannot write {path}: {error.strerror or error}.") from error
