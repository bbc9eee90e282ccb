import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from minitransformer import Translator, UserError, attention_maps, export
from minitransformer.data.tokenizer import END
from minitransformer.nn import Batch
from tests.inference.random_runs import SENTENCES, run_command, write_run

SHAPES = {"even": {}, "odd": {"d_model": 21, "beam": 1}}
UNSEEN = [
    "猫 costs 5 € 🙂",
    "  two   spaces\tand a tab ",
    "„ﬁne“ – it’s ½ …",
    "a </s> b <pad> <unk>",
    "",
]


@pytest.fixture(scope="module", params=SHAPES)
def run(request, tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("export") / "run", **SHAPES[request.param])


@pytest.fixture(scope="module")
def ours(run):
    return Translator.load(run, device="cpu")


@pytest.fixture(scope="module")
def exported(run):
    return export(run, out=run.parent / "marian")


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch", reason="needs the oracles extra")
    return pytest.importorskip("transformers", reason="needs the oracles extra")


@pytest.fixture(scope="module")
def model(transformers, exported):
    model, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        exported, output_loading_info=True, attn_implementation="eager"
    )
    assert not any(report.values()), report
    return model.requires_grad_(False)


@pytest.fixture(scope="module")
def tokenizer(transformers, exported):
    return transformers.AutoTokenizer.from_pretrained(exported)


def ids_of(ours, lines):
    return [[*ids, END] for ids in ours.tokenizer.encode(lines)]


@pytest.fixture(scope="module")
def greedy(ours):
    outputs = ours.search(ids_of(ours, SENTENCES), beam=1)
    assert len(set(map(tuple, outputs))) > 2, "A model that ignores its source would prove little."
    return outputs


def test_logits_and_loss_are_ours_in_transformers(ours, model, tokenizer):
    targets = SENTENCES[::-1]
    inputs = tokenizer(SENTENCES, text_target=targets, padding=True, return_tensors="pt")
    real = inputs["labels"] != tokenizer.pad_token_id
    inputs["labels"][~real] = -100
    theirs = model(**inputs)
    batch = Batch.of(ids_of(ours, SENTENCES), ids_of(ours, targets))
    logits = ours.model.logits(batch).data
    np.testing.assert_allclose(theirs.logits[real][:, :-1], logits, atol=1e-4, rtol=0)
    # Equal only if <pad> takes no probability.
    loss = ours.model.loss(batch).data / len(logits)
    assert float(theirs.loss) == pytest.approx(float(loss), abs=2e-5)


def test_attention_maps_are_those_of_transformers(ours, model, tokenizer):
    maps = attention_maps(ours, SENTENCES[1], SENTENCES[2])
    inputs = tokenizer(SENTENCES[1], text_target=SENTENCES[2], return_tensors="pt")
    theirs = model(**inputs, output_attentions=True)
    for kind in ("encoder", "decoder", "cross"):
        weights = np.concatenate([layer.numpy() for layer in theirs[f"{kind}_attentions"]])
        np.testing.assert_allclose(weights, getattr(maps, kind), atol=1e-4)


def test_the_tokenizer_gives_our_ids_and_our_text(ours, tokenizer):
    lines = SENTENCES + UNSEEN
    ids = ids_of(ours, lines)
    assert tokenizer(lines)["input_ids"] == tokenizer(text_target=lines)["input_ids"] == ids
    assert tokenizer.batch_decode(ids, skip_special_tokens=True) == ours.tokenizer.decode(ids)


def test_greedy_translations_are_ours_in_transformers(model, tokenizer, greedy):
    inputs = tokenizer(SENTENCES, padding=True, return_tensors="pt")
    rows = model.generate(**inputs, num_beams=1).tolist()
    theirs = [
        [token for token in row if token not in (END, tokenizer.pad_token_id)] for row in rows
    ]
    # transformers counts the start token towards max_length.
    assert theirs == [output[: model.generation_config.max_length - 1] for output in greedy]


def test_greedy_translations_are_ours_in_ctranslate2(transformers, ours, exported, greedy):
    ctranslate2 = pytest.importorskip("ctranslate2", reason="needs the oracles extra")
    converter = ctranslate2.converters.TransformersConverter(str(exported))
    engine = ctranslate2.Translator(converter.convert(str(exported.parent / "ct2")))
    sources = [ours.tokenizer.pieces(ids) for ids in ids_of(ours, SENTENCES)]
    results = engine.translate_batch(
        sources, beam_size=1, disable_unk=True, max_decoding_length=ours.settings.max_length
    )
    assert [result.hypotheses[0] for result in results] == list(map(ours.tokenizer.pieces, greedy))


