"""`experiment baselines`: the terms are equal, and the report says what happened."""

import json
import math
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from minitransformer import UserError
from minitransformer.experiments import recorded, run
from minitransformer.experiments.baselines.recipe import CONTENDERS, TERMS, Stage
from minitransformer.experiments.baselines.report import NAMES
from minitransformer.runs.folder import read_config
from minitransformer.training.reporting.metrics import Metrics, read_metrics

MODELS = [model.name for model in CONTENDERS]


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    """(results, folder)"""
    folder = tmp_path_factory.mktemp("baselines")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Metrics, "draw", lambda self: None)  # each run's own picture is slow
        return run("baselines", out=folder, device="cpu"), folder


@pytest.fixture(params=["quick", "recorded"])
def results(request):
    return (
        request.getfixturevalue("quick")[0] if request.param == "quick" else recorded("baselines")
    )


@pytest.mark.long
def test_every_run_spends_its_budget_to_within_a_step_and_learns(results):
    terms = TERMS[results.size]
    for row in results.rows.values():
        budget = (terms.final if row["final"] else terms.trial).flops
        assert 0 <= budget - row["flops"] < 1.5 * row["flops"] / row["steps"]
    for model in MODELS:
        final = results.rows[f"{model}-final"]
        assert final["val_loss"] < final["curve"]["val_loss"][0] - 0.1
        assert f"| {final['bleu']:.1f}" in results.table()
    assert [len(axes.lines) for axes in results.figure().axes] == [3, 3]


@pytest.mark.parametrize("model", MODELS)
def test_each_recorded_model_had_every_trial_and_took_its_best_rate(model):
    rows, rates = recorded("baselines").rows, TERMS["recorded"].peak_rates
    best = min(rates, key=lambda rate: rows[f"{model}-trial-{rate}"]["val_loss"])
    assert rows[f"{model}-final"]["peak_rate"] == best


def test_the_recorded_baselines_are_strong_enough_to_be_fair():
    assert min(recorded("baselines").rows[f"{model}-final"]["bleu"] for model in MODELS) > 25


@pytest.mark.parametrize("model", MODELS)
def test_a_row_is_what_the_trainer_did(model, quick):
    row, folder = quick[0].rows[f"{model}-final"], quick[1] / "runs" / f"{model}-final"
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    settings, last = config["settings"], read_metrics(folder)[-1]
    assert (config["architecture"], last["step"]) == (model, row["steps"])
    assert last["val_loss"] == pytest.approx(row["val_loss"], abs=1e-4)
    peak = settings["rate_scale"] / math.sqrt(settings["d_model"] * settings["warmup"])
    assert peak == pytest.approx(row["peak_rate"])


def test_a_run_that_is_taken_up_again_scores_the_same_and_claims_no_time(quick, no_curves):
    before, folder = quick
    (folder / "measured" / "recurrent-final.json").unlink()
    after = run("baselines", out=folder, device="cpu")
    resumed = before.rows["recurrent-final"] | {"cpu_seconds": None}
    assert after.rows == before.rows | {"recurrent-final": resumed}
    assert "generated" in after.table()
    assert "resumed" in after.table()
    assert [len(axes.lines) for axes in after.figure().axes] == [3, 2]


@pytest.mark.parametrize("kept", [[], ["recurrent-trial-0.004"], ["convolutional-final"]])
def test_the_report_copes_with_missing_rows(kept):
    whole = recorded("baselines")
    some = replace(whole, rows={key: whole.rows[key] for key in kept})
    for key, row in whole.rows.items():
        assert (f" {math.exp(row['val_loss']):.2f} " in some.table()) == (key in kept)
    assert len(some.figure().axes[0].lines) == sum(row["final"] for row in some.rows.values())


def test_each_seed_trains_every_model_and_one_head_at_the_transformers_rate(
    counting, tmp_path, monkeypatch, no_curves
):
    short, quick = Stage(3e8, warmup=0.5, validations=1), TERMS["quick"]
    terms = replace(TERMS["long"], settings=quick.settings, final=short, seeds=(0, 5))
    monkeypatch.setitem(TERMS, "long", replace(terms, test_sentences=2))
    only = ["transformer", "one-head"]
    results = run("baselines", size="long", data=counting, out=tmp_path, device="cpu", only=only)

    for model, heads in ("transformer", 4), ("one-head", 1):
        for seed in 0, 5:
            config, _ = read_config(tmp_path / "runs" / f"{model}-final-seed{seed}")
            assert (config.preset, config.seed, config.settings.heads) == ("fast", seed, heads)
    assert {row["peak_rate"] for row in results.rows.values()} == {0.01}
    assert len({row["val_loss"] for row in results.rows.values()}) == 4


def test_seeds_are_tested_against_the_transformers_and_one_that_diverged_is_counted():
    whole = recorded("baselines")
    row = whole.rows["transformer-final"]
    bleus = {"transformer": (10, 12, 14), "recurrent": (13, 15, 17), "convolutional": (9,)}
    rows = [row | {"model": model, "bleu": bleu} for model in bleus for bleu in bleus[model]]
    rows.append(row | {"model": "recurrent", "diverged": True})
    table = replace(whole, rows=dict(enumerate(rows))).table()

    assert re.search(r"recurrent .* 4, 1 diverged .* 15\.0 ± 2\.0", table)
    # t = 1.84, with 4 degrees of freedom. One run of a model is not enough for a test.
    assert re.search(r"recurrent +\| \+0\.00 \| 1 +\| \+3\.00 \| 0\.14 \|$", table)


def test_the_long_runs_are_whole_and_the_docs_show_them():
    results = recorded("baselines", "long")
    keys = {f"{model}-final-seed{seed}" for model in NAMES for seed in TERMS["long"].seeds}
    assert set(results.rows) == keys
    assert all(
        0.999 < row["flops"] / TERMS["long"].final.flops <= 1 for row in results.rows.values()
    )
    page = Path(__file__).parents[2] / "docs" / "experiments" / "baselines.md"
    assert results.table() in page.read_text(encoding="utf-8")
    with pytest.raises(UserError, match="no results of layers at the size 'long'"):
        recorded("layers", "long")


def test_a_final_run_waits_for_its_trials_and_takes_the_best_that_did_not_diverge(
    counting, tmp_path, monkeypatch, no_curves
):
    short = Stage(3e8, warmup=0.5, validations=1)
    terms = replace(TERMS["quick"], peak_rates=(1e6, 1e-6, 0.01), trial=short, final=replace(short))
    monkeypatch.setitem(TERMS, "quick", terms)
    only = partial(run, "baselines", data=counting, out=tmp_path, device="cpu")
    with pytest.raises(UserError, match="use --only convolutional"):
        only(only=["convolutional-trial-0.01", "convolutional-final"])

    results = only(only="convolutional")
    *trials, final = results.rows.values()
    assert [row["diverged"] for row in trials] == [True, False, False]
    assert "diverged" in results.table()
    assert final["peak_rate"] == 0.01
    assert ["bleu" in row for row in results.rows.values()] == [False, False, False, True]
