"""From a corpus to token ids, in two streaming passes: learn the vocabulary, then encode.

Both results are kept in the cache under a hash of everything they depend on.
"""

import hashlib
import random
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import astuple
from itertools import chain, islice
from pathlib import Path

import numpy as np

from minitransformer.data import store
from minitransformer.data.cache import cache_folder, key_of, writing_to_cache
from minitransformer.data.cleaning import (
    HELD_OUT,
    TOO_LONG,
    Cleaning,
    HeldOut,
    describe_dropped,
    has_labels,
)
from minitransformer.data.corpus import SPLITS, Corpus
from minitransformer.data.hashes import hash_set, pair_hashes
from minitransformer.data.readers.inspection import Inspection
from minitransformer.data.readers.notes import without_repeats
from minitransformer.data.sentences import Sentences
from minitransformer.data.store import Prepared
from minitransformer.data.text import Pair
from minitransformer.data.tokenizer import END, MAX_TRAINING_CHARACTERS, Tokenizer, train_tokenizer
from minitransformer.files import write_atomically
from minitransformer.messages import UserError, note

__all__ = ["Prepared", "prepare"]

VOCABULARY_SAMPLE_PAIRS = 500_000
# Not the training seed, so that runs with different seeds share one preparation.
VOCABULARY_SEED = 2017
# Part of a stored vocabulary's name. Raise it when `train_tokenizer` would learn another.
VOCABULARY_VERSION = 2
CHUNK_PAIRS = 10_000
CHUNK_CHARACTERS = 2_000_000
PROGRESS_EVERY_SECONDS = 20


@without_repeats()
def prepare(
    corpus: Corpus,
    *,
    vocab_size: int,
    max_length: int,
    max_ratio: float = 0.0,
    drop_copies: bool = False,
    tokenizer: Tokenizer | None = None,
) -> Prepared:
    """Clean and encode the training pairs, or reuse the stored result of doing so.

    A given `tokenizer` is used as it is, and `vocab_size` is then ignored.
    """
    if 0 < max_ratio < 1 or max_ratio < 0:
        raise UserError(
            f"max_ratio={max_ratio} would drop every pair. Use 1 or more, or 0 for off."
        )
    cleaning = Cleaning(max_length, float(max_ratio), drop_copies)
    origin = key_of(store.FORMAT_VERSION, corpus.signature())
    vocabulary_key = key_of(origin, vocab_size, drop_copies, VOCABULARY_VERSION)
    vocabulary = cache_folder() / "vocabularies" / f"{vocabulary_key}.model"

    def folder_for(tokenizer: Tokenizer) -> Path:
        key = key_of(origin, astuple(cleaning), hashlib.sha256(tokenizer.model).hexdigest())
        return cache_folder() / "prepared" / f"{corpus.name}-{key}"

    tokenizer = tokenizer or _stored_tokenizer(vocabulary)
    if tokenizer and (prepared := store.load(folder_for(tokenizer), tokenizer)):
        _report(corpus, prepared, "prepared earlier")
        return prepared

    # Whatever can fail quickly goes before the long work.
    val, test = _scoring_pairs(corpus, "val"), _scoring_pairs(corpus, "test")
    with writing_to_cache():
        vocabulary.parent.mkdir(parents=True, exist_ok=True)
    held_out = _not_to_train_on(corpus, [*val, *test])
    if tokenizer is None:
        tokenizer = _learn_vocabulary(corpus, cleaning, held_out, vocab_size)
        with writing_to_cache():
            vocabulary.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(vocabulary, tokenizer.model)

    folder = folder_for(tokenizer)
    inspection = Inspection(corpus, {"val": val, "test": test})
    dropped: Counter[str] = Counter()
    hashes: list[np.ndarray] = []
    with writing_to_cache(), store.building(folder, tokenizer) as aside:
        pairs = cleaning.clean_text(_with_progress(corpus.pairs("train"), "Encoding"), dropped)
        chunks = _encode(inspection.watch(pairs), tokenizer, cleaning, held_out, dropped, hashes)
        written = store.write_tokens(aside, chunks, tokenizer.size)
        if not written["pairs"]:
            raise _nothing_remains(corpus, cleaning, dropped)
        written |= store.write_hashes(aside, hash_set(*hashes))
        found = {"dropped": dropped, "notes": inspection.notes(), "val": val, "test": test}
        store.write_manifest(aside, written | found)
    prepared = store.load(folder, tokenizer)
    if prepared is None:
        raise UserError(f"{folder} was changed or removed while it was written. Try again.")
    _report(corpus, prepared, "prepared")
    return prepared


def trained_hashes(prepared: Prepared) -> np.ndarray:
    """Of the training sentences. An earlier release's preparation has only their tokens."""
    if prepared.hashes is not None:
        return prepared.hashes

    def pairs() -> Iterator[Pair]:
        for index in range(len(prepared.source)):
            sides = [side[index].tolist() for side in (prepared.source, prepared.target)]
            source, target = prepared.tokenizer.decode(sides)
            yield source, target

    stream, with_targets = pairs(), not has_labels(_next_chunk(pairs()))
    chunks = iter(lambda: _next_chunk(stream), [])
    return hash_set(*(pair_hashes(chunk, with_targets) for chunk in chunks))


