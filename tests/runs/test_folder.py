"""format_1/ is a toy run that format version 1 wrote. Never write it again: add one beside it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from minitransformer import Translator, UserError, train, translate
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
        ("config.json", lambda content: b'{"model_type": "marian"}', "not minitransformer's"),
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
