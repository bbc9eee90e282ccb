"""A published model in each command, and adapters on any model."""

import json
import shutil

import numpy as np
import pytest

import minitransformer as mt
from minitransformer import UserError, pieces
from minitransformer.inference.demo.answers import Answers
from minitransformer.runs.storage import read_arrays
from tests.cli.conftest import cli  # noqa: F401
from tests.models.saved import ENTRIES, WEIGHTS, change_json, save_counter, write_json
from tests.toys import TEST, contents

GREEDY = mt.Sampling(temperature=0)
SOURCES = [source for source, _ in TEST]
BRIEFLY = {"batch_tokens": 64, "threads": 1, "save_every": 2, "cooldown": 0, "beam": 1}
pytestmark = pytest.mark.usefixtures("no_curves")


@pytest.fixture(scope="module")
def exported(trained, tmp_path_factory):
    return mt.export(trained.folder, out=tmp_path_factory.mktemp("exported") / "marian")


def test_our_export_translates_as_its_run_does(trained, exported):
    run, marian = (mt.Translator.load(f, device="cpu") for f in (trained.folder, exported))
    lines = [*SOURCES, "", "One two. Three four five.", " ".join(SOURCES)]  # two go in parts
    assert marian.translate(lines) == run.translate(lines)
    for ours, theirs in zip(run.n_best(SOURCES[:2], 2), marian.n_best(SOURCES[:2], 2), strict=True):
        assert [each.score for each in theirs] == pytest.approx([e.score for e in ours], abs=1e-4)
    ours, theirs = (Answers(each, "").answer(SOURCES[0])["attention"] for each in (run, marian))
    assert theirs["keys"] == ours["keys"]
    np.testing.assert_allclose(theirs["weights"], ours["weights"], atol=2e-4)


def test_the_commands_take_a_published_folder(cli, trained, exported, counting):  # noqa: F811
    code, out, err = cli("translate", exported, stdin=f"{SOURCES[0]}\none ж\n".encode())
    assert (code, out.splitlines()[0]) == (0, mt.translate(SOURCES[0], trained.folder))
    assert "line 2: the model never saw the character 'ж'" in err

    code, out, err = cli("evaluate", exported, "--data", counting, "--json")
    assert json.loads(out)["bleu"] == pytest.approx(trained.scores.bleu)
    assert "no full record of its training text" in err
    code, out, _ = cli("compare", exported, trained.folder, "--data", counting, "--json")
    assert code == 0 and "held-out" not in out

    files = "--source", counting / "test.en", "--target", counting / "test.de"
    scores = [cli("score", model, *files).out.split() for model in (exported, trained.folder)]
    np.testing.assert_allclose(*np.array(scores, float), atol=1e-3)
    assert "translates en-de, and not de-en" in cli("translate", exported, "--langs", "de-en").err


def test_a_users_pieces_run_in_t5(saved, capsys):
    folder, _ = saved("t5", n_positions=16)
    called = set()

    def watched(name):
        return lambda *args: called.add(name) or pieces.REFERENCES[name](*args)

    own = {name: watched(name) for name in ("beam_search", "scaled_dot_product_attention")}
    translator = mt.Translator.load(folder, device="cpu", own=own)
    called.clear()
    assert translator.translate(SOURCES[:2]) == mt.translate(SOURCES[:2], folder, device="cpu")
    assert called == own.keys() and "slower" not in capsys.readouterr().err
    maps = mt.attention_maps(translator, "one two", "eins zwei")
    assert maps.source == ["translate", "English", "to", "German", ":", "one", "two", "</s>"]
    np.testing.assert_allclose(maps.encoder.sum(-1), 1, atol=1e-5)
    with pytest.raises(UserError, match="your `build` would not run"):
        mt.Translator.load(folder, device="cpu", own={"build": lambda config, seed: None})


def test_t5s_task_follows_from_the_languages(saved, capsys):
    folder, _ = saved("t5")
    translator = mt.Translator.load(folder, langs="en-fr", device="cpu")
    [ids, blank] = translator.encode(["one </s>", " "])
    assert (
        " ".join(translator.tokenizer.pieces(ids)) == "translate English to French : one <unk> </s>"
    )
    assert blank == [1]
    with pytest.raises(UserError, match="translates en-de, en-fr, and not de-en"):
        mt.Translator.load(folder, langs="de-en")

    change_json(folder / "config.json", task_specific_params=None)
    with pytest.raises(UserError, match="Give --langs"):
        mt.Translator.load(folder)
    generator = mt.TextGenerator.load(folder, device="cpu")  # whose prompt has its own task
    generator.generate("one two", 1, GREEDY)
    assert "the answer was cut at 1 tokens" in capsys.readouterr().err


def test_marians_target_token_and_banned_padding(saved):
    folder, _ = saved("marian", max_position_embeddings=8)
    vocabulary = json.loads((folder / "vocab.json").read_bytes())
    vocabulary[">>deu<<"] = vocabulary.pop("ö")
    write_json(folder / "vocab.json", vocabulary)
    translator = mt.Translator.load(folder, device="cpu")
    assert translator.tokenizer.pieces(translator.encode(["one"])[0])[0] == ">>deu<<"
    translator.model.embedding.output_bias.data[-1] = 100
    assert vocabulary["<pad>"] not in translator.search(translator.encode(["one"]))[0]


