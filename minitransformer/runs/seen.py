"""What a model was trained on, as hashes, so that no such text is scored as if it were new."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

import numpy as np

from minitransformer.data.cache import key_of
from minitransformer.data.hashes import among, hash_set, hashes_of, packed, pair_hashes, unpacked
from minitransformer.data.text import Pair
from minitransformer.runs.storage import DamagedFile, read_arrays, write_arrays

SEEN = "seen.safetensors"


@dataclass(frozen=True)
class Seen:
    """The default is what is known of a model without a record: nothing."""

    hashes: np.ndarray = field(default_factory=hash_set)
    complete: bool = False  # if not, the model may have been trained on other text too
    test_key: str = ""  # tells the test split that its training held out

    def together_with(self, other: "Seen") -> "Seen":
        hashes = hash_set(self.hashes, other.hashes)
        return replace(self, hashes=hashes, complete=self.complete and other.complete)

    def has(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Whether either side of each pair was trained on, as a source or as a target."""
        return np.asarray(among(pair_hashes(pairs), self.hashes).any(axis=1))

    def unseen(self, pairs: list[Pair], name: str) -> tuple[list[Pair], str]:
        """The pairs that were not trained on (all, if none is left), and a true name for them."""
        seen = self.has(pairs)
        kept = list(compress(pairs, ~seen))
        usable = any(source.strip() and target.strip() for source, target in kept)
        if not self.complete or not usable:
            name = name.replace("held-out ", "")
        if not seen.any():
            return pairs, name
        if not usable:
            return pairs, f"{name} (all in the training data)"
        return kept, f"{name} without the {seen.sum():,} in the training data"

    def write(self, folder: Path) -> None:
        content = np.frombuffer(packed(self.hashes), np.uint8)
        facts = {"complete": self.complete, "test_key": self.test_key}
        write_arrays(folder / SEEN, {"hashes": content}, facts)


def read_seen(folder: Path) -> Seen | None:
    """None if the folder is from an earlier release, or was copied without its record."""
    if not (folder / SEEN).exists():
        return None
    arrays, facts = read_arrays(folder / SEEN)
    if not facts:
        raise DamagedFile(f"{folder / SEEN} is damaged (it has no checksum).")
    return Seen(unpacked(arrays["hashes"].tobytes()), facts["complete"], facts["test_key"])


def key_of_split(pairs: Sequence[Pair]) -> str:
    return key_of(hash_set(hashes_of(source for source, _ in pairs)).tolist())
