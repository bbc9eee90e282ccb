"""A run refuses to be opened by code that computes another model, and by no other."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import minitransformer as mt
from minitransformer import nn, pieces
from minitransformer.nn import ModelConfig, Transformer
from minitransformer.runs.probe import passes, take_probe
from minitransformer.runs.storage import read_arrays, write_arrays
from tests.toys import TEXT_RUN, contents, quick_run

pytestmark = pytest.mark.usefixtures("no_curves")
REFUSAL = "trained as another model"
SIZES = {"vocab_size": 300, "layers": 6, "d_model": 32, "d_ff": 48, "heads": 4}
ours = pieces.REFERENCES
EDITS = {
    "relu": lambda x: (x / (1 + np.exp(-x)), None),
    "sinusoids": lambda length, width: ours["sinusoids"](length, width)[:, ::-1].copy(),
    "softmax": lambda x: ours["softmax"](x * 1.2),
    "output_logits": lambda x, table: x @ table.T * 1.02,
}


def without_feed_forward(self, x, source, noise):
    return self.around_self(x, lambda x: self.self_attention(x, x, source), noise)


@pytest.mark.parametrize("norm", ["post", "pre"])
def test_small_changes_fail_a_deep_models_probe_and_rounding_does_not(norm):
    config = ModelConfig(**SIZES, norm=norm)
    probe = take_probe(Transformer(config, seed=0))
    for name, edit in EDITS.items():
        with pieces.only({name: edit}):
            assert not passes(Transformer(config), probe), name
    with pieces.only({"matmul": lambda a, b: ours["matmul"](a * (1 + 1e-6), b)}):
        assert passes(Transformer(config, seed=1), probe)


def test_a_model_that_draws_random_numbers_has_no_probe(rng):
    with pieces.only({"relu": lambda x: (x * rng.random(x.shape, np.float32), None)}):
        assert take_probe(Transformer(ModelConfig(**SIZES))) is None


def test_after_an_edit_a_run_only_serves_as_a_start(trained, counting, tmp_path, monkeypatch):
    folder = shutil.copytree(trained.folder, tmp_path / "run")
    with monkeypatch.context() as patch:
        patch.setattr(nn.EncoderLayer, "__call__", without_feed_forward)
        with pytest.raises(mt.UserError, match=f"(?s){REFUSAL}.*--use.*--init"):
            mt.Translator.load(folder, device="cpu")
        with pytest.raises(mt.UserError, match=REFUSAL):
            mt.train(out=folder, resume=True, steps=999, device="cpu")
        assert contents(folder) == contents(trained.folder)
        changed = mt.train(counting, out=tmp_path / "changed", steps=1, init=folder, device="cpu")
        mt.Translator.load(changed.folder, device="cpu")
    with pytest.raises(mt.UserError, match=REFUSAL):
        mt.Translator.load(changed.folder, device="cpu")


def test_weights_in_16_bits_pass(trained, tmp_path):
    path = shutil.copytree(trained.folder, tmp_path / "run") / "model.safetensors"
    write_arrays(path, {name: w.astype(np.float16) for name, w in read_arrays(path)[0].items()})
    assert mt.Translator.load(path.parent, device="cpu").config.probe


def test_a_language_model_notices_too(verses, tmp_path, monkeypatch):
    run = mt.train(text=verses, out=tmp_path / "run", steps=1, settings=TEXT_RUN, device="cpu")
    monkeypatch.setattr(nn.EncoderLayer, "__call__", without_feed_forward)
    with pytest.raises(mt.UserError, match=REFUSAL):
        mt.generate("one", run.folder, device="cpu")


@pytest.mark.parametrize("name", EDITS)
def test_a_change_that_is_asked_for_runs(name, trained):
    assert mt.Translator.load(trained.folder, device="cpu", own={name: EDITS[name]}).table[name]


def test_a_change_to_what_your_function_calls_is_noticed(counting, tmp_path):
    scale = [1.1]
    own = {"output_logits": lambda x, table: x @ table.T * scale[0]}
    run = quick_run(counting, tmp_path / "run", 1, own=own)
    mt.Translator.load(run.folder, device="cpu", own=own)
    scale[0] = 1.2
    with pytest.raises(mt.UserError, match="something that your code calls"):
        mt.Translator.load(run.folder, device="cpu", own=own)


@pytest.mark.long
def test_an_edit_to_the_librarys_file_is_refused_by_the_commands(trained, tmp_path, monkeypatch):
    package = shutil.copytree(Path(mt.__file__).parent, tmp_path / "minitransformer")
    path = package / "nn" / "embedding.py"
    path.write_bytes(path.read_bytes().replace(b"10_000 **", b"1_000 **"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for arguments in ["translate"], ["export", "--out", "exported"]:
        command = [sys.executable, "-m", "minitransformer", *arguments, trained.folder]
        done = subprocess.run(command, input="one", cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 1 and REFUSAL in done.stderr
