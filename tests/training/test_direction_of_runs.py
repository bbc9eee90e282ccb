"""A run keeps the reading that it was begun with, and is scored only in its own direction."""

import json
from dataclasses import replace

import pytest

import minitransformer as mt
from minitransformer.data.corpora import open_corpus
from minitransformer.messages import UserError
from minitransformer.runs.folder import SHIPPED_MODEL, read_config, write_config
from minitransformer.runs.training_data import prepare_for
from minitransformer.training.planning.plan import Request, plan_resumed
from tests.data.samples import write_folder
from tests.data.test_direction import FRENCH, PAIRS, SWAPPED, table, workbook

HEADER = ("GermanText", "EnglishText")


def begun_earlier(tmp_path, data, pairs_read):
    """The config of a release that read these pairs from `data`. No table reader makes it."""
    config, tokenizer = read_config(SHIPPED_MODEL)
    aligned = write_folder(tmp_path / "as read", train=pairs_read)
    corpus = replace(open_corpus(aligned, "en-de", columns="1,2"), split_version=1)
    tokens = prepare_for(corpus, config.settings, tokenizer)
    config = replace(config, data=str(data), more_data=(), data_fingerprint=tokens.fingerprint)
    folder = tmp_path / "run"
    folder.mkdir()
    write_config(folder, replace(config, split_version=1), tokenizer)
    content = json.loads((folder / "config.json").read_text())
    del content["readings"]
    (folder / "config.json").write_text(json.dumps(content))
    return folder, tokens


def resume(folder):
    return plan_resumed(Request(None, None, None, {}, None, None, None), folder)


@pytest.mark.parametrize(
    ("write", "pairs_read"),
    [
        (lambda folder: table(folder, SWAPPED), SWAPPED),
        (lambda folder: table(folder, [HEADER, *SWAPPED]), [HEADER, *SWAPPED]),
        (lambda folder: table(folder, FRENCH), FRENCH),
        (lambda folder: workbook(folder, PAIRS[:15], PAIRS[15:]), PAIRS[:15]),
        (lambda folder: write_folder(folder / "own", train=SWAPPED), SWAPPED),
    ],
    ids=["backwards", "with its header", "French as German", "one sheet", "swapped files"],
)
def test_a_run_that_misread_its_corpus_resumes_on_the_same_pairs(
    tmp_path, write, pairs_read, capsys
):
    folder, tokens = begun_earlier(tmp_path, write(tmp_path), pairs_read)
    config, _, data = resume(folder)
    assert (data.fingerprint, data.val) == (tokens.fingerprint, tokens.val)
    assert "must keep that reading" in capsys.readouterr().err
    write_config(folder, config, data.tokenizer)
    assert resume(folder)[0].readings == config.readings != ()


def test_a_run_that_read_rightly_hears_nothing_and_a_changed_file_is_refused(tmp_path, capsys):
    folder, _ = begun_earlier(tmp_path, table(tmp_path, PAIRS), PAIRS)
    resume(folder)
    assert "must keep" not in capsys.readouterr().err
    table(tmp_path, PAIRS[5:])
    with pytest.raises(UserError, match="are not those that"):
        resume(folder)


def test_the_other_direction_is_not_scored(tmp_path):
    folder = write_folder(tmp_path / "own", test=PAIRS)
    english, german = folder / "test.en", folder / "test.de"
    with pytest.raises(UserError, match="from de to en, but the model's direction is en-de"):
        mt.evaluate(source=german, reference=english, device="cpu")
    with pytest.raises(UserError, match="from de to en, but the model's direction is en-de"):
        mt.score(source=german, target=english, device="cpu")
    for where in ({"source": german, "reference": english}, {"data": folder}):
        with pytest.raises(UserError, match="is en-de, so it cannot be used for de-en"):
            mt.evaluate(**where, langs="de-en", device="cpu")
