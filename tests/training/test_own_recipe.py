"""A user's optimizer, schedule, loss terms, settings and hooks, and docs/change-the-training.md."""

import re
from pathlib import Path

import numpy as np
import pytest

import minitransformer as mt
from minitransformer import UserError, nn, optim, pieces
from minitransformer.autograd import Tensor, check_gradients
from minitransformer.data.batches import Pairs
from minitransformer.kernels.devices import CPU
from minitransformer.kernels.verify import verified_two_passes
from minitransformer.runs.folder import read_config, read_weights
from minitransformer.runs.settings import Settings, read_settings
from minitransformer.training import consistency
from minitransformer.training.consistency import symmetric_kl
from minitransformer.training.loop import Loop
from minitransformer.training.parallel.processes import shard_pieces, workers_can_run
from minitransformer.training.recipe import rate_schedule
from minitransformer.training.reporting.metrics import read_metrics
from minitransformer.training.steppers import choose_stepper
from tests.toys import QUICK, SIZES, quick_run, sentences, toy_model

pytestmark = pytest.mark.usefixtures("no_curves")
PAGE = (Path(__file__).parents[2] / "docs" / "change-the-training.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"```python\n# (\w+\.py)\n(.*?)```", PAGE, re.DOTALL))


@pytest.fixture
def documented(tmp_path):
    def load(name):
        (tmp_path / name).write_text(FILES[name], encoding="utf-8")
        return mt.load_code(tmp_path / name)

    return load


def with_presets_recipe(counting, out, changes=None, **options):
    """The toy's sizes, with the scale, cooldown and decay of the preset `small`."""
    sizes = {k: v for k, v in QUICK.items() if k not in ("rate_scale", "cooldown", "weight_decay")}
    return mt.train(counting, out=out, steps=6, settings=sizes | (changes or {}), **options)


def rates(run):
    return [row["rate"] for row in read_metrics(run.folder)]


class Untidy(optim.Optimizer):
    """Keeps its state in all the ways that people do, and makes it at the first step."""

    def __init__(self, weights):
        super().__init__(weights)
        self.moments, self.history, self.calls, self.last = {}, [], 0, None
        self.rng = np.random.default_rng(0)

    def update(self, name, weight, gradient, state, rate):
        first, second = self.moments.get(name, (0, 0))
        self.moments[name] = first, second = 0.9 * first + gradient, 0.5 * second + gradient
        state["size"] = state.get("size", 0.0) + float(abs(gradient).mean())
        self.calls += 1
        self.history.append(float(self.rng.random()))
        scale = sum(self.history[-12:]) / self.calls + (0 if self.last is None else self.last[0])
        self.last = np.array([0.01 * state["size"]], np.float32)
        weight -= rate * float(scale) * (first + second)


@pytest.mark.parametrize("recipe", ["muon", "consistency", "lion.py", "untidy"])
def test_a_killed_run_resumes_to_the_same_bits(counting, tmp_path, documented, monkeypatch, recipe):
    fast = {"optimizer": "muon", "momentum": 0.9, "norm": "pre", "hold_rate": True}
    settings = {"muon": fast, "consistency": {"consistency": 1}}.get(recipe, {})
    own = documented(recipe) if recipe in FILES else {}
    if recipe == "untidy":
        own = {"build_optimizer": lambda weights, settings: Untidy(weights)}
    options = {"settings": settings | {"weight_decay": 0.1, "cooldown": 0.5}, "own": own}
    whole, batch = quick_run(counting, tmp_path / "whole", **options), Loop.batch
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Loop, "batch", lambda loop, step: batch(loop, step) if step < 7 else 1 / 0)
        quick_run(counting, tmp_path / "killed", **options)
    resumed = mt.train(out=tmp_path / "killed", resume=True, own=own, device="cpu")
    np.testing.assert_equal(read_weights(resumed.folder), read_weights(whole.folder))


def test_a_users_schedule_is_the_rate(counting, tmp_path, documented):
    constant = {"learning_rate": lambda step, d_model, warmup: 2e-3}
    assert rates(with_presets_recipe(counting, tmp_path / "a", own=constant)) == [2e-3] * 3
    halved = with_presets_recipe(counting, tmp_path / "b", {"rate_scale": 0.5}, own=constant)
    assert rates(halved) == [1e-3] * 3
    run = with_presets_recipe(
        counting, tmp_path / "c", {"my.peak": 0.02}, own=documented("cosine.py")
    )
    root = 3**0.5 / 2  # the cosine of 30 degrees
    assert rates(run) == pytest.approx([0.005 * (1 + root), 0.01, 0.01 * (1 - root)])


def test_the_preset_still_adjusts_an_exercises_right_answer(counting, tmp_path):
    (file := tmp_path / "warm_up.py").write_text(
        "def learning_rate(step, d_model, warmup):\n"
        "    return d_model**-0.5 * min(step**-0.5, step * warmup**-1.5)\n"
    )
    own = mt.load_code(file, checked=["learning_rate"])
    ours = with_presets_recipe(counting, tmp_path / "ours")
    assert rates(with_presets_recipe(counting, tmp_path / "theirs", own=own)) == rates(ours)


