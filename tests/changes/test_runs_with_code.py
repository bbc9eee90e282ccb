"""A run keeps its user's code, and opens as the same model or not at all."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import minitransformer as mt
from minitransformer import UserError, nn, ops, pieces
from minitransformer.autograd import no_grad
from minitransformer.runs.folder import read_weights
from minitransformer.search import UncachedDecoder, start_decoding
from tests.toys import COMMAND, QUICK, TEST, contents, quick_run

pytestmark = pytest.mark.usefixtures("no_curves")
ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/change-the-model.md").read_text(encoding="utf-8")
FILES = {name: text for text, name in re.findall(r"```python\n(# (\w+\.py)\n.*?)```", PAGE, re.S)}
SOURCES = [pair[0] for pair in TEST]


@pytest.fixture
def here(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def outputs(folder, **options):
    return mt.Translator.load(folder, device="cpu", **options).translate(SOURCES[:4])


@pytest.mark.parametrize("file", ["rotary.py", "gated.py"])
def test_the_same_model_or_a_refusal(file, here, counting):
    own = mt.load_code(file)
    run = quick_run(counting, "run", own=own)
    trained = [translation for _, translation in run.samples]
    assert outputs("run", own=own) == outputs("run", trust_code=True) == trained
    assert mt.evaluate("run", data=counting, own=own, device="cpu").chrf == run.scores.chrf
    before = contents(run.folder)
    for refused in (
        lambda: outputs("run"),
        lambda: mt.evaluate("run", data=counting),
        lambda: mt.train(out="run", resume=True, steps=9),
        lambda: mt.train(counting, init="run", out="tuned"),
    ):
        with pytest.raises(UserError, match=f"Name {file}.*--trust-code"):
            refused()
    with pytest.raises(UserError, match="Marian format cannot hold"):
        mt.export("run", out="exported")
    assert contents(run.folder) == before

    Path(file).write_bytes(FILES[file].replace("\n", "\r\n").encode())
    assert outputs("run", own=mt.load_code(file)) == trained
    Path(file).write_text(FILES[file].replace("silu", "gelu").replace("10_000", "100"), "utf-8")
    with pytest.raises(UserError, match="not the same"):
        outputs("run", own=mt.load_code(file))

    quick_run(counting, "whole", 12, own=own)
    mt.train(out="run", resume=True, steps=12, trust_code=True, device="cpu")
    assert (
        contents(Path("run"))["model.safetensors"] == contents(Path("whole"))["model.safetensors"]
    )


@pytest.mark.parametrize("file", ["rotary.py", "alibi.py"])
def test_attention_by_position_is_cached_and_right(file, here, counting, capsys):
    quick_run(counting, "run", own=mt.load_code(file))
    assert "Warning: your" not in capsys.readouterr().err
    translator = mt.Translator.load("run", trust_code=True, device="cpu")
    source, tokens = nn.Tokens.of([[5, 6, 7, 1]]), np.array([[-1]])
    with pieces.using(translator.table), no_grad():
        cached, full = (
            start(translator.model, source) for start in (start_decoding, UncachedDecoder)
        )
        assert not isinstance(cached, UncachedDecoder)
        for token in (9, 4, 8, 3):
            np.testing.assert_allclose(cached.step(tokens), full.step(tokens), atol=1e-5)
            tokens = np.array([[token]])


def test_the_folders_code_runs_only_when_asked_and_only_if_whole(here, counting):
    Path("helper.py").write_text("import pathlib\npathlib.Path('ran').touch()\n", "utf-8")
    Path("gated.py").write_text(f"import helper\n{FILES['gated.py']}", "utf-8")
    quick_run(counting, "run", 1, model="gated.py")
    for name in ("ran", "helper.py", "gated.py"):
        Path(name).unlink()
    with pytest.raises(UserError, match="--trust-code"):
        outputs("run")
    assert not Path("ran").exists()
    outputs("run", trust_code=True)
    Path("ran").unlink()
    with Path("run/code/helper.py").open("a", encoding="utf-8") as file:
        file.write("changed = True\n")
    with pytest.raises(UserError, match="not the code that trained"):
        outputs("run", trust_code=True)
    assert not Path("ran").exists()


def same_relu(x):
    return x * (x > 0), lambda dy: (dy * (x > 0),)


def other_relu(x):
    return x * (x > 0.1), lambda dy: (dy * (x > 0.1),)


def test_code_that_computes_the_librarys_model_is_not_needed(counting, tmp_path):
    quick_run(counting, tmp_path / "same", 1, own={"relu": same_relu})
    outputs(tmp_path / "same")
    mt.export(tmp_path / "same", out=tmp_path / "exported")
    with pieces.using({"relu": other_relu}):
        quick_run(counting, tmp_path / "other", 1)
        outputs(tmp_path / "other")
    with pytest.raises(UserError, match="pass it again as `own`"):
        outputs(tmp_path / "other", trust_code=True)
    quick_run(counting, tmp_path / "plain", 1)
    with pytest.raises(UserError, match=r"begun without your relu.*--init"):
        mt.train(out=tmp_path / "plain", resume=True, steps=2, own={"relu": other_relu})


@pytest.mark.long
def test_lora_from_the_command_changes_only_its_own_weights(here, trained, counting):
    flags = ["--model=lora.py", f"--init={trained.folder}", f"--data={counting}", "--steps=3"]
    flags += ["--out=run", "--device=cpu", "--set=batch_tokens=300", "--set=weight_decay=0.1"]
    done = subprocess.run([*COMMAND, "train", *flags, "--set=threads=2"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    before, after = read_weights(trained.folder), read_weights(Path("run"))
    assert all((after[name] == weight).all() for name, weight in before.items())
    assert sum(name.endswith(".up") and after[name].any() for name in after) == 4
    assert b"New weights" in done.stderr and b"frozen" in done.stderr
    assert outputs("run", trust_code=True) == outputs(trained.folder)
    done = subprocess.run(
        [*COMMAND, "translate", "run", "--use=lora.py"], input=b"one two", capture_output=True
    )
    assert done.returncode == 0 and done.stdout


def test_fine_tuning_refuses_what_it_cannot_carry_over(trained, counting, tmp_path):
    def wrapped(config, seed):
        model = nn.Transformer(config, seed).freeze()
        model.encoder[0].renamed = model.encoder[0].__dict__.pop("feed_forward")
        return model

    for options, message in (
        ({"settings": {"d_ff": 5}}, "cannot change a weight's size"),
        ({"settings": {"vocab_size": 5000}}, "keeps that model's vocabulary"),
        ({"model": wrapped}, "would stay random"),
        ({"model": lambda config, seed: None}, "must return a Transformer"),
    ):
        with pytest.raises(UserError, match=message):
            mt.train(counting, init=trained.folder, out=tmp_path / "run", device="cpu", **options)
        assert not (tmp_path / "run").exists()


def test_losing_the_mixed_signs_is_noted(here, counting, capsys):
    def build(config, seed):
        model = nn.Transformer(config, seed)
        model.decoder[-1].around_feed_forward.norm = nn.LayerNorm(config.d_model)
        return model

    for model, noted in (("gated.py", False), (build, True)):
        quick_run(counting, str(noted), 1, {"mixed_signs": True}, model=model)
        assert ("mixed_signs starts" in capsys.readouterr().err) == noted


def test_a_closure_over_the_model_trains_alike_on_threads(counting, tmp_path):
    def build(config, seed):
        model = nn.Transformer(config, seed)
        layer = model.encoder[0]
        layer.kept = kept = layer.feed_forward
        layer.feed_forward = lambda x: ops.tanh(kept(x))
        return model

    for threads in (1, 2):
        changes = {"threads": threads, "batch_tokens": 400}
        quick_run(counting, tmp_path / str(threads), 3, changes, model=build)
    one, two = (read_weights(tmp_path / name) for name in "12")
    assert all(np.allclose(one[name], two[name], atol=1e-4) for name in one if "key" not in name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("W = nn.parameter(np.ones(8))\ndef linear(x, weight, bias): return x * W", "W.*--model"),
        ("def layernorm(x): pass\ndef tanh(x): pass", "Did you mean 'layer_norm'"),
    ],
)
def test_a_file_that_would_silently_do_nothing_is_refused(text, message, here):
    from minitransformer.course.own import using_files

    Path("mine.py").write_text(
        f"import numpy as np\nfrom minitransformer import nn\n{text}", "utf-8"
    )
    with pytest.raises(UserError, match=re.compile(message, re.S)), using_files(Path("mine.py")):
        pass


def test_the_python_example(here, counting, monkeypatch, capsys):
    [example] = re.findall(r"## From Python\s+```python\n(.*?)```", PAGE, re.S)
    train = mt.train
    monkeypatch.setattr(mt, "train", lambda **given: train(counting, settings=QUICK, **given))
    exec(example, {})
    assert capsys.readouterr().out.startswith("[")


@pytest.mark.long
def test_the_example_loop_learns_the_phrasebook(monkeypatch, capsys):
    path = ROOT / "examples/train.py"
    assert len(path.read_bytes().splitlines()) <= 80
    monkeypatch.setattr(sys, "argv", ["train.py", "--steps=700", "--device=cpu"])
    runpy.run_path(str(path))
    assert float(capsys.readouterr().out.split()[-1]) > 60
