"""The whole experiment, and its recorded results."""

from dataclasses import replace

import pytest

from minitransformer.experiments import recorded, run
from minitransformer.experiments.heads.plan import SIZES
from minitransformer.experiments.heads.report import excess


@pytest.mark.long
def test_the_quick_size_measures_every_head_and_is_not_made_twice(tmp_path, no_curves, monkeypatch):
    results = run("heads", out=tmp_path, device="cpu")
    heads = {f"{kind} 0.{number}" for kind in ("encoder", "decoder", "cross") for number in (0, 1)}
    assert set(results.rows["seed0-algebra"]) == heads
    assert heads < set(results.rows["seed0-zeroed"]["lost"])
    assert results.rows["seed0-zeroed"]["bleu"] == results.rows["seed0-averaged"]["bleu"]
    assert results.rows["seed0-patterns"]["cross"]["aligned"]["queries"] > 500
    assert all(head in results.table() for head in heads)
    assert (tmp_path / "circuits" / "seed0.safetensors").exists()

    monkeypatch.delattr("minitransformer.experiments.study.Study.train")
    monkeypatch.setattr("minitransformer.experiments.Results.write", lambda *_: None)
    assert run("heads", out=tmp_path, device="cpu") == results


def test_another_corpus_gets_the_jobs_that_need_no_truth(
    tmp_path, counting, no_curves, monkeypatch
):
    monkeypatch.setattr("minitransformer.experiments.Results.write", lambda *_: None)
    results = run("heads", data=counting, out=tmp_path, only="patterns", device="cpu")
    assert set(results.rows) == {"seed0-patterns"}
    assert set(results.rows["seed0-patterns"]["encoder"]) == {"previous", "next"}
    assert "Trained on counting" in results.table()


def test_the_reversed_phrasebook_is_not_held_to_the_forward_alignment(
    tmp_path, no_curves, monkeypatch
):
    monkeypatch.setattr("minitransformer.experiments.Results.write", lambda *_: None)
    monkeypatch.setitem(SIZES["quick"].settings, "steps", 1)
    results = run("heads", langs="de-en", out=tmp_path, only="patterns", device="cpu")
    assert set(results.rows["seed0-patterns"]["encoder"]) == {"previous", "next"}


@pytest.mark.parametrize("part", ["nothing", "patterns", "algebra", "averaged", "shipped"])
def test_any_part_of_the_results_can_be_shown(part):
    whole = recorded("heads")
    results = replace(whole, rows={key: row for key, row in whole.rows.items() if part in key})
    assert ("|" in results.table()) == (part != "nothing")
    assert len(results.figure().axes) == 4


def test_in_every_seed_a_head_follows_the_alignment_and_heads_stand_in_for_each_other():
    rows = recorded("heads").rows
    for seed in range(3):
        assert max(excess(rows[f"seed{seed}-patterns"]["cross"]["aligned"]).values()) > 0.15
        lost = rows[f"seed{seed}-zeroed"]["lost"]
        assert lost["cross"] > sum(lost[name] for name in lost if "cross" in name and "." in name)