def test_only_a_users_update_changes_the_weights(counting, tmp_path, capsys):
    run = with_presets_recipe(
        counting, tmp_path / "run", own={"adam_update": lambda *_, **__: None}
    )
    first = nn.Transformer(read_config(run.folder)[0].settings.model).parameters()
    np.testing.assert_equal(read_weights(run.folder), {n: w.data for n, w in first.items()})
    assert "No weight has changed" in capsys.readouterr().err


def test_a_term_is_logged_and_stays_out_of_the_validation_loss(counting, tmp_path, documented):
    frozen = {"rate_schedule": lambda *_: 0.0}  # so that both runs have the same weights
    settings = {"dropout": 0, "threads": 2, "batch_tokens": 256}
    plain = quick_run(counting, tmp_path / "plain", 4, settings, own=frozen)
    own = frozen | documented("z_loss.py")
    with_term = quick_run(counting, tmp_path / "z", 4, settings | {"my.z": "0.5"}, own=own)
    without, row = (read_metrics(run.folder)[-1] for run in (plain, with_term))
    assert row["terms"]["z_loss"] == pytest.approx(row["loss"] - without["loss"], rel=1e-4)
    assert row["terms"]["z_loss"] > 10
    assert row["val_loss"] == pytest.approx(without["val_loss"], rel=1e-5)
    with pytest.raises(UserError, match="your `loss` would not run"):
        quick_run(counting, tmp_path / "both", 1, {"consistency": 1}, own=own)


def test_own_settings_are_typed_recorded_and_checked(counting, tmp_path, documented):
    (file := tmp_path / "run.toml").write_text('dropout = 0.2\n[my]\nrank = 4\nkind = "Gated"\n')
    changes = read_settings(file) | {"my.z": "1e-3", "my.on": "true", "my.rank": "8"}
    assert Settings().changed(changes).model.my == {
        "rank": 8,
        "kind": "Gated",
        "z": 1e-3,
        "on": True,
    }
    own = documented("lion.py")
    with pytest.raises(UserError, match=r"my\.deacy would have no effect"):
        quick_run(counting, tmp_path / "run", 1, {"my.deacy": 0.3}, own=own)
    run = quick_run(counting, tmp_path / "run", 1, {"my.decay": 0.3}, own=own)
    assert mt.Translator.load(run.folder).model.config.my == {"decay": 0.3}
    with pytest.raises(UserError, match="cannot resume"):
        quick_run(counting, run.folder, 2, {"my.decay": 0.4}, own=own, resume=True)


def test_a_hook_sees_the_real_calls_alone(counting, tmp_path, documented, capsys):
    run = quick_run(counting, tmp_path / "run", 2, own=documented("watch.py"))
    assert re.fullmatch(r"step 1: the gradient at decoder.0 is \S+\n", capsys.readouterr().out)
    seen, calls = [], []

    def decoder_layer(*args):
        calls.append(mt.in_self_check())
        return pieces.REFERENCES["decoder_layer"](*args)

    translator = mt.Translator.load(run.folder, own={"decoder_layer": decoder_layer})
    [source] = translator.encode(["one two"])
    with mt.hook(translator.model, "decoder.*.feed_forward", seen.append):
        [output] = translator.search([source], beam=1)
    assert len(output) <= len(seen) == calls.count(False) <= len(output) + 1 < len(calls)
    assert type(translator.model.decoder[0].feed_forward) is nn.FeedForward
    with pytest.raises(UserError, match="No layer is called"):
        mt.hook(translator.model, "decoder.7")


def test_a_hook_gets_the_true_gradient_past_the_kernels(rng):
    model, outputs, gradients = toy_model()[0], [], []
    batch = nn.Batch.of(sentences(rng, 4, 2), sentences(rng, 3, 5))
    mt.hook(model, "decoder.0.feed_forward.outer", backward=gradients.append)
    mt.hook(model, "decoder.0.feed_forward.inner", outputs.append)
    with pieces.using(CPU.table()):
        model.loss(batch).backward()
    [hidden], [dy] = outputs, gradients
    expected = model.decoder[0].feed_forward.outer.weight.grad
    np.testing.assert_allclose(np.maximum(hidden.array, 0).T @ dy.array, expected, atol=1e-12)


@pytest.mark.parametrize("shape", [(6, 6), (5, 11), (11, 5)])
def test_orthogonalize_keeps_the_singular_vectors_and_evens_out_the_values(rng, shape):
    u, _, v = np.linalg.svd(rng.normal(size=shape), full_matrices=False)
    matrix = 1e-4 * u * np.geomspace(1, 0.02, len(v)) @ v
    values = u.T @ optim.orthogonalize(matrix) @ v.T
    np.testing.assert_allclose(values, np.diag(np.diag(values)), atol=1e-9)
    assert np.diag(values).min() > 0.65 and np.diag(values).max() < 1.25


