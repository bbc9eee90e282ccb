"""Held-out text is not trained on, and no score claims that it was held out when it was not."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minitransformer as mt
from minitransformer.data.cleaning import HELD_OUT
from minitransformer.data.corpora import open_corpus
from minitransformer.data.hashes import among, hash_set, packed, sentence_hash, unpacked
from minitransformer.data.prepare import prepare
from minitransformer.runs.seen import SEEN, read_seen
from tests.data.samples import write_folder
from tests.toys import PAIRS, TEST, TRAIN, VAL, quick_run, write_counting

pytestmark = pytest.mark.usefixtures("no_curves")
ROOMY = {"max_length": 32, "beam": 1}


def table(path, pairs):
    lines = "".join(f"{english}\t{german}\n" for english, german in [("en", "de"), *pairs])
    Path(path).write_text(lines, encoding="utf-8")
    return path


def prepared(data, langs="en-de"):
    return prepare(open_corpus(data, langs), vocab_size=330, max_length=64)


def trained_on(data):
    sides = (side.lists(np.arange(len(side))) for side in (data.source, data.target))
    return list(zip(*map(data.tokenizer.decode, sides), strict=True))


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("It's late, Ben.", " it’s  late Ben ", True),
        ("„Schöne Straße!“", '"scho\u0308ne STRASSE"', True),
        ("你好，世界。", "你好,世界", True),
        ("Wie bitte?", "Wie bit\u00adte\u00a0?", True),
        ("schön", "schon", False),
        ("कि", "का", False),
        ("room 12", "room 13", False),
        ("1-2", "12", False),
    ],
)
def test_what_counts_as_the_same_sentence(one, other, same):
    assert (sentence_hash(one) == sentence_hash(other)) == same


@given(st.lists(st.integers(0, 2**48 - 1)), st.lists(st.integers(0, 2**48 - 1)))
def test_stored_hashes_are_found_as_in_a_set(stored, others):
    known = unpacked(packed(hash_set(np.array(stored * 2, np.uint64))))
    asked = stored + others
    expected = [each in set(stored) - {0} for each in asked]
    assert among(np.array(asked, np.uint64), known).tolist() == expected


def test_the_record_of_200_000_pairs_is_under_2_mb(rng):
    assert len(packed(hash_set(rng.integers(0, 2**48, 400_000, np.uint64)))) < 2_000_000


def test_a_pair_that_shares_a_sentence_with_a_held_out_one_is_dropped_and_counted(tmp_path, capsys):
    leaks = [
        TEST[0],
        (TEST[1][0].upper() + " !", "eine andere Übersetzung"),
        ("another source", f"„{TEST[2][1]}“"),
        VAL[0],
    ]
    first = write_counting(tmp_path / "first", train=[*TRAIN[:100], *leaks])
    added = [TEST[3][::-1], TEST[4], *TRAIN[100:200]]
    second = write_folder(tmp_path / "second", train=added, test=[TRAIN[0]])
    data = prepared([first, second])
    assert trained_on(data) == TRAIN[1:200]
    assert (data.val, data.test, data.dropped) == (VAL, TEST, {HELD_OUT: 7})
    assert f"dropped 7 ({HELD_OUT}: 7)" in capsys.readouterr().err
    assert "Ü" not in "".join(data.tokenizer.pieces(range(data.tokenizer.size)))


def test_both_directions_hold_out_the_same_pairs_with_all_their_translations(tmp_path):
    pairs = [*PAIRS[:100], *((f"just {a}", b) for a, b in PAIRS[:100])]
    pairs += [(a, f"nur {b}") for a, b in PAIRS[:100]]
    path = table(tmp_path / "pairs.tsv", pairs)
    forwards, backwards = prepared(path), prepared(path, "de-en")
    assert [pair[::-1] for pair in backwards.test] == forwards.test
    for data in forwards, backwards:
        held_out = {side for pair in data.val + data.test for side in pair}
        assert held_out.isdisjoint(side for pair in trained_on(data) for side in pair)
        assert len(data.source) > 240


@pytest.mark.parametrize("answer", [lambda i: ["ja", "nein"][i % 2], lambda i: str(i % 90)])
def test_labels_and_numbers_may_be_shared(answer, tmp_path):
    splits = {"train": TRAIN, "val": VAL, "test": TEST}
    splits = {k: [(a, answer(i)) for i, (a, _) in enumerate(v)] for k, v in splits.items()}
    assert len(prepared(write_folder(tmp_path / "corpus", **splits)).source) == len(TRAIN)


def test_training_pairs_that_are_all_test_pairs_are_refused(tmp_path):
    with pytest.raises(mt.UserError, match="Give other sentences to validate and test on"):
        prepared(write_counting(tmp_path / "corpus", train=TEST))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A run on a table of the first 200 pairs, of which 10 and 10 are held out."""
    folder = tmp_path_factory.mktemp("first")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("minitransformer.training.reporting.metrics.Metrics.draw", lambda self: None)
        return quick_run(table(folder / "pairs.tsv", PAIRS[:200]), folder / "run", 2, ROOMY)


