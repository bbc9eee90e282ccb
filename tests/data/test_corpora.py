import gzip
import re
import sys

import pytest

from minitransformer.data.corpora import open_corpus
from minitransformer.messages import UserError
from tests.data.mirror import lines_of
from tests.data.samples import numbered_pairs, write_folder

PAIRS = numbered_pairs(200)


def splits_of(corpus):
    return [list(corpus.pairs(split)) for split in ("train", "val", "test")]


def test_a_folder_is_read_in_either_direction(tmp_path, capsys):
    folder = write_folder(tmp_path / "own", train=PAIRS[:5], dev=PAIRS[5:7], test2016=PAIRS[:1])
    (folder / "test.en.gz").write_bytes(gzip.compress(lines_of(PAIRS[7:9], 0)))
    (folder / "Test.de.txt").write_bytes(lines_of(PAIRS[7:9], 1))
    assert splits_of(open_corpus(folder)) == [PAIRS[:5], PAIRS[5:7], PAIRS[7:9]]
    assert "Not read: test2016.de, test2016.en" in capsys.readouterr().err
    assert next(open_corpus(str(folder), "DE-EN").pairs("train")) == PAIRS[0][::-1]


def test_a_folder_of_test_files_can_be_scored_on_but_not_trained_on(tmp_path):
    corpus = open_corpus(write_folder(tmp_path / "own", test=PAIRS))
    assert list(corpus.pairs("test")) == PAIRS
    with pytest.raises(UserError, match="no training files"):
        corpus.pairs("train")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train.en", "train.fr"], r"train\.en has no partner: add train\.de"),
        (["train.en", "train.de", "val.de"], r"val\.de has no partner"),
        (["train.en", "train.en.gz", "train.de"], r"Both .*train\.en and train\.en\.gz"),
        (["english.txt"], r"no train\.en and train\.de.*holds english\.txt"),
    ],
)
def test_a_folder_with_the_wrong_files_says_which(tmp_path, names, message):
    for name in names:
        (tmp_path / name).touch()
    with pytest.raises(UserError, match=message):
        open_corpus(tmp_path)


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.ods", "CSV UTF-8"), ("a.7z", "Unpack"), ("train.en.gz", "folder that has both")],
)
def test_a_file_of_another_kind_says_what_to_do(tmp_path, name, message):
    (tmp_path / name).touch()
    with pytest.raises(UserError, match=message):
        open_corpus(tmp_path / name)


@pytest.mark.parametrize(
    ("data", "langs", "message"),
    [
        ("multi30", "en-de", "Did you mean multi30k"),
        ("", "en-de", "no such file"),
        ("multi30k", "en-cs", "has en, de and fr"),
        ("wmt14", "de-fr", "has en-de, en-fr"),
        ("phrasebook", "en-fr", "has en-de and de-en"),
        ("phrasebook", "german", "two different codes"),
        ("phrasebook", "en-en", "two different codes"),
    ],
)
def test_wrong_names_are_refused(data, langs, message):
    with pytest.raises(UserError, match=message):
        open_corpus(data, langs)


def test_the_phrasebook_is_called_generated_and_can_be_reversed():
    forwards, backwards = open_corpus("phrasebook"), open_corpus("phrasebook", "de-en")
    assert "generated" in forwards.description
    for (_, german), (typed, _) in zip(
        forwards.pairs("test"), backwards.pairs("test"), strict=True
    ):
        assert typed in (german, german[:-1])  # a source may lack its final mark


def test_held_out_splits_are_announced_and_do_not_depend_on_order(tmp_path, capsys):
    corpus = open_corpus(write_folder(tmp_path / "a", train=PAIRS))
    train, val, test = splits_of(corpus)
    assert (len(train), len(val), len(test)) == (180, 10, 10)
    assert sorted(train + val + test) == sorted(PAIRS)
    assert "10 for validation and 10 for test" in capsys.readouterr().err
    assert corpus.split_name("test") == "held-out test split"
    assert splits_of(open_corpus(write_folder(tmp_path / "b", train=PAIRS[::-1])))[1:] == [
        val,
        test,
    ]


def test_the_held_out_split_never_changes(tmp_path):
    """A model trained yesterday must not be scored on its own training pairs today."""
    test = open_corpus(write_folder(tmp_path / "a", train=PAIRS[:60])).pairs("test")
    assert [PAIRS.index(pair) for pair in test] == [9, 24, 44]


def test_no_spelling_of_a_held_out_source_stays_in_training(tmp_path, capsys):
    others = [(f" {source.upper()}", "Anders.") for source, _ in PAIRS]
    train, val, test = splits_of(open_corpus(write_folder(tmp_path / "a", train=PAIRS + others)))
    assert not {s.lower() for s, _ in val + test} & {s.lower().strip() for s, _ in train}
    assert len(train) == 360
    assert "20 more with the same sources" in capsys.readouterr().err


def test_only_a_missing_split_is_held_out_and_its_size_is_capped(tmp_path, monkeypatch):
    monkeypatch.setattr("minitransformer.data.corpus.MAX_HELD_OUT", 3)
    folder = write_folder(tmp_path / "a", train=PAIRS, val=[("a", "b")])
    assert list(map(len, splits_of(open_corpus(folder)))) == [197, 1, 3]


def test_too_few_sentences_to_hold_out(tmp_path):
    corpus = open_corpus(write_folder(tmp_path / "a", train=[*PAIRS[:2] * 9, ("lone", "")]))
    with pytest.raises(UserError, match="has 2 different"):
        corpus.pairs("train")


def test_all_gives_every_pair_in_order_and_holds_none_out(tmp_path):
    corpus = open_corpus(write_folder(tmp_path / "a", train=PAIRS[:50], test=PAIRS[50:]))
    assert list(corpus.pairs("all")) == PAIRS
    assert (corpus.holds_out("val"), corpus.holds_out("test")) == (True, False)


