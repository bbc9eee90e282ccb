"""What every corpus looks like, and the splits held out for one that brings none."""

import hashlib
import heapq
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from minitransformer.data.cache import key_of
from minitransformer.data.languages import code_of
from minitransformer.data.readers.notes import note_once
from minitransformer.data.text import Pair
from minitransformer.messages import UserError

SPLITS = {"train": "training", "val": "validation", "test": "test"}

# Not the training seed: `evaluate --data` must find the split that training left out.
HELD_OUT_SEED = b"2017"
HELD_OUT_ONE_IN = 20
MAX_HELD_OUT = 1_000
# How text is held out. A run keeps the version that it was begun with. Version 1 drew by the
# source alone, trained on pairs that share a sentence with the test, and held out a text's end.
SPLIT_VERSION = 2


@dataclass(frozen=True)
class Split:
    name: str
    read: Callable[[], Iterator[Pair]]
    has_versions: bool = False  # If so, only the number of lines tells which one this is.


@dataclass(frozen=True)
class Corpus:
    """Pairs of sentences. Nothing is downloaded or read before it is asked for."""

    name: str
    description: str
    languages: tuple[str, str]
    splits: Mapping[str, Split]
    # Gives a JSON value that changes whenever the text does, such as the files' checksums.
    identify: Callable[[], object]
    has_columns: bool = False  # whether --columns applies to any of its files
    # Further corpora, of which only the training pairs are used.
    added: tuple["Corpus", ...] = ()
    split_version: int = SPLIT_VERSION
    test_name: str = ""  # what a run calls the part of the test split that it is scored on

    def pairs(self, split: str) -> Iterator[Pair]:
        """Stream the raw pairs of "train", "val" or "test", or "all" that the files hold."""
        if split == "all":
            own = (self.splits[name].read() for name in SPLITS if name in self.splits)
            return chain(chain.from_iterable(own), *(other.pairs("all") for other in self.added))
        if split not in SPLITS:
            raise ValueError(f"The split must be one of {', '.join(SPLITS)}, all, not {split!r}.")
        if split == "train":
            return self._training_pairs()
        if split in self.splits:
            return self.splits[split].read()
        return iter(self._held_out[split].values())

    def holds_out(self, split: str) -> bool:
        """Whether this split has no files of its own, and is drawn from the training pairs."""
        return split in ("val", "test") and split not in self.splits

    def split_name(self, split: str) -> str:
        """What to call a split beside its score."""
        if split == "all":
            return "all pairs"
        if split == "test" and self.test_name:
            return self.test_name
        if split not in self.splits:
            return f"held-out {SPLITS[split]} split"
        own = self.splits[split]
        if own.has_versions:
            return f"{own.name} ({sum(1 for _ in own.read()):,} lines)"
        return own.name

    def signature(self) -> str:
        """Equal for two corpora only if all their pairs are."""
        more = [corpus._files_key() for corpus in self.added]
        return self._files_key(*more, *([self.split_version] if self.split_version > 1 else []))

    def _files_key(self, *more: object) -> str:
        return key_of(self.languages, sorted(self.splits), self.identify(), *more)

    def _training_pairs(self) -> Iterator[Pair]:
        if "train" not in self.splits:
            raise UserError(f"{self.description} has no training files, only files to score on.")
        pairs = self.splits["train"].read()
        if taken := self._held_out_ranks:
            pairs = self._without_drawn(pairs, taken)
        return chain(pairs, self._added_pairs())

    def _without_drawn(self, pairs: Iterator[Pair], taken: set[int]) -> Iterator[Pair]:
        repeats = -len(taken)
        for pair in pairs:
            if self._rank(pair) in taken:
                repeats += 1
            else:
                yield pair
        drawn = reversed(self._held_out.items())
        sizes = " and ".join(f"{len(part):,} for {SPLITS[split]}" for split, part in drawn)
        also = f" {repeats:,} more with the same {self._side}s are kept out of training too."
        note_once(
            f"Pairs held out of {self.name} with a fixed seed: {sizes}.{also if repeats else ''}"
        )

    def _added_pairs(self) -> Iterator[Pair]:
        taken = self._held_out_ranks
        for corpus in self.added:
            added = kept_out = 0
            for pair in corpus.splits["train"].read():
                if taken and self._rank(pair) in taken:
                    kept_out += 1
                else:
                    if not added:
                        note_once(f"{corpus.description}: {describe_first_pair(corpus, pair)}")
                    added += 1
                    yield pair
            also = f" {kept_out:,} with a held-out {self._side} are left out." if kept_out else ""
            note_once(f"{corpus.description} adds {added:,} training pairs.{also}")

    @cached_property
    def _held_out_ranks(self) -> set[int]:
        return {rank for held_out in self._held_out.values() for rank in held_out}

    @cached_property
    def _held_out(self) -> dict[str, dict[int, Pair]]:
        """For each missing split, its pairs by rank: those that come first in the draw."""
        missing = [split for split in ("test", "val") if split not in self.splits]
        if not missing:
            return {}
        if "train" not in self.splits:
            raise UserError(f"{self.description} has no {SPLITS[missing[0]]} or training files.")
        drawn = _draw(self._ranked(), MAX_HELD_OUT * HELD_OUT_ONE_IN)
        if len(drawn) <= len(missing):
            raise UserError(
                f"{self.description} has {len(drawn)} different, non-empty source sentence(s): "
                "too few to train on and to hold some out for validation and test."
            )
        size = max(1, len(drawn) // HELD_OUT_ONE_IN)
        parts = {split: drawn[i * size : (i + 1) * size] for i, split in enumerate(missing)}
        # The text is fetched in a second pass, so that only the chosen pairs are ever in memory.
        chosen = set(chain.from_iterable(parts.values()))
        first: dict[int, Pair] = {}
        for rank, pair in self._ranked():
            if rank in chosen:
                first.setdefault(rank, pair)
        return {split: {rank: first[rank] for rank in part} for split, part in parts.items()}

    def _rank(self, pair: Pair) -> int:
        """A pair's place in the draw. It ignores case, spacing and the order of the corpus."""
        plain = " ".join(unicodedata.normalize("NFKC", pair[self._drawn_by]).casefold().split())
        return int.from_bytes(
            hashlib.blake2b(plain.encode(), digest_size=8, key=HELD_OUT_SEED).digest()
        )

    @cached_property
    def _drawn_by(self) -> int:
        """The source, or an English target, so that both directions hold out the same pairs."""
        source, target = map(code_of, self.languages)
        return int(self.split_version > 1 and source != target == "en")

    @property
    def _side(self) -> str:
        return ("source", "target")[self._drawn_by]

    def _ranked(self) -> Iterator[tuple[int, Pair]]:
        pairs = self.splits["train"].read()
        return ((self._rank(pair), pair) for pair in pairs if pair[0].strip() and pair[1].strip())


def _draw(ranked: Iterator[tuple[int, Pair]], size: int) -> list[int]:
    """The `size` highest of the different ranks, highest first."""
    heap: list[int] = []
    drawn: set[int] = set()
    for rank, _ in ranked:
        if rank not in drawn and (len(heap) < size or rank > heap[0]):
            drawn.add(rank)
            heapq.heappush(heap, rank)
            if len(heap) > size:
                drawn.remove(heapq.heappop(heap))
    return sorted(heap, reverse=True)


def describe_first_pair(corpus: Corpus, pair: Pair) -> str:
    """Shown so that a file that was read backwards, or by the wrong columns, is noticed."""
    source, target = (repr(text[:80]) + ("..." if len(text) > 80 else "") for text in pair)
    return f"the first pair is {corpus.languages[0]} {source} -> {corpus.languages[1]} {target}"


def safe_name(name: str) -> str:
    """A short name that any file system accepts."""
    return re.sub(r"[^\w-]+", "-", name)[:40].strip("-") or "corpus"