def scored(model, data, **options):
    scores = mt.evaluate(model, data=data, device="cpu", **options)
    return scores.sentences, scores.test_set.partition("), ")[2]


def test_evaluate_scores_what_the_model_was_not_trained_on(first, tmp_path):
    def on(pairs, **options):
        return scored(first.folder, table(tmp_path / "other.tsv", pairs), **options)

    assert on(PAIRS[199::-1]) == (10, "held-out test split")
    assert on(PAIRS[200:260]) == (60, "all pairs")
    assert on(PAIRS[200:201]) == (1, "all pairs")
    edited = [(f"{english.title()}.", german) for english, german in PAIRS[:230]]
    assert on(edited) == (50, "all pairs without the 180 in the training data")
    assert on(edited[:200], split="all") == (200, "all pairs (180 in the training data)")
    seen = list(open_corpus(first.folder.parent / "pairs.tsv").pairs("train"))[:40]
    assert on(seen) == (40, "all pairs (all in the training data)")

    folder = write_folder(tmp_path / "corpus", test=[*seen[:3], *TEST])
    assert scored(first.folder, folder)[0] == len(TEST)
    files = {"source": folder / "test.en", "reference": folder / "test.de"}
    scores = mt.evaluate(first.folder, **files, device="cpu")
    assert scores.sentences == 15 and scores.test_set.endswith("(3 in the training data)")


def test_compare_scores_what_none_of_the_models_was_trained_on(first, tmp_path):
    other = quick_run(
        write_counting(tmp_path / "corpus", train=PAIRS[200:230]), tmp_path / "run", 1
    )
    data = table(tmp_path / "all.tsv", PAIRS[:260])
    assert mt.compare([first.folder, other.folder], data=data, device="cpu").sentences == 20 + 30


def test_saved_translations_are_scored_again_without_the_model(first, tmp_path):
    for data in first.folder.parent / "pairs.tsv", table(tmp_path / "new.tsv", PAIRS[200:260]):
        scores = mt.evaluate(first.folder, data=data, save=tmp_path / "saved", device="cpu")
        again = mt.evaluate(data=data, hypotheses=tmp_path / "saved")
        assert (again.sentences, again.chrf) == (scores.sentences, scores.chrf)
        assert "held-out" not in again.test_set
        (tmp_path / "saved").unlink()


def test_the_record_is_carried_through_init_and_resuming(first, tmp_path, capsys):
    earlier = shutil.copytree(first.folder, tmp_path / "earlier")
    seen = list(open_corpus(first.folder.parent / "pairs.tsv").pairs("train"))
    splits = {"train": PAIRS[200:300], "val": seen[:2] + VAL, "test": seen[2:5] + TEST}
    corpus, out = write_folder(tmp_path / "corpus", **splits), tmp_path / "second"
    options = {"out": out, "device": "cpu"}
    run = mt.train(corpus, init=earlier, steps=2, settings={"threads": 1}, **options)
    assert "Validating on 10 pairs without the 2 in" in capsys.readouterr().err
    assert run.scores.sentences == len(TEST) and "without the 3 in" in run.scores.test_set
    shutil.rmtree(earlier)
    assert mt.train(resume=True, steps=3, **options).scores.test_set == run.scores.test_set
    assert scored(out, table(tmp_path / "all.tsv", PAIRS[:310]))[0] == 20 + 10


def test_without_a_record_or_its_corpus_nothing_is_called_held_out(first, tmp_path, capsys):
    folder, data = shutil.copytree(first.folder, tmp_path / "run"), tmp_path / "pairs.tsv"
    (folder / SEEN).unlink()
    assert scored(folder, table(data, PAIRS[:200])) == (10, "held-out test split")
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | {"data": str(data)}))
    assert scored(folder, table(data, PAIRS[:100])) == (100, "all pairs")  # changed since
    assert "no full record" in capsys.readouterr().err
    options = {"out": tmp_path / "second", "steps": 1, "settings": {"threads": 1}}
    run = mt.train(data, init=folder, device="cpu", **options)
    assert "held-out" not in run.scores.test_set and not read_seen(run.folder).complete
