"""Recognizing a sentence by its hash, whatever its case, spacing and punctuation.

Run folders store these hashes, so `sentence_hash` must never change.
"""

import hashlib
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from minitransformer.data.text import Pair

# Among ten million stored hashes, one new sentence in 28 million is mistaken for a known one.
HASH_BYTES = 6
HASHED_CHARACTERS = 5_000
BLANK = 0  # the hash of a line without text, which matches nothing
_LETTER = re.compile(r"[^\W\d_]")


@cache
def _ignored() -> re.Pattern[str]:
    """Punctuation, spaces and invisible characters, by a Unicode version that Python has frozen."""
    category = unicodedata.ucd_3_2_0.category
    kinds = ("P", "Z", "Cc", "Cf")
    found = "".join(each for each in map(chr, range(0x10000)) if category(each).startswith(kinds))
    return re.compile(f"[{re.escape(found)}`]+")


def has_letters(text: str) -> bool:
    return _LETTER.search(text) is not None


def sentence_hash(text: str) -> int:
    plain = unicodedata.normalize("NFKC", text[:HASHED_CHARACTERS]).casefold()
    # Without words the punctuation is the meaning: 1-2 is not 12.
    plain = _ignored().sub("", plain) if has_letters(plain) else " ".join(plain.split())
    if not plain:
        return BLANK
    digest = hashlib.blake2b(plain.encode(errors="replace"), digest_size=HASH_BYTES).digest()
    return int.from_bytes(digest)


def hashes_of(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(sentence_hash, texts), np.uint64)


def pair_hashes(pairs: Sequence[Pair], with_targets: bool = True) -> np.ndarray:
    """Of both sides. A target without letters, such as a sum, is an answer that any pair may have.

    -> (len(pairs), 2)
    """
    targets = (target if with_targets and has_letters(target) else "" for _, target in pairs)
    return np.stack([hashes_of(source for source, _ in pairs), hashes_of(targets)], axis=1)


def hash_set(*parts: np.ndarray) -> np.ndarray:
    """The different hashes among the parts, in order."""
    hashes = np.concatenate([np.array([BLANK], np.uint64), *(part.ravel() for part in parts)])
    hashes.sort()
    return hashes[1:][hashes[1:] != hashes[:-1]]


def among(hashes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Whether each hash is in `known`, which is a `hash_set`."""
    return np.searchsorted(known, hashes, "left") < np.searchsorted(known, hashes, "right")


def packed(known: np.ndarray) -> bytes:
    """A `hash_set` in about four bytes a hash: the gaps are small, so their high bytes compress."""
    gaps = np.diff(known, prepend=np.uint64(0)).astype("<u8")
    return zlib.compress(gaps.view(np.uint8).reshape(-1, 8).T.tobytes(), level=1)


def unpacked(content: bytes) -> np.ndarray:
    planes = np.frombuffer(zlib.decompress(content), np.uint8).reshape(8, -1)
    return np.frombuffer(planes.T.tobytes(), "<u8").cumsum(dtype=np.uint64)
