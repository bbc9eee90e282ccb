import dataclasses
import errno
import os
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from minitransformer.data import cache as cache_module
from minitransformer.data import prepare as prepare_module
from minitransformer.data import store
from minitransformer.data.corpora import open_corpus
from minitransformer.data.corpus import Split
from minitransformer.data.prepare import prepare, sample_pairs
from minitransformer.data.sentences import Sentences
from minitransformer.data.tokenizer import END, train_tokenizer
from minitransformer.messages import UserError
from tests.data.samples import numbered_pairs, write_folder

TRAIN, VAL, TEST = numbered_pairs(50), numbered_pairs(3, start=100), numbered_pairs(3, start=200)
SETTINGS = {"vocab_size": 340, "max_length": 40}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(prepare_module, "CHUNK_PAIRS", 7)
    return write_folder(tmp_path / "own", train=TRAIN, val=VAL, test=TEST)


def prepared_from(folder, **settings):
    return prepare(open_corpus(folder), **SETTINGS | settings)


def text_of(prepared):
    decode, count = prepared.tokenizer.decode, len(prepared.source)
    return [tuple(decode([prepared.source[i], prepared.target[i]])) for i in range(count)]


def with_training(folder, read):
    """The folder's corpus, with `read` standing in for its training files."""
    corpus = open_corpus(folder)
    return dataclasses.replace(corpus, splits={**corpus.splits, "train": Split("train", read)})


def never_read():
    pytest.fail("The training text was read.")


def test_pairs_come_back_from_memory_mapped_tokens(folder):
    prepared = prepared_from(folder)
    assert (text_of(prepared), prepared.val, prepared.test) == (TRAIN, VAL, TEST)
    assert prepared.dropped == {}
    for side in (prepared.source, prepared.target):
        assert isinstance(side.tokens, np.memmap)
        assert np.array_equal(np.flatnonzero(side.tokens == END), side.offsets[1:] - 1)


def test_each_reason_to_drop_is_counted(folder, capsys):
    copy, lopsided = ("The dog.", "the dog. "), ("dog", "Hund " * 12)
    bad = [("dog", " "), ("\u200b", "Hund"), ("dog " * 40, "Hund " * 39), copy, lopsided]
    longest = ("dog " * 39).strip(), ("Hund " * 39).strip()
    write_folder(folder, train=[*bad, longest, *TRAIN])
    strict = prepared_from(folder, max_ratio=3, drop_copies=True)
    assert strict.dropped == {"empty side": 2, "too long": 1, "copy": 1, "length ratio": 1}
    assert text_of(strict) == [longest, *TRAIN]
    assert strict.source.lengths.max() == 40
    assert "dropped 5 (" in capsys.readouterr().err
    assert prepared_from(folder).dropped == {"empty side": 2, "too long": 1}


def test_the_first_pair_and_the_overlap_are_reported_every_time(folder, capsys):
    write_folder(folder, test=[(TRAIN[3][0].upper(), "Anders."), TRAIN[4], *TEST])
    for _ in range(2):
        prepared_from(folder)
        notes = capsys.readouterr().err
        assert f"en {TRAIN[0][0]!r} -> de {TRAIN[0][1]!r}" in notes
        assert "dropped 2 (in validation or test: 2)" in notes and "Warning" not in notes


@pytest.mark.parametrize("marked", ["Knö@@ chel", "▁Knö chel"])
def test_text_that_is_already_in_subwords_gets_a_warning(folder, marked, capsys):
    write_folder(folder, train=[("One may quote it.", marked), *TRAIN])
    prepared_from(folder)
    assert "Warning" not in capsys.readouterr().err
    write_folder(folder, train=[(en, de.replace("Knöchel", marked)) for en, de in TRAIN])
    prepared_from(folder)
    assert "the de training text is already split into subwords" in capsys.readouterr().err


def test_huge_lines_are_dropped_without_being_held_or_encoded(folder):
    def training():
        yield from TRAIN
        for i in range(20):
            yield f"{i} " + "bones " * 150_000, f"{i} " + "Knöchelchen " * 75_000

    corpus = with_training(folder, training)
    tracemalloc.start()
    try:
        prepared = prepare(corpus, **SETTINGS)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert prepared.dropped == {"too long": 20}
    assert peak < 18e6, "The lines themselves are 36 MB."


def test_no_pair_left_is_an_error_that_names_the_limit(folder, cache):
    with pytest.raises(UserError, match=r"too long: 50\).*max_length \(now 3\)"):
        prepared_from(folder, max_length=3)
    assert list((cache / "prepared").iterdir()) == []


def test_empty_validation_pairs_are_dropped_together_and_test_stays_whole(folder, capsys):
    write_folder(folder, val=[("a", ""), *VAL], test=[("", "b"), *TEST])
    prepared = prepared_from(folder)
    assert (prepared.val, prepared.test) == (VAL, [("", "b"), *TEST])
    assert "Dropped 1 validation pair" in capsys.readouterr().err


@pytest.mark.parametrize("split", ["val", "test"])
@pytest.mark.parametrize(("german", "message"), [(b"x\n", "has 1"), (b"\n\n\n", "no pair with")])
def test_scoring_files_are_checked_before_the_long_work(folder, split, german, message):
    (folder / f"{split}.de").write_bytes(german)
    with pytest.raises(UserError, match=message):
        prepare(with_training(folder, never_read), **SETTINGS)


