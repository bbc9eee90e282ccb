"""Members of zip and tar archives, read where they lie: nothing is unpacked to disk."""

import gzip
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from minitransformer.data.text import (
    EXPANSION_BLOCK_BYTES,
    MAX_EXPANSION,
    File,
    Pair,
    expands_too_far,
    file_lines,
    gunzip,
    pair_lines,
)
from minitransformer.messages import UserError


def open_zip(path: Path) -> zipfile.Path:
    """The archive as a folder."""
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise UserError(f"{path} is not a whole zip archive. Fetch it again.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from None
    unpacked_size(archive, path)
    for member in archive.infolist():
        try:
            archive.open(member).close()
        except (RuntimeError, zipfile.BadZipFile, OSError):
            raise UserError(
                f"{path}: {member.filename} has a password, is damaged, or is packed in a way "
                "that Python does not read. Unpack the archive, and give --data its folder."
            ) from None
    return zipfile.Path(archive)


def unpacked_size(archive: zipfile.ZipFile, path: File) -> int:
    """Refuses a zip bomb. zipfile stops at the sizes that an archive states, so they hold."""
    size = sum(member.file_size for member in archive.infolist())
    packed = sum(member.compress_size for member in archive.infolist())
    # Members may overlap, and then their packed sizes add up to more than the file.
    packed = min(packed, path.stat().st_size) if isinstance(path, Path) else packed
    if size > max(EXPANSION_BLOCK_BYTES, MAX_EXPANSION * packed):
        raise expands_too_far(str(path))
    return size


def check_members(archive: Path, names: Collection[str]) -> None:
    with _open(archive) as tar:
        for name in names:
            _find(tar, name, archive)


def read_member_pairs(archive: Path, source: str, target: str) -> Iterator[Pair]:
    """Each side has its own handle, since a compressed archive can only be read forwards."""
    sides = _read_member(archive, source), _read_member(archive, target)
    return pair_lines(*sides, f"{source} in {archive}", target)


def _read_member(archive: Path, name: str) -> Iterator[str]:
    label = f"{name} in {archive}"
    with _open(archive) as tar:
        stream = cast(BinaryIO, tar.extractfile(_find(tar, name, archive)))
        if name.endswith(".gz"):
            stream = gunzip(stream, label)
        with stream:
            yield from file_lines(stream, label)


def _find(tar: tarfile.TarFile, name: str, archive: Path) -> tarfile.TarInfo:
    # getmember would first unpack the archive to its end.
    wanted, elsewhere = PurePosixPath(name), ""
    for member in tar:
        if member.isfile() and PurePosixPath(member.name) == wanted:
            return member
        if PurePosixPath(member.name).name == wanted.name:
            elsewhere = f" (it has {member.name})"
    raise UserError(f"{archive} has no file {name}{elsewhere}. Replace it by the official archive.")


@contextmanager
def _open(archive: Path) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(archive) as tar:
            yield tar
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{archive} is damaged or not a tar archive. Fetch it again.") from None
    except OSError as error:
        raise UserError(f"Cannot read {archive}: {error.strerror or error}.") from None