@pytest.mark.parametrize(
    "stems",
    [
        ("opus.de-en-train", "opus.de-en-dev", "opus.de-en-test"),
        ("Europarl.de-en", "newsdev2020", "newstest2020"),
    ],
)
def test_published_names_give_the_splits(tmp_path, stems):
    splits = [PAIRS[:5], PAIRS[5:7], PAIRS[7:9]]
    folder = write_folder(tmp_path / "a", **dict(zip(stems, splits, strict=True)))
    (folder / f"{stems[0]}.xml").write_bytes(b"<cesAlign/>")
    assert splits_of(open_corpus(folder)) == splits


def test_of_several_corpora_in_a_folder_each_is_named_by_its_stem(tmp_path):
    stems = {"Books.de-en": PAIRS[:30], "TED.de-en": PAIRS[30:]}
    folder = write_folder(tmp_path / "a", **stems)
    with pytest.raises(UserError, match="2 sets of training files") as refusal:
        open_corpus(folder)
    assert list(open_corpus(re.findall('"(.*?)"', str(refusal.value))).pairs("all")) == PAIRS


def test_a_folder_of_tables(tmp_path):
    for name, row in [
        ("train.csv", "a,b"),
        ("dev.tsv", "c\td"),
        ("test.jsonl", '{"en":"e","de":"f"}'),
    ]:
        (tmp_path / name).write_bytes(row.encode())
    assert splits_of(open_corpus(tmp_path)) == [[("a", "b")], [("c", "d")], [("e", "f")]]


def test_a_folder_with_a_regional_code(tmp_path):
    folder = write_folder(tmp_path / "a", test=PAIRS)
    (folder / "test.de").rename(folder / "test.de-CH")
    assert list(open_corpus(folder, "en-de-CH").pairs("test")) == PAIRS
    with pytest.raises(UserError, match="as in --langs en-de-CH"):
        open_corpus(folder)


def test_further_corpora_add_training_pairs_only(tmp_path, capsys):
    first = write_folder(tmp_path / "a", train=PAIRS[:60])
    train, val, test = splits_of(open_corpus(first))
    second = write_folder(tmp_path / "b", train=PAIRS[60:90] + test, test=PAIRS[90:])
    both = open_corpus([first, second])
    assert splits_of(both) == [train + PAIRS[60:90], val, test]
    assert "adds 30 training pairs. 3 with a held-out source" in capsys.readouterr().err
    assert open_corpus([first]).signature() == open_corpus(first).signature() != both.signature()
    with pytest.raises(UserError, match="no training files to add"):
        open_corpus([first, write_folder(tmp_path / "c", test=PAIRS)])


def test_columns_without_a_table_get_a_warning(tmp_path, capsys):
    open_corpus(write_folder(tmp_path / "a", train=PAIRS), columns="2,1")
    assert "--columns is ignored" in capsys.readouterr().err


def test_other_columns_are_another_corpus(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"a,b")
    corpora = (open_corpus(tmp_path / "a.csv", columns=c) for c in (None, "1,2", "2,1"))
    assert len({corpus.signature() for corpus in corpora}) == 3


@pytest.fixture
def write_parquet():
    pyarrow = pytest.importorskip("pyarrow", reason="needs the parquet extra")
    parquet = pytest.importorskip("pyarrow.parquet")

    def write(path, **columns):
        path.parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(pyarrow.table(columns), path, row_group_size=7)
        return path

    return write


def translations(pairs):
    return [{"de": german, "en": english} for english, german in pairs]


def test_a_hugging_face_folder(tmp_path, write_parquet):
    shards = {
        "train-00000-of-00002": PAIRS[:20],
        "train-00001-of-00002": PAIRS[20:30],
        "validation-00000-of-00001": PAIRS[30:33],
        "test-00000-of-00001": PAIRS[33:35],
    }
    for name, pairs in shards.items():
        write_parquet(tmp_path / "de-en" / f"{name}.parquet", translation=translations(pairs))
    assert splits_of(open_corpus(tmp_path)) == [PAIRS[:30], PAIRS[30:33], PAIRS[33:35]]
    (tmp_path / "de-en" / "train-00001-of-00002.parquet").unlink()
    with pytest.raises(UserError, match="one of 2 files, but its folder has 1"):
        open_corpus(tmp_path)


def test_parquet_nulls_line_ends_and_plain_columns(tmp_path, write_parquet):
    rows = [{"de": None, "en": "a\nb\n"}, None]
    write_parquet(tmp_path / "test.parquet", id=[1, 2], translation=rows)
    write_parquet(tmp_path / "val.parquet", German=["Hund"], English=["dog"])
    with pytest.raises(UserError, match=r"the columns are de, en, but --langs is en-fr"):
        list(open_corpus(tmp_path, "en-fr").pairs("test"))
    assert list(open_corpus(tmp_path).pairs("test")) == [("a b", ""), ("", "")]
    assert list(open_corpus(tmp_path).pairs("val")) == [("dog", "Hund")]


def test_bad_parquet_files_are_messages(tmp_path, write_parquet):
    path = tmp_path / "a.parquet"
    for columns, message in [({"x": ["a"]}, "has the columns x"), ({"en": [1], "de": [2]}, "int")]:
        with pytest.raises(UserError, match=message):
            open_corpus(write_parquet(path, **columns)).pairs("train")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UserError, match="not a whole Parquet file"):
        open_corpus(path).pairs("train")


def test_parquet_without_pyarrow_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    (tmp_path / "a.parquet").touch()
    with pytest.raises(UserError, match=r"minitransformer\[parquet\]"):
        open_corpus(tmp_path / "a.parquet").pairs("train")