def _not_to_train_on(corpus: Corpus, scored: list[Pair]) -> list[Pair]:
    """The pairs that are scored, and the added corpora's own validation and test pairs."""
    if corpus.split_version == 1:
        return []
    theirs = (c.pairs(split) for c in corpus.added for split in c.splits if split != "train")
    return [*scored, *chain.from_iterable(theirs)]


def _stored_tokenizer(path: Path) -> Tokenizer | None:
    with suppress(OSError, UserError):
        return Tokenizer(path.read_bytes())
    return None


def _scoring_pairs(corpus: Corpus, split: str) -> list[Pair]:
    """A whole split. Test keeps its empty pairs, so that its score equals that of `evaluate`."""
    pairs = list(corpus.pairs(split))
    complete = [pair for pair in pairs if pair[0].strip() and pair[1].strip()]
    if not complete:
        raise UserError(
            f"The {SPLITS[split]} split of {corpus.description} has no pair with text on both "
            "sides. Fill its files, or remove them to have a split held out."
        )
    if split == "test":
        return pairs
    if len(complete) < len(pairs):
        note(f"Dropped {len(pairs) - len(complete):,} validation pair(s) with an empty side.")
    return complete


def _learn_vocabulary(
    corpus: Corpus, cleaning: Cleaning, held_out: list[Pair], vocab_size: int
) -> Tokenizer:
    dropped: Counter[str] = Counter()
    pairs = cleaning.clean_text(_with_progress(corpus.pairs("train"), "Sampling"), dropped)
    starts = ((a[:MAX_TRAINING_CHARACTERS], b[:MAX_TRAINING_CHARACTERS]) for a, b in pairs)
    sample = sample_pairs(starts, VOCABULARY_SAMPLE_PAIRS)
    sample, _ = HeldOut(held_out, sample).keep_out(sample, dropped)
    if not sample:
        raise _nothing_remains(corpus, cleaning, dropped)
    note(f"Learning a vocabulary of {vocab_size:,} subwords from {len(sample):,} pairs.")
    return train_tokenizer(chain.from_iterable(sample), vocab_size)


def sample_pairs(pairs: Iterable[Pair], size: int) -> list[Pair]:
    """A uniform sample in one pass (reservoir sampling). sentencepiece's own is not repeatable."""
    # Python promises that random() keeps its sequence across versions; randrange() may not.
    draw = random.Random(VOCABULARY_SEED).random
    sample: list[Pair] = []
    for seen, pair in enumerate(pairs, 1):
        if seen <= size:
            sample.append(pair)
        elif (place := int(draw() * seen)) < size:
            sample[place] = pair
    return sample


def _encode(
    pairs: Iterator[Pair],
    tokenizer: Tokenizer,
    cleaning: Cleaning,
    held_out: list[Pair],
    dropped: Counter[str],
    hashes: list[np.ndarray],
) -> Iterator[tuple[Sentences, Sentences]]:
    """Counts in `dropped` the pairs that are left out, and adds the others' hashes to `hashes`."""
    guard = None
    while chunk := _next_chunk(pairs):
        guard = guard or HeldOut(held_out, training_sample=chunk)
        chunk, its_hashes = guard.keep_out(chunk, dropped)
        encoded = (
            side.encode_start((pair[index] for pair in chunk), cleaning.max_length)
            for index, side in enumerate((tokenizer.source, tokenizer))
        )
        sources, targets, kept = [], [], []
        for index, (source, target) in enumerate(zip(*encoded, strict=True)):
            source.append(END)
            target.append(END)
            if reason := cleaning.reason_to_drop(len(source), len(target)):
                dropped[reason] += 1
            else:
                sources.append(source)
                targets.append(target)
                kept.append(index)
        hashes.append(its_hashes[kept])
        yield Sentences.of(sources), Sentences.of(targets)


def _next_chunk(pairs: Iterator[Pair]) -> list[Pair]:
    chunk, characters = [], 0
    for pair in islice(pairs, CHUNK_PAIRS):
        chunk.append(pair)
        characters += len(pair[0]) + len(pair[1])
        if characters > CHUNK_CHARACTERS:
            break
    return chunk


def _with_progress(pairs: Iterator[Pair], activity: str) -> Iterator[Pair]:
    last_note = time.monotonic()
    for count, pair in enumerate(pairs, 1):
        if count % CHUNK_PAIRS == 0 and time.monotonic() - last_note > PROGRESS_EVERY_SECONDS:
            note(f"{activity}: {count:,} pairs read.")
            last_note = time.monotonic()
        yield pair


def _nothing_remains(corpus: Corpus, cleaning: Cleaning, dropped: Counter[str]) -> UserError:
    if not dropped:
        return UserError(f"{corpus.description} has no training pairs.")
    fixes = {
        TOO_LONG: f" Shorten the lines or raise max_length (now {cleaning.max_length}).",
        HELD_OUT: " Give other sentences to validate and test on, or none to have some held out.",
    }
    return UserError(
        f"No training pair of {corpus.description} remains; all were dropped "
        f"({describe_dropped(dropped)}).{''.join(fixes.get(reason, '') for reason in dropped)}"
    )


def _report(corpus: Corpus, prepared: Prepared, when: str) -> None:
    message = f"{corpus.description}: {len(prepared.source):,} training pairs {when}"
    if prepared.dropped:
        total = sum(prepared.dropped.values())
        message += f"; dropped {total:,} ({describe_dropped(prepared.dropped)})"
    note(f"{message}.")
    for line in prepared.notes:
        note(line)