def test_muon_moves_as_pytorchs_muon_and_adamw_do(rng):
    torch = pytest.importorskip("torch", reason="needs the oracles extra")
    starts = {"layer.weight": (8, 20), "embedding.table": (9, 4), "layer.bias": (5,)}
    starts = {name: rng.normal(size=shape).astype(np.float32) for name, shape in starts.items()}
    ours = {name: nn.parameter(start) for name, start in starts.items()}
    matrix, *rest = theirs = [torch.tensor(start, requires_grad=True) for start in starts.values()]
    muon = optim.Muon(ours, size=0.2, weight_decay=0.3)
    peers = [
        torch.optim.Muon([matrix], 0.1, weight_decay=0.3, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, 0.1, (0.9, 0.98), 1e-9, weight_decay=0.3),
    ]
    for _ in range(4):
        for weight, peer in zip(ours.values(), theirs, strict=True):
            weight.grad = rng.normal(size=weight.shape).astype(np.float32)
            peer.grad = torch.tensor(weight.grad)
        muon.step(0.1)
        for peer in peers:
            peer.step()
    for (name, weight), peer in zip(ours.items(), theirs, strict=True):
        within = 4e-3 if peer is matrix else 1e-5  # PyTorch orthogonalizes in bfloat16
        np.testing.assert_allclose(weight.data, peer.detach(), atol=within, err_msg=name)


def test_a_held_rate_rises_stays_at_its_peak_and_then_cools_down():
    settings = Settings(d_model=16, heads=2, warmup=4, cooldown=0.5, hold_rate=True)
    rates = [rate_schedule(step, done, settings) for step, done in [(2, 0), (9, 0.5), (15, 0.75)]]
    assert rates == pytest.approx([1 / 16, 1 / 8, 1 / 16])


def test_muon_on_threads_takes_the_steps_of_one(rng):
    pairs, moved = Pairs(sentences(rng, 3, 9, 2, 5), sentences(rng, 12, 2, 3, 7)), []
    for threads in (1, 3):
        settings = Settings(**SIZES, optimizer="muon", dropout=0, eps=1e-2, threads=threads)
        stepper = choose_stepper(toy_model()[0], settings, 0, CPU, CPU.table())
        before = stepper.weights.copy()
        for step in (1, 2):
            stepper(pairs, step, 0.01)
        moved.append(stepper.weights - before)
        stepper.close()
    assert np.linalg.norm(moved[1] - moved[0]) < 1e-3 * np.linalg.norm(moved[0])


def test_symmetric_kl_is_the_mean_of_the_two_divergences(rng):
    a, b = 3 * rng.normal(size=(2, 4, 7))
    p, q = (np.exp(x) / np.exp(x).sum(axis=1, keepdims=True) for x in (a, b))
    expected = ((p * np.log(p / q)).sum() + (q * np.log(q / p)).sum()) / 2
    assert symmetric_kl(Tensor(a), Tensor(b)).item() == pytest.approx(expected)
    check_gradients(symmetric_kl, a, b)


def test_a_run_with_consistency_trains_on_the_piece(counting, tmp_path):
    weights = []

    def two_pass_loss(embedding, a, b, *, weight, **targets):
        weights.append(weight)
        assert not np.array_equal(a.data, b.data)
        return a.sum() * 0 + 2 * len(a.data), a.sum() * 0 + len(a.data)

    quick_run(counting, tmp_path, 1, {"consistency": 3}, own={"two_pass_loss": two_pass_loss})
    [row] = [row for row in read_metrics(tmp_path) if "loss" in row]
    assert set(weights) == {3}
    assert (row["loss"], row["terms"]["consistency"]) == pytest.approx((2, 1))


def test_an_edit_to_the_divergence_is_not_bypassed_by_the_kernel(counting, tmp_path, monkeypatch):
    def logged_term(name):
        quick_run(counting, tmp_path / name, 1, {"consistency": 1, "dropout": 0.3})
        [row] = [row for row in read_metrics(tmp_path / name) if "loss" in row]
        return row["terms"]["consistency"]

    assert verified_two_passes(CPU.table()) == CPU.table()
    before = logged_term("ours")
    monkeypatch.setattr(consistency, "symmetric_kl", lambda a, b: 2 * symmetric_kl(a, b))
    assert before > 0
    assert logged_term("edited") == pytest.approx(2 * before, rel=0.01)
    assert CPU.table().keys() - verified_two_passes(CPU.table()).keys() == {"two_pass_loss"}


def test_worker_processes_get_the_kernels_of_losses_and_leave_a_users_version_here():
    model = toy_model()[0]
    assert "two_pass_loss" in shard_pieces(CPU.table())
    assert workers_can_run(model, CPU.table({"rate_schedule": print}))
    for name in pieces.names():
        if name.endswith(("_loss", "_objective")):
            assert not workers_can_run(model, CPU.table({name: print})), name


def test_the_pages_program_runs(capsys):
    [program] = re.findall(r"```python\n(import .*?)```", PAGE, re.DOTALL)
    exec(program, {})
    assert re.search(r"Hund.*\n\d+ \(1, 128\)", capsys.readouterr().out)
