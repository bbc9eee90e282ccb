"""Each format_*/ is a toy run that a release wrote. Never write it again: add one beside it.

Those of format 2 also hold their corpus, and the weights that the release reached by resuming.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from minitransformer import Translator, UserError, evaluate, train, translate
from minitransformer.runs.folder import read_config
from minitransformer.runs.upgrading import add_records
from minitransformer.training.reporting.metrics import read_metrics
from tests.toys import TEST

FORMAT_1 = Path(__file__).with_name("format_1")
SOURCES, TARGETS = map(list, zip(*TEST, strict=True))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "run")


def test_format_1_still_translates_from_its_three_files(folder):
    shutil.rmtree(folder / "checkpoints")
    (folder / "metrics.jsonl").unlink()
    assert translate(SOURCES, folder, device="cpu") == TARGETS


def test_format_1_still_resumes(folder, counting, no_curves):
    last = read_metrics(folder)[-1]
    run = train(counting, out=folder, resume=True, steps=last["step"] + 2, device="cpu")
    assert run.scores.bleu > 90
    assert read_metrics(folder)[-2] == last


@pytest.mark.parametrize("name", ["format_2", "format_2_text"])
def test_format_2_resumes_on_its_old_split_to_the_same_weights(name, tmp_path, no_curves):
    folder = shutil.copytree(FORMAT_1.with_name(name), tmp_path / "run")
    data = {"data": folder / "pairs.tsv"} if name == "format_2" else {"text": folder / "text.txt"}
    for steps in 6, 8:  # the second time it is a folder of today's format
        run = train(**data, out=folder, resume=True, steps=steps, device="cpu")
    found, expected = (
        safetensors.numpy.load_file(folder / f"{file}.safetensors")
        for file in ("model", "at-step-8")
    )
    # A key's bias has no gradient but rounding, which Adam magnifies.
    for key in (key for key in expected if not key.endswith("key.bias")):
        np.testing.assert_allclose(found[key], expected[key], atol=1e-3, err_msg=key)
    if name == "format_2":  # it is still trained on two of its test pairs, but not scored on them
        assert run.scores.sentences == 2 and "without the 2 in" in run.scores.test_set


def test_a_run_of_format_2_can_be_given_its_records(tmp_path):
    folder = shutil.copytree(FORMAT_1.with_name("format_2"), tmp_path / "run")
    table = folder / "pairs.tsv"
    assert evaluate(folder, data=table, device="cpu").test_set.endswith("all pairs")
    add_records(folder, [table])
    assert "held-out test split without" in evaluate(folder, data=table, device="cpu").test_set
    assert read_config(folder)[0].probe
    table.write_bytes(table.read_bytes().replace(b"six", b"seven"))
    with pytest.raises(UserError, match="no longer holds the pairs"):
        add_records(folder, [table])


def test_weights_saved_by_another_program_in_half_precision_load(folder):
    path = folder / "model.safetensors"
    halves = {name: w.astype(np.float16) for name, w in safetensors.numpy.load_file(path).items()}
    path.write_bytes(safetensors.numpy.save(halves))
    translator = Translator.load(folder, device="cpu")
    assert translator.model.embedding.table.dtype == np.float32
    assert translator.translate(SOURCES) == TARGETS


def test_a_config_saved_by_notepad_loads(folder):
    path = folder / "config.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert translate(SOURCES[0], folder, device="cpu") == TARGETS[0]


def edited(settings=None, **changes):
    def edit(content):
        config = json.loads(content) | changes
        return json.dumps(config | {"settings": config["settings"] | (settings or {})}).encode()

    return edit


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("config.json", None, "has no config.json"),
        ("config.json", lambda content: content[:50], "config.json is damaged"),
        ("config.json", lambda content: b"[]", "config.json is damaged"),
        ("config.json", lambda content: b'{"hidden_size": 8}', "not minitransformer's"),
        ("config.json", lambda content: b'{"model_type": "marian"}', "does not give activation"),
        ("config.json", edited(format_version=99), "format 99.*Upgrade"),
        ("config.json", edited({"d_ff": 7}), "does not fit config.json"),
        ("config.json", edited({"beam": 0}), "config.json: beam=0"),
        ("config.json", edited({"colour": 1}), "config.json: .*no setting 'colour'"),
        ("tokenizer.model", None, "Cannot read .*tokenizer.model"),
        ("tokenizer.model", lambda content: content[:-1], "not the tokenizer this model"),
        ("model.safetensors", None, "no model.safetensors yet"),
        ("model.safetensors", lambda content: b"", "model.safetensors is damaged"),
        ("model.safetensors", lambda content: content[:-4] + b"\1\2\3\4", "checksum"),
    ],
)
def test_a_damaged_folder_is_named_in_one_line(name, damage, message, folder):
    path = folder / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(UserError, match=message) as error:
        Translator.load(folder, device="cpu")
    assert "\n" not in str(error.value)