@pytest.mark.parametrize("beam", [1, 4])
def test_generate_never_says_unknown_or_pad_and_never_ends_at_once(model, tokenizer, beam):
    kept = model.final_logits_bias.clone()
    model.final_logits_bias[0, [tokenizer.unk_token_id, tokenizer.pad_token_id, END]] = 50
    try:
        [row] = model.generate(**tokenizer("A dog.", return_tensors="pt"), num_beams=beam).tolist()
    finally:
        model.final_logits_bias.copy_(kept)
    assert row[2:] == [END]
    assert row[1] not in tokenizer.all_special_ids


def test_the_model_survives_being_saved_by_transformers(ours, model, tokenizer, tmp_path):
    model.save_pretrained(tmp_path)
    again = type(model).from_pretrained(tmp_path).requires_grad_(False)
    inputs = tokenizer(SENTENCES[0], text_target=SENTENCES[2], return_tensors="pt")
    np.testing.assert_allclose(again(**inputs).logits, model(**inputs).logits, atol=1e-4)
    assert again.generation_config.num_beams == ours.settings.beam


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"norm": "pre"}, "norm=pre"),
        ({"positions": "learned"}, "positions=learned"),
        ({"d_k": 4}, "d_k=4"),
        ({"d_v": 4}, "d_v=4"),
        ({"heads": 5, "d_k": 4, "d_v": 4}, "d_model / heads = 4.8"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(tmp_path, changes, reason):
    with pytest.raises(UserError, match=reason):
        export(write_run(tmp_path / "run", **changes), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_nothing_is_overwritten(run):
    before = {path: path.read_bytes() for path in run.iterdir()}
    for out in (run, run / "config.json", run / "config.json" / "below"):
        with pytest.raises(UserError):
            export(run, out=out)
    assert {path: path.read_bytes() for path in run.iterdir()} == before


def test_a_failed_export_leaves_the_folder_fit_for_another_try(run, tmp_path, monkeypatch):
    def open_until_full(path, *mode, open=Path.open, **how):
        if path.name.startswith("vocab.json"):
            raise OSError("No space left on device")
        return open(path, *mode, **how)

    monkeypatch.setattr(Path, "open", open_until_full)
    with pytest.raises(UserError, match="No space"):
        export(run, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_shipped_model_is_the_default_and_brings_its_card(tmp_path, monkeypatch):
    shipped = write_run(tmp_path / "shipped", d_k=8, d_v=8)
    (shipped / "README.md").write_bytes(b"Terms of use.")
    monkeypatch.setattr("minitransformer.runs.folder.SHIPPED_MODEL", shipped)
    assert (export(out=tmp_path / "new" / "out") / "README.md").read_bytes() == b"Terms of use."


def test_the_command_writes_once_and_then_refuses(tmp_path):
    run, out = write_run(tmp_path / "run"), tmp_path / "out"
    (out / ".git").mkdir(parents=True)
    first, second = (run_command("export", run, "--out", out) for _ in range(2))
    assert (first.returncode, first.stdout) == (0, "")
    assert (out / "model.safetensors").is_file()
    assert (second.returncode, len(second.stderr.splitlines())) == (1, 1)


def test_exporting_imports_no_oracle(tmp_path):
    script = (
        "import sys, minitransformer; minitransformer.export(sys.argv[1], out=sys.argv[2]);"
        "assert not {'torch', 'transformers', 'ctranslate2'} & set(sys.modules)"
    )
    run = write_run(tmp_path / "run")
    subprocess.run([sys.executable, "-c", script, run, tmp_path / "out"], check=True)


def test_a_model_whose_input_is_respelled_is_refused(tmp_path):
    config = write_run(tmp_path / "run") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"data": "phrasebook"}))
    with pytest.raises(UserError, match="would translate differently"):
        export(tmp_path / "run", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
    config.write_text(json.dumps(json.loads(config.read_text()) | {"langs": "de-en"}))
    assert (export(tmp_path / "run", out=tmp_path / "out") / "config.json").exists()