def test_a_second_run_and_a_resumed_one_read_no_training_text(folder):
    write_folder(folder, train=[*TRAIN, ("", "")])
    first = prepared_from(folder, vocab_size=5000)
    corpus = with_training(folder, never_read)
    second = prepare(corpus, vocab_size=5000, max_length=40)
    # A run's configuration holds the size that the vocabulary shrank to.
    resumed = prepare(
        corpus, vocab_size=first.tokenizer.size, max_length=40, tokenizer=first.tokenizer
    )
    for later in (second, resumed):
        assert (later.fingerprint, later.dropped) == (first.fingerprint, {"empty side": 1})
        assert (text_of(later), later.val) == (TRAIN, VAL)


def test_the_fingerprint_follows_the_tokens_and_not_the_cache(folder, tmp_path, monkeypatch):
    first = prepared_from(folder)
    monkeypatch.setenv("MINITRANSFORMER_CACHE", str(tmp_path / "another machine"))
    assert prepared_from(folder).fingerprint == first.fingerprint
    write_folder(folder, train=TRAIN[::-1])
    assert prepared_from(folder, tokenizer=first.tokenizer).fingerprint != first.fingerprint


def test_a_given_tokenizer_is_not_served_another_ones_tokens(folder):
    prepared_from(folder)
    other = train_tokenizer(["Quite other words"], 280)
    prepared = prepared_from(folder, tokenizer=other, max_length=99)
    assert prepared.tokenizer is other
    assert text_of(prepared) == TRAIN


def test_an_edit_that_keeps_size_and_time_is_noticed(folder):
    prepared_from(folder)
    path = folder / "train.en"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"dog", b"cat"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert text_of(prepared_from(folder))[0][0] == "The cat has 0 bones."


def test_a_large_files_digest_is_remembered_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(cache_module, "REMEMBER_DIGEST_ABOVE_BYTES", 0)
    path = tmp_path / "large"
    path.write_bytes(b"one")
    digest = cache_module.digest_of(path)
    monkeypatch.setattr(cache_module, "hash_file", lambda *_: "hashed again")
    assert cache_module.digest_of(path) == digest
    path.write_bytes(b"three")
    assert cache_module.digest_of(path) == "hashed again"


def test_other_settings_languages_or_formats_are_prepared_anew(folder, monkeypatch, capsys):
    prepared_from(folder)
    for change in [
        {"vocab_size": 330},
        {"max_length": 39},
        {"max_ratio": 9},
        {"drop_copies": True},
    ]:
        prepared_from(folder, **change)
    prepare(open_corpus(folder, "de-en"), **SETTINGS)
    prepare(open_corpus(folder, encoding="latin-1"), **SETTINGS)
    monkeypatch.setattr(store, "FORMAT_VERSION", store.FORMAT_VERSION + 1)
    prepared_from(folder)
    assert "prepared earlier" not in capsys.readouterr().err
    prepared_from(folder)
    assert "prepared earlier" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["source.tokens", "target.offsets", "manifest.json", "*.model"])
@pytest.mark.parametrize("kept_bytes", [0, 16])
def test_a_truncated_file_is_made_again(folder, cache, name, kept_bytes):
    fingerprint = prepared_from(folder).fingerprint
    (path,) = cache.rglob(name)
    os.truncate(path, kept_bytes)
    prepared = prepared_from(folder)
    assert (prepared.fingerprint, text_of(prepared)) == (fingerprint, TRAIN)


def test_an_interrupted_preparation_is_not_taken_for_a_finished_one(folder, cache):
    tokenizer = train_tokenizer(["The dog"], 270)
    seen_midway = []

    def interrupted():
        yield from TRAIN[:20]
        seen_midway.extend(path.suffix for path in (cache / "prepared").iterdir())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        prepare(with_training(folder, interrupted), **SETTINGS, tokenizer=tokenizer)
    assert seen_midway == [".partial"], "This is all that kill -9 would leave."
    assert list((cache / "prepared").iterdir()) == []
    assert text_of(prepared_from(folder, tokenizer=tokenizer)) == TRAIN


def test_leftovers_of_killed_attempts_are_removed_once_they_are_old(folder, cache):
    old, recent = (cache / "prepared" / name for name in ("old.partial", "recent.partial"))
    old.mkdir(parents=True)
    recent.mkdir()
    os.utime(old, (0, 0))
    prepared_from(folder)
    assert (old.exists(), recent.exists()) == (False, True)


def test_simultaneous_preparations_agree_and_leave_one_copy(folder, cache):
    all_midway = threading.Barrier(3)

    def in_step():
        yield from TRAIN[:20]
        all_midway.wait(timeout=20)
        yield from TRAIN[20:]

    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(prepare, with_training(folder, in_step), **SETTINGS) for _ in range(3)]
    assert [text_of(run.result()) for run in runs] == [TRAIN] * 3
    assert len(list((cache / "prepared").iterdir())) == 1


def test_a_full_disk_shows_the_cause_and_the_way_out(folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match=r"No space left on device.*MINITRANSFORMER_CACHE"):
        prepared_from(folder)


def test_an_unusable_cache_is_found_before_the_long_work(folder, cache):
    cache.touch()
    with pytest.raises(UserError, match="Cannot write to the cache"):
        prepare(with_training(folder, never_read), **SETTINGS)


def test_ids_above_16_bits_are_stored_whole(tmp_path):
    sentences = Sentences.of([[70_000, END]])
    written = store.write_tokens(tmp_path, [(sentences, sentences)], vocab_size=70_001)
    store.write_manifest(tmp_path, written | {"val": [], "test": [], "dropped": {}})
    assert store.load(tmp_path, tokenizer=None).target[0].tolist() == [70_000, END]


def test_the_vocabulary_sample_is_repeatable_and_spans_the_corpus():
    sample = sample_pairs(range(20_000), 2000)
    assert sample == sample_pairs(range(20_000), 2000)
    assert len(set(sample)) == 2000
    per_quarter = np.bincount(np.array(sample) // 5000)
    assert np.all(abs(per_quarter - 500) < 80)