@pytest.mark.parametrize(
    ("stops", "text"),
    [([25, 7], " three four"), (10, " three four five six seven"), (None, " three four five")],
)
def test_generation_stops_where_the_generation_config_says(stops, text, tmp_path):
    write_json(save_counter(tmp_path) / "generation_config.json", {"eos_token_id": stops})
    assert mt.generate("one two", tmp_path, sampling=GREEDY, device="cpu") == text


def test_a_text_goes_on_past_the_models_positions(tmp_path):
    write_json(save_counter(tmp_path) / "generation_config.json", {"eos_token_id": 1})
    text = mt.generate("one", tmp_path, tokens=20, sampling=GREEDY, device="cpu")
    assert text.split() == ENTRIES[4:24]
    with pytest.raises(UserError, match="holds a language model, and this needs a translator"):
        mt.translate("one", tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "bert"}, "model_type = 'bert', and .* only 'gpt2' or 'llama' or"),
        ({"activation_function": "gelu"}, "activation_function = 'gelu'"),
        ({"quantization_config": {"bits": 4}}, "quantization_config = "),
        ({"bad_words_ids": [[3, 4]]}, "bad_words_ids has a phrase"),
        ({"model_type": "llama", "rope_scaling": {"type": "yarn"}}, "rope_type = 'yarn'"),
        ({"model_type": "llama", "rope_parameters": {"rope_type": "x"}}, "rope_type = 'x'"),
        ({"model_type": "t5", "feed_forward_proj": "gated-silu"}, "'relu' or 'gated-gelu'"),
        ({"n_layer": None}, "does not give n_layer"),
        ({"n_layer": 2}, r"weights have no transformer\.h\.1\."),
        ({"n_positions": 9}, r"wpe.weight has shape \(12, 32\), but config.json gives \(9, 32\)"),
        ("tokenizer.json", "its tokenizer cannot be read"),
        ("generation_config.json", "its generation_config.json is damaged"),
        (WEIGHTS, "its model.safetensors is damaged"),
    ],
)
def test_what_is_unsupported_or_damaged_is_named(changes, message, tmp_path):
    save_counter(tmp_path)
    if isinstance(changes, str):
        (tmp_path / changes).write_bytes(b"cut short")
    else:
        change_json(tmp_path / "config.json", **changes)
    with pytest.raises(UserError, match=message):
        mt.TextGenerator.load(tmp_path, device="cpu")


@pytest.mark.parametrize("first", ["run", "published"])
def test_adapters_alone_are_saved_and_resume_exactly(first, trained, exported, counting, tmp_path):
    base = shutil.copytree(trained.folder if first == "run" else exported, tmp_path / "base")
    before, settings = contents(base), BRIEFLY | {"threads": 2, "batch_tokens": 256}
    given = {"init": base, "lora": 2, "settings": settings, "device": "cpu"}
    whole = mt.train(counting, steps=4, out=tmp_path / "whole", **given)
    mt.train(counting, steps=2, out=tmp_path / "parts", **given)
    resumed = mt.train(steps=4, out=tmp_path / "parts", resume=True, device="cpu")
    adapters, again = (read_arrays(run.folder / WEIGHTS)[0] for run in (whole, resumed))
    np.testing.assert_equal(again, adapters)
    assert {name.rpartition(".")[2] for name in adapters} == {"down", "up"}
    assert contents(base) == before

    assert mt.evaluate(whole.folder, data=counting, device="cpu").bleu == whole.scores.bleu
    models = base, whole.folder, mt.export(whole.folder, out=tmp_path / "merged")
    old, new, merged = (
        mt.Translator.load(model, device="cpu").score(["one two"], ["drei"])[0].log_probability
        for model in models
    )
    assert merged == pytest.approx(new, abs=1e-4) and new != old

    with (base / WEIGHTS).open("ab") as file:
        file.write(b"changed")
    with pytest.raises(UserError, match=r"only adapters for .*base, whose weights are gone or"):
        mt.Translator.load(whole.folder)


def test_a_whole_fine_tune_needs_its_first_model_no_more(exported, counting, tmp_path):
    base = shutil.copytree(exported, tmp_path / "base")
    given = {"out": tmp_path / "run", "device": "cpu"}
    mt.train(counting, init=base, steps=2, settings=BRIEFLY, **given)
    shutil.rmtree(base)
    run = mt.train(steps=3, resume=True, **given)
    assert mt.evaluate(run.folder, data=counting, device="cpu").bleu == run.scores.bleu


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": None, "lora": 2}, "needs --init"),
        ({"lora": 0}, "1 or more"),
        ({"lora": 49}, "a rank of at most 48"),
        ({"settings": {"layers": 3}}, "keeps that model's layers=1"),
        ({"settings": {"max_length": 99}}, "keeps that model's max_length=24"),
    ],
)
def test_a_fine_tune_that_cannot_work_is_refused(options, message, exported, counting, tmp_path):
    with pytest.raises(UserError, match=message):
        mt.train(counting, out=tmp_path / "run", device="cpu", **{"init": exported} | options)
    assert not (tmp_path / "run").exists()
