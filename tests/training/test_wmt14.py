"""The paper's experiment from download to score, on small archives of the official layout."""

import gzip
from types import SimpleNamespace

import pytest

from minitransformer import evaluate, train
from minitransformer.data.corpora import open_corpus
from minitransformer.runs.folder import read_config
from minitransformer.runs.presets import PRESETS, preset_settings
from minitransformer.training.planning.plan import prepare_like_rank_0
from tests.data.mirror import serving, tar_of, wmt14_archives
from tests.toys import TEST, TRAIN, VAL

SHRUNK = {"layers": 1, "d_model": 8, "d_ff": 8, "heads": 2, "max_length": 16, "threads": 1}
SHRUNK |= {"batch_tokens": 128, "micro_tokens": 64, "save_every": 1}
# A stray CR on each side, in different lines: the totals agree even if the pairs shift.
STRAY = [("one\rtwo", "eins zwei"), ("three four", "drei\rvier")]
STRAY_IN_VAL = [("five\rsix", "fünf sechs"), ("two one", "zwei\reins")]
NOISE = [("copied line", "copied line"), ("one", "eins " * 12), ("", "leer")]


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    monkeypatch.setenv("MINITRANSFORMER_CACHE", str(tmp_path / "cache"))
    # The check for room is for the real corpus, and a small disk must not fail this test.
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=10**12))
    with serving(monkeypatch, tmp_path) as mirror:
        yield mirror


@pytest.mark.parametrize(
    ("xx", "preset", "pieces"), [("de", "base", 37_000), ("fr", "big", 32_000)]
)
def test_from_download_to_a_score(xx, preset, pieces, mirror, tmp_path, capsys, no_curves):
    good = [*STRAY, *TRAIN[:100]]
    archives = wmt14_archives(xx, [*good, *NOISE], [*STRAY_IN_VAL, *VAL], TEST)
    mirror.publish("wmt14", archives)
    options = {"preset": preset, "settings": SHRUNK, "out": tmp_path / "run", "device": "cpu"}
    run = train("wmt14", langs=f"en-{xx}", steps=3, **options)

    said = capsys.readouterr().err
    assert "102 training pairs prepared; dropped 3" in said
    assert "Averaging 3 checkpoints" in said and "with beam 4" in said
    config, tokenizer = read_config(run.folder)
    assert (config.vocab_size_asked, config.settings.dropout) == (pieces, 0.1)
    data = prepare_like_rank_0(config, tokenizer)
    sides = (tokenizer.decode([side[i] for i in range(102)]) for side in (data.source, data.target))
    expected = [tuple(line.replace("\r", " ") for line in pair) for pair in good]
    assert list(zip(*sides, strict=True)) == expected
    assert run.scores.test_set == f"WMT14 en-{xx}, newstest2014 (12 lines)"
    assert f"tok:moses-{xx}" in str(run.scores).splitlines()[3]
    assert str(evaluate(run.folder, data="wmt14", device="cpu")) == str(run.scores)
    assert sorted(mirror.requested) == sorted(archives)


@pytest.fixture
def sample_and_sgml(real_data):
    """Asked for before the mirror, which hides MINITRANSFORMER_DATA."""
    sample = open_corpus(real_data("wmt-sample"), "en-de")
    sgml = {
        f"test-full/{path.stem}": gzip.decompress(path.read_bytes())
        for path in real_data("wmt-sgml").glob("*.sgm.gz")
    }
    return {split: list(sample.pairs(split)) for split in ("train", "val", "test")}, sgml


def test_real_text_from_download_to_a_score(sample_and_sgml, mirror, tmp_path, no_curves):
    sample, sgml = sample_and_sgml
    with_returns = [
        (
            english.replace(" ", "\r", 1) if index % 11 == 0 else english,
            german.replace(" ", "\r", 2) if index % 7 == 0 else german,
        )
        for index, (english, german) in enumerate(sample["train"])
    ]
    archives = wmt14_archives("de", with_returns, sample["val"], [])
    mirror.publish("wmt14", archives | {"test-full.tgz": tar_of(sgml)})
    settings = SHRUNK | {"vocab_size": 1000, "max_length": 24, "beam": 1}
    run = train("wmt14", preset="base", settings=settings, steps=2, out=tmp_path / "run")

    assert run.scores.test_set == "WMT14 en-de, newstest2014 (3,003 lines)"
    assert 0 <= run.scores.bleu < 1
    corpus = open_corpus("wmt14", "en-de")
    for split, pairs in sample.items():
        words = [[line.split() for line in pair] for pair in pairs]
        assert [[line.split() for line in pair] for pair in corpus.pairs(split)] == words


@pytest.mark.parametrize(
    ("preset", "langs", "expected"),
    [
        ("base", "en-de", (37_000, 0.1, 5)),
        ("big", "en-de", (37_000, 0.3, 20)),
        ("base", "en-fr", (32_000, 0.1, 5)),
        ("big", "en-fr", (32_000, 0.1, 20)),
        ("big", "fr-en", (32_000, 0.1, 20)),
    ],
)
def test_the_papers_recipe_for_each_language_pair(preset, langs, expected):
    languages = tuple(langs.split("-"))
    settings = preset_settings(preset, "wmt14", languages)
    assert (settings.vocab_size, settings.dropout, settings.average) == expected
    assert (settings.max_ratio, settings.drop_copies) == (2.5, True)
    assert preset_settings(preset, "multi30k", languages) == PRESETS[preset]
