"""Table 3: that each row changes what it says, and that the table tells effects from noise."""

import math

import numpy as np
import pytest

from minitransformer import Translator, UserError, experiments, pieces, train
from minitransformer.experiments.ablations import runs
from minitransformer.experiments.ablations.variations import (
    UNSCALED,
    rate_without_warmup,
    variations,
)
from minitransformer.kernels.devices import CPU
from minitransformer.nn import Batch, ModelConfig, Transformer
from minitransformer.optim import learning_rate
from minitransformer.runs.presets import BASE


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ablations")
    return folder, experiments.run("ablations", out=folder, device="cpu")


@pytest.mark.long
def test_the_quick_size_trains_every_row_and_seed_differently(quick):
    folder, results = quick
    perplexities = [row["perplexity"] for row in results.rows.values()]
    assert len(set(perplexities)) == len(runs.QUICK_ROWS) * 2
    assert max(perplexities) < runs.QUICK["vocab_size"] / 4
    assert "no sqrt(d_k)" in (folder / "table.md").read_text(encoding="utf-8")


@pytest.mark.long
def test_a_row_is_the_same_when_its_run_is_reopened(quick):
    folder, results = quick
    for key in ("no-scaling-seed1", "no-cooldown-seed0"):
        (folder / "measured" / f"{key}.json").unlink()
    assert experiments.run("ablations", out=folder, device="cpu").rows == results.rows


@pytest.mark.long
def test_a_changed_model_is_not_opened_as_the_papers(quick):
    run = quick[0] / "runs" / "no-scaling-seed0"
    with pytest.raises(UserError, match="'unscaled' model"):
        Translator.load(run, device="cpu")
    with pytest.raises(UserError, match="'unscaled' model"):
        train(out=run, resume=True, device="cpu")
    assert Translator.load(run, device="cpu", architecture=UNSCALED).translate(["Hello."])[0]


def test_a_diverged_run_is_a_result(tmp_path, monkeypatch):
    monkeypatch.setitem(runs.RECIPES, "quick", runs.QUICK | {"rate_scale": 1e9, "steps": 5})
    results = experiments.run("ablations", out=tmp_path, only="base-seed0", device="cpu")
    assert "1, 1 diverged" in results.table()


@pytest.mark.parametrize("size", ["recorded", "paper"])
def test_every_row_is_a_valid_and_different_model(size):
    made = {
        (
            BASE.changed(runs.RECIPES[size] | each.changes(size)),
            each.architecture.name,
            each.averaged,
        )
        for each in variations(size)
    }
    assert len(made) == len({each.name for each in variations(size)}) == len(variations(size))


def test_no_scaling_is_the_papers_model_with_larger_queries():
    config = ModelConfig(vocab_size=9, layers=1, d_model=16, d_ff=8, heads=2)
    model, batch = Transformer(config), Batch.of([[3, 4, 1], [5, 1]], [[6, 1], [7, 8, 1]])
    with pieces.using(CPU.table(UNSCALED.pieces)):
        unscaled = model.logits(batch).data
    assert not np.allclose(model.logits(batch).data, unscaled, atol=1e-2)
    for name, weight in model.parameters().items():
        if ".query." in name:
            weight.data *= math.sqrt(8)
    np.testing.assert_allclose(model.logits(batch).data, unscaled, atol=1e-4)


def test_no_warmup_changes_only_the_warmup():
    assert rate_without_warmup(1, 64, 300) == pytest.approx(learning_rate(300, 64, 300))
    assert rate_without_warmup(700, 64, 300) == pytest.approx(learning_rate(700, 64, 300))


@pytest.mark.parametrize(
    ("scores", "shown"), [([7, 8, 9], " -3.0 "), ([8, 9, 10], "(-2.0)"), ([1, 1], "(-10.0)")]
)
def test_only_a_difference_beyond_the_noise_stands_bare(scores, shown):
    rows = {
        f"{name}{seed}": {"variation": name, "parameters": 1, "perplexity": 5, "bleu": bleu}
        for name, values in {"base": [10, 11, 12], "heads-one": scores}.items()
        for seed, bleu in enumerate(values)
    }
    assert shown in experiments.Results("ablations", "recorded", None, [], rows).table()


@pytest.mark.parametrize(("gains", "shown"), [([0.9, 1, 1.1], " +1.0 "), ([0, 1, 2], "(+1.0)")])
def test_averaging_is_judged_run_by_run(gains, shown):
    rows = {
        f"{name}{seed}": {"variation": name, "seed": seed, "parameters": 1, "perplexity": 5}
        | {"bleu": 10 * seed + share * gain}
        for name, share in {"no-cooldown": 0, "averaging": 1}.items()
        for seed, gain in enumerate(gains)
    }
    assert shown in experiments.Results("ablations", "recorded", None, [], rows).table()


def test_the_record_has_three_seeds_of_every_row():
    expected = {f"{each.name}-seed{seed}" for each in variations("recorded") for seed in range(3)}
    assert set(experiments.recorded("ablations").rows) == expected
