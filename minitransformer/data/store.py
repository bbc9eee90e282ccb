"""A prepared corpus on disk: flat token files, memory-mapped, and a manifest.

A preparation is written in a folder of its own and renamed when it is whole. So a folder under
its final name is finished, whatever happened to other attempts, at the same time or before.
"""

import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from minitransformer.data.sentences import Sentences
from minitransformer.data.text import Pair
from minitransformer.data.tokenizer import Tokenizer

# Raise this when the files change. When only the reading behind them is corrected, raise
# prepare.VOCABULARY_VERSION: new runs then prepare afresh, and begun ones find their own tokens.
FORMAT_VERSION = 1

SIDES = ("source", "target")
OFFSET_DTYPE = "<i8"
HASHES, HASH_DTYPE = "sentences.hashes", "<u8"
ABANDONED_AFTER_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Prepared:
    """Training pairs as token ids, and validation and test pairs as raw text."""

    tokenizer: Tokenizer
    source: Sentences
    target: Sentences
    val: list[Pair]
    test: list[Pair]
    dropped: dict[str, int]
    fingerprint: str
    notes: tuple[str, ...] = ()  # the first pair and any warnings, to print on every use
    hashes: np.ndarray | None = None  # of the training sentences; earlier releases kept none


def load(folder: Path, tokenizer: Tokenizer) -> Prepared | None:
    """The preparation in `folder`, or None if it is missing, damaged or in another format."""
    try:
        manifest = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
        if manifest["format_version"] != FORMAT_VERSION:
            return None
        source, target = (_map_side(folder, side, manifest) for side in SIDES)
        val, test = ([(a, b) for a, b in manifest[split]] for split in ("val", "test"))
        dropped, fingerprint = manifest["dropped"], manifest["fingerprint"]
        notes = tuple(manifest.get("notes", ()))
        hashes = _read_hashes(folder, manifest["hashes"]) if "hashes" in manifest else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return Prepared(tokenizer, source, target, val, test, dropped, fingerprint, notes, hashes)


def _map_side(folder: Path, side: str, manifest: dict[str, Any]) -> Sentences:
    tokens = np.memmap(folder / f"{side}.tokens", manifest["token_dtype"], mode="r")
    offsets = np.memmap(folder / f"{side}.offsets", OFFSET_DTYPE, mode="r")
    if len(offsets) != manifest["pairs"] + 1 or offsets[-1] != len(tokens):
        raise ValueError("A token file has the wrong size.")
    return Sentences(tokens, offsets)


def _read_hashes(folder: Path, count: int) -> np.ndarray:
    hashes = np.fromfile(folder / HASHES, HASH_DTYPE)
    if len(hashes) != count:
        raise ValueError("The file of hashes has the wrong size.")
    return hashes


def write_hashes(folder: Path, hashes: np.ndarray) -> dict[str, Any]:
    """Returns their part of the manifest."""
    with (folder / HASHES).open("wb") as file:
        file.write(hashes.astype(HASH_DTYPE, copy=False).data)
        file.flush()
        os.fsync(file.fileno())
    return {"hashes": len(hashes)}


def write_tokens(
    folder: Path, chunks: Iterable[tuple[Sentences, Sentences]], vocab_size: int
) -> dict[str, Any]:
    """Write (source, target) chunks as they come. Returns their part of the manifest."""
    token_dtype = "<u2" if vocab_size <= 2**16 else "<i4"
    names = [f"{side}.{part}" for side in SIDES for part in ("tokens", "offsets")]
    digests = {name: hashlib.sha256() for name in names}
    written = dict.fromkeys(SIDES, 0)
    pairs = 0
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / name).open("wb")) for name in names}

        def append(name: str, values: np.ndarray, dtype: str) -> None:
            content = values.astype(dtype).tobytes()
            files[name].write(content)
            digests[name].update(content)

        for side in SIDES:
            append(f"{side}.offsets", np.zeros(1), OFFSET_DTYPE)
        for chunk in chunks:
            pairs += len(chunk[0])
            for side, sentences in zip(SIDES, chunk, strict=True):
                append(f"{side}.tokens", sentences.tokens, token_dtype)
                append(f"{side}.offsets", sentences.offsets[1:] + written[side], OFFSET_DTYPE)
                written[side] += len(sentences.tokens)
        for file in files.values():
            file.flush()
            os.fsync(file.fileno())
    fingerprint = hashlib.sha256(b"".join(digest.digest() for digest in digests.values()))
    return {"pairs": pairs, "token_dtype": token_dtype, "fingerprint": fingerprint.hexdigest()}


def write_manifest(folder: Path, entries: dict[str, Any]) -> None:
    with (folder / "manifest.json").open("w", encoding="utf-8") as file:
        json.dump({"format_version": FORMAT_VERSION, **entries}, file, ensure_ascii=False)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def building(folder: Path, tokenizer: Tokenizer) -> Iterator[Path]:
    """An empty folder that becomes `folder` if the block ends well, and is removed otherwise."""
    _remove_abandoned(folder.parent)
    aside = folder.with_name(f"{uuid.uuid4().hex}.partial")
    aside.mkdir(parents=True)
    try:
        yield aside
        if folder.exists() and load(folder, tokenizer) is None:
            shutil.rmtree(folder, ignore_errors=True)
        try:
            aside.rename(folder)
        except OSError:
            # Another process may have finished first, with the same result.
            if load(folder, tokenizer) is None:
                raise
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def _remove_abandoned(parent: Path) -> None:
    """Free the space of killed attempts. A recent one may be another process at work."""
    for partial in parent.glob("*.partial"):
        with suppress(OSError):
            last_write = max(path.stat().st_mtime for path in [partial, *partial.iterdir()])
            if time.time() - last_write > ABANDONED_AFTER_SECONDS:
                shutil.rmtree(partial)
