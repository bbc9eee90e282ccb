"""Finding a named corpus's files: in $MINITRANSFORMER_DATA, in the cache, or on the web."""

import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from minitransformer.data.cache import cache_folder, digest_of, writing_to_cache
from minitransformer.data.text import read_lines
from minitransformer.messages import UserError, note

PROGRESS_EVERY_SECONDS = 5


@dataclass(frozen=True)
class RemoteFile:
    url: str
    size: int
    checksum: str  # with its algorithm, as in "sha256:9f86..."

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


class Downloads:
    """The files of one named corpus. Each is looked for and checked once."""

    def __init__(self, corpus: str) -> None:
        self.corpus = corpus
        self.cache = cache_folder() / corpus
        data = os.environ.get("MINITRANSFORMER_DATA")
        self.own_folder = Path(data).expanduser() / corpus if data else None
        self._found: dict[RemoteFile, Path] = {}

    def fetch(self, files: Sequence[RemoteFile], prepared_bytes: int = 0) -> list[Path]:
        """A path for each file. `prepared_bytes` is the disk that their preparation will take."""
        for file in files:
            if file not in self._found and (
                path := self._find_own(file) or self._find_cached(file)
            ):
                self._found[file] = path
        missing = [file for file in files if file not in self._found]
        if missing:
            self._announce(missing, prepared_bytes)
        for index, file in enumerate(missing):
            try:
                self._found[file] = self._download(file)
            except UserError as error:
                names = ", ".join(file.name for file in missing[index:])
                folder = self.own_folder or f"$MINITRANSFORMER_DATA/{self.corpus}"
                raise UserError(
                    f"{error}\nTry again, or fetch {names} by hand into {folder} or {self.cache}"
                ) from None
        return [self._found[file] for file in files]

    def _find_own(self, file: RemoteFile) -> Path | None:
        """What the user put there is used even if it differs: publishers do repack archives."""
        if self.own_folder is None:
            return None
        if (own := self.own_folder / file.name).is_file():
            if difference := _difference(own, file):
                note(
                    f"Warning: {own} is not the published file ({difference}). "
                    "Using it, but scores may not compare with those of others."
                )
            return own
        # Some browsers unpack what they download.
        unpacked = own.with_name(own.name.removesuffix(".gz").replace(".tgz", ".tar"))
        if unpacked.is_file():
            note(f"Using {unpacked} unchecked, since only {file.name} has a known checksum.")
            return unpacked
        return None

    def _find_cached(self, file: RemoteFile) -> Path | None:
        if not (cached := self.cache / file.name).is_file():
            return None
        if difference := _difference(cached, file):
            note(f"{cached} is damaged ({difference}).")
            return None
        return cached

    def _announce(self, missing: Sequence[RemoteFile], prepared_bytes: int) -> None:
        with writing_to_cache():
            self.cache.mkdir(parents=True, exist_ok=True)
            free = shutil.disk_usage(self.cache).free
        size = sum(file.size for file in missing)
        needed = f"{describe_size(size)} of disk is needed"
        if prepared_bytes:
            needed += f", and about {describe_size(prepared_bytes)} more for the tokens"
        needed += f"; {describe_size(free)} is free"
        if size + prepared_bytes > free:
            raise UserError(
                f"No room for {self.corpus} in {self.cache}: {needed}.\n"
                "Make room, or set MINITRANSFORMER_CACHE to a folder on a larger disk."
            )
        note(f"Downloading {len(missing)} file(s) of {self.corpus} to {self.cache}: {needed}.")

    def _download(self, file: RemoteFile) -> Path:
        mirror = os.environ.get("MINITRANSFORMER_MIRROR")
        url = f"{mirror.rstrip('/')}/{self.corpus}/{file.name}" if mirror else file.url
        from minitransformer.data.named.transfer import download  # requests is slow to import

        note(f"Fetching {url} ({describe_size(file.size)}).")
        with writing_to_cache():
            download(url, self.cache / file.name, _expected_checksum(file), _Progress(file).update)
        return self.cache / file.name


def _expected_checksum(file: RemoteFile) -> str:
    """The pinned one, unless $MINITRANSFORMER_CHECKSUMS (as sha256sum writes it) has another."""
    if listing := os.environ.get("MINITRANSFORMER_CHECKSUMS"):
        for line in read_lines(Path(listing)):
            digest, _, name = line.partition(" ")
            if Path(name.strip(" *")).name == file.name:
                return f"sha256:{digest.lower()}"
    return file.checksum


def _difference(path: Path, file: RemoteFile) -> str | None:
    expected = _expected_checksum(file)
    actual = digest_of(path, expected.partition(":")[0])
    return None if actual == expected else f"{actual}, expected {expected}"


def describe_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


class _Progress:
    """A plain line now and then, which also suits a log."""

    def __init__(self, file: RemoteFile) -> None:
        self.file = file
        self.last_note, self.last_size = time.monotonic(), 0

    def update(self, size: int, total: int | None) -> None:
        """The file now has `size` bytes, of the `total` that the server stated."""
        self.last_size = min(self.last_size or size, size)
        seconds = time.monotonic() - self.last_note
        if seconds >= PROGRESS_EVERY_SECONDS:
            total = max(total or self.file.size, size)
            speed = describe_size((size - self.last_size) / max(seconds, 1e-3))
            note(f"{self.file.name}: {size / total:.0%} of {describe_size(total)}, {speed}/s")
            self.last_note, self.last_size = time.monotonic(), size
