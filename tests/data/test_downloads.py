"""Every download here goes to the test's own server on loopback."""

import gzip
import hashlib
import os
import shutil
from types import SimpleNamespace

import pytest

from minitransformer.data.corpora import open_corpus
from minitransformer.data.named import downloads, multi30k, transfer
from minitransformer.data.prepare import prepare
from minitransformer.messages import UserError
from tests.data.mirror import tar_of, wmt14_archives
from tests.data.samples import numbered_pairs, real_folder

TRAIN = [("A stray\rCR.", "Kein CR."), ("No CR.", "Ein\rCR."), *numbered_pairs(28)]
VAL, TEST = numbered_pairs(3, start=100), numbered_pairs(4, start=200)
ARCHIVES = wmt14_archives("de", TRAIN, VAL, TEST)
NEWS = "training-parallel-nc-v9.tgz"


@pytest.fixture
def wmt(mirror, monkeypatch):
    monkeypatch.setattr(transfer, "RETRY_SECONDS", (0, 0))
    mirror.publish("wmt14", ARCHIVES)
    return mirror


@pytest.fixture(autouse=True)
def disk(monkeypatch):
    """The check for room uses the real archives' sizes, whatever this machine has free."""
    usage = SimpleNamespace(free=10**12)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    return usage


def read(split, langs="en-de"):
    return list(open_corpus("wmt14", langs).pairs(split))


def place_by_hand(folder, files, monkeypatch):
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    monkeypatch.setenv("MINITRANSFORMER_DATA", str(folder.parent))


@pytest.mark.parametrize("xx", ["de", "fr"])
def test_wmt14_is_downloaded_once_and_read_from_its_archives(wmt, cache, xx):
    archives = wmt14_archives(xx, TRAIN, VAL, TEST)
    wmt.publish("wmt14", archives)
    assert [read(split, f"en-{xx}") for split in ("train", "val", "test")] == [TRAIN, VAL, TEST]
    assert read("train", f"{xx}-en") == [pair[::-1] for pair in TRAIN]
    assert read("test", f"{xx}-en") == [pair[::-1] for pair in TEST]
    assert sorted(wmt.requested) == sorted(archives)
    assert sorted(path.name for path in (cache / "wmt14").iterdir()) == sorted(archives)


def test_preparing_says_first_how_much_disk_is_needed(wmt, capsys):
    prepared = prepare(open_corpus("wmt14"), vocab_size=320, max_length=50)
    assert "1.7 GB of disk is needed" in capsys.readouterr().err.splitlines()[0]
    assert prepared.tokenizer.decode([prepared.source[1], prepared.target[1]]) == [
        "No CR.",
        "Ein CR.",
    ]
    assert (len(prepared.source), prepared.val, prepared.test) == (30, VAL, TEST)


def test_without_room_for_the_tokens_nothing_is_downloaded(wmt, disk):
    disk.free = 2 * 10**9
    with pytest.raises(UserError, match=r"No room .* 2\.0 GB is free"):
        prepare(open_corpus("wmt14"), vocab_size=320, max_length=50)
    assert wmt.requested == []


def test_scoring_needs_only_the_test_archive_and_names_its_version(wmt, capsys):
    assert open_corpus("wmt14").split_name("test") == "newstest2014 (4 lines)"
    assert "not the full set's 3,003" in capsys.readouterr().err
    assert wmt.requested == ["test-full.tgz"]


def test_the_full_test_set_passes_the_count_check(wmt, capsys):
    wmt.publish("wmt14", wmt14_archives("de", TRAIN, VAL, numbered_pairs(3003)))
    assert open_corpus("wmt14").split_name("test") == "newstest2014 (3,003 lines)"
    assert "Warning" not in capsys.readouterr().err


def test_scoring_works_from_the_cache_when_the_host_is_gone(wmt):
    read("test")
    wmt.files.clear()
    assert read("test") == TEST


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("cut", "connection was cut"),
        ("stall", "timed out"),
        ("html", "gave 27 bytes"),
        ("busy", "answered 503"),
    ],
)
def test_a_failed_download_is_not_taken_for_the_file_and_can_be_repeated(
    wmt, cache, monkeypatch, fault, message
):
    wmt.faults["dev.tgz"], wmt.serves_ranges = fault, False
    with monkeypatch.context() as patch:
        if fault == "stall":
            patch.setattr(transfer, "TIMEOUT_SECONDS", 0.1)
        with pytest.raises(UserError, match=message):
            read("val")
    assert len(wmt.requested) == (1 if fault == "html" else 3)
    assert not (cache / "wmt14" / "dev.tgz").exists()
    wmt.faults.clear()
    assert read("val") == VAL
    assert [path.name for path in (cache / "wmt14").iterdir()] == ["dev.tgz"]


def test_a_download_that_is_cut_again_and_again_fetches_each_byte_once(wmt):
    wmt.faults["dev.tgz"] = "cut"
    assert read("val") == VAL
    assert len(wmt.requested) > 3, "Progress must start the count of attempts over."
    assert wmt.bytes_sent == len(ARCHIVES["dev.tgz"])


@pytest.mark.parametrize("name", ["dev.tgz.partial", "dev.tgz.killed.partial"])
@pytest.mark.parametrize("kept", ["a part", "all", "other bytes"])
def test_a_later_command_resumes_what_an_earlier_one_left(wmt, cache, name, kept):
    whole = ARCHIVES["dev.tgz"]
    content = {"a part": whole[:100], "all": whole, "other bytes": b"x" * 100}[kept]
    (cache / "wmt14").mkdir(parents=True)
    (cache / "wmt14" / name).write_bytes(content)
    os.utime(cache / "wmt14" / name, (0, 0))
    assert read("val") == VAL
    again = len(whole) if kept == "other bytes" else 0
    assert wmt.bytes_sent == len(whole) - len(content) + again
    assert [path.name for path in (cache / "wmt14").iterdir()] == ["dev.tgz"]


def test_another_process_keeps_the_part_that_it_is_writing(wmt, cache):
    (cache / "wmt14").mkdir(parents=True)
    (busy := cache / "wmt14" / "dev.tgz.other.partial").write_bytes(b"busy")
    assert read("val") == VAL
    assert busy.read_bytes() == b"busy"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no umask")
def test_a_download_gets_the_mode_of_the_umask(wmt, cache):
    before = os.umask(0o027)
    try:
        read("val")
    finally:
        os.umask(before)
    assert (cache / "wmt14" / "dev.tgz").stat().st_mode & 0o777 == 0o640


def test_a_dead_address(wmt):
    wmt.files.clear()
    with pytest.raises(UserError, match=r"dev\.tgz: the server answered 404"):
        read("val")


@pytest.mark.parametrize(
    ("split", "name", "algorithm", "pinned"),
    [("val", "dev.tgz", "sha256", "7a7deccf"), ("test", "test-full.tgz", "md5", "a8cd784e")],
)
def test_a_wrong_checksum_shows_both(wmt, split, name, algorithm, pinned):
    wmt.publish("wmt14", ARCHIVES, with_checksums=False)
    actual = hashlib.new(algorithm, ARCHIVES[name]).hexdigest()
    with pytest.raises(UserError, match=f"{actual}, not {algorithm}:{pinned}"):
        read(split)


def test_an_archive_labelled_as_compressed_in_transit_stays_packed(wmt):
    wmt.faults["dev.tgz"] = "labelled-gzip"
    assert read("val") == VAL


def test_a_damaged_file_in_the_cache_is_fetched_again(wmt, cache):
    read("val")
    (cache / "wmt14" / "dev.tgz").write_bytes(b"damaged")
    assert read("val") == VAL
    assert wmt.requested == ["dev.tgz", "dev.tgz"]


def test_a_download_shows_progress(wmt, monkeypatch, capsys):
    monkeypatch.setattr(downloads, "PROGRESS_EVERY_SECONDS", 0)
    read("val")
    assert "dev.tgz: 100% of" in capsys.readouterr().err


def test_offline_the_message_says_which_files_go_where(cache):
    with pytest.raises(UserError) as refusal:
        prepare(open_corpus("multi30k"), vocab_size=320, max_length=50)
    cause, fix = str(refusal.value).splitlines()
    assert "Cannot download" in cause
    for part in ("train.en.gz", "test_2016_flickr.de.gz", "$MINITRANSFORMER_DATA/multi30k"):
        assert part in fix
    assert str(cache / "multi30k") in fix


def test_archives_fetched_by_hand_need_no_network(tmp_path, monkeypatch, capsys):
    files = dict(ARCHIVES)
    files["dev.tar"] = gzip.decompress(files.pop("dev.tgz"))
    place_by_hand(tmp_path / "data" / "wmt14", files, monkeypatch)
    assert (read("train"), read("val")) == (TRAIN, VAL)
    assert f"{NEWS} is not the published file" in capsys.readouterr().err


def news_archive(english, german, top="training"):
    stem = f"{top}/news-commentary-v9.de-en"
    return tar_of({f"{stem}.en": english, f"{stem}.de": german})


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (news_archive(b"a\n", b"b\n", top="other"), r"no file training/news.*\(it has other/news"),
        (ARCHIVES[NEWS][:150], "is damaged"),
        (b"<html></html>", "not a tar archive"),
    ],
    ids=["another top folder", "cut short", "a web page"],
)
def test_the_last_archive_is_checked_before_the_first_pair(tmp_path, monkeypatch, archive, message):
    place_by_hand(tmp_path / "data" / "wmt14", ARCHIVES | {NEWS: archive}, monkeypatch)
    with pytest.raises(UserError, match=message):
        next(open_corpus("wmt14").pairs("train"))


@pytest.mark.parametrize(
    ("german", "message"),
    [(b"x\n\xff\n", rf"v9\.de-en\.de in .*{NEWS}, line 2"), (b"x\n", r"2 lines but .*\.de has 1")],
)
def test_bad_text_in_an_archive_names_the_member(tmp_path, monkeypatch, german, message):
    archive = news_archive(b"a\nb\n", german, top="./training")
    place_by_hand(tmp_path / "data" / "wmt14", ARCHIVES | {NEWS: archive}, monkeypatch)
    with pytest.raises(UserError, match=message):
        read("train")


def test_the_real_multi30k_matches_its_pins_and_downloads(wmt):
    files = {name: (real_folder("multi30k") / name).read_bytes() for name in multi30k.FILES}
    assert [len(body) for body in files.values()] == [f.size for f in multi30k.FILES.values()]
    wmt.publish("multi30k", files, with_checksums=False)
    for langs in ("en-de", "fr-en"):
        corpus = open_corpus("multi30k", langs)
        sizes = [len(list(corpus.pairs(split))) for split in ("train", "val", "test")]
        assert sizes == [29_000, 1_014, 1_000]
    french, english = next(corpus.pairs("test"))
    assert (french.split()[:2], english.split()[:2]) == (["Un", "homme"], ["A", "man"])
    assert corpus.split_name("test") == "test2016"
