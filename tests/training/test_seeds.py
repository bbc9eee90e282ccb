"""train --seeds, and compare on folders of seeds."""

import csv
import json
import math
import shutil
import statistics

import numpy as np
import pytest

import minitransformer as mt
from minitransformer import UserError
from minitransformer.inference.scoring.significance import (
    Estimate,
    over_seeds,
    t_limit,
    t_tails,
    t_test,
)
from minitransformer.runs.folder import read_weights
from minitransformer.training.loop import Loop
from minitransformer.training.reporting.comparison import by_model
from minitransformer.training.reporting.comparison_result import Compared, Comparison, mean_curve
from tests.toys import quick_run

pytestmark = pytest.mark.usefixtures("no_curves")


@pytest.fixture(scope="module")
def seeds(counting, tmp_path_factory):
    return quick_run(counting, tmp_path_factory.mktemp("seeds") / "runs", seeds=[0, 7])


def test_each_seed_is_the_run_of_that_seed_even_if_stopped(counting, seeds, tmp_path, monkeypatch):
    assert [run.folder.name for run in seeds] == ["seed-0", "seed-7"]
    alone = quick_run(counting, tmp_path / "alone", seed=7)
    np.testing.assert_equal(read_weights(seeds[1].folder), read_weights(alone.folder))
    batch, out = Loop.batch, tmp_path / "stopped"
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Loop, "batch", lambda loop, step: batch(loop, step) if step < 6 else 1 / 0)
        quick_run(counting, out, seeds=[0, 7])
    with pytest.raises(UserError, match="seed-0 is not finished"):
        mt.compare([out], data=counting)
    with pytest.raises(UserError, match="already holds seeds"):
        quick_run(counting, out, seeds=[1])
    for whole, resumed in zip(seeds, mt.train(out=out, resume=True), strict=True):
        np.testing.assert_equal(read_weights(resumed.folder), read_weights(whole.folder))


def test_a_folder_of_seeds_is_one_model(counting, seeds, trained, tmp_path):
    folder, table = seeds[0].folder.parent, tmp_path / "table.csv"
    result = mt.compare([folder, trained.folder], data=counting, table=table)
    ours, better = json.loads(json.dumps(result.as_json()))["models"]
    scores = [run.scores.chrf for run in seeds]
    assert ours["chrf"]["seeds"] == pytest.approx(scores)
    assert ours["chrf"]["score"] == pytest.approx(statistics.fmean(scores))
    assert ours["chrf"]["sd"] == pytest.approx(statistics.stdev(scores))
    assert better["chrf"]["p_value"] == pytest.approx(t_test([better["chrf"]["score"]], scores))
    rows = list(csv.DictReader(table.read_text(encoding="utf-8").splitlines()))
    assert [(row["seeds"], row["chrf_sd"] != "") for row in rows] == [("2", True), ("1", False)]
    mixed = shutil.copytree(folder, tmp_path / "mixed")
    shutil.copytree(trained.folder, mixed / "seed-1")
    with pytest.raises(UserError, match="seed-1 has other settings"):
        mt.compare([mixed], data=counting)


def comparison(*groups, names="abc"):
    runs = [Estimate(score, 0.3, 0.001) for group in groups for score in group]
    runs[0] = Estimate(runs[0].score, 0.3, None)
    models = [Compared(n, e, e) for n, e in zip(names, by_model(runs, groups), strict=False)]
    return Comparison("a test set", 10, models, "signature", "signature")


def test_only_a_difference_across_seeds_gets_a_star():
    assert comparison([30.0], [31.0]).rows()[2][3] == "(0.0010)"
    rows = comparison([30, 31, 32], [30.5, 31.5, 33], [35, 36, 37]).rows()
    assert [row[2] for row in rows[1:]] == ["31.00 ± 1.00", "31.67 ± 1.26", "36.00 ± 1.00"]
    assert [row[3].endswith("*") for row in rows[1:]] == [False, False, True]


def test_students_t_against_closed_forms_and_a_worked_example():
    for t in (0.0, 0.7, 3.0, 40.0):
        assert t_tails(t, 1) == pytest.approx(1 - 2 * math.atan(t) / math.pi)
        assert t_tails(t, 2) == pytest.approx(1 - t / math.sqrt(2 + t * t))
    assert [t_limit(0.05, n) for n in (2, 4, 30)] == pytest.approx([4.303, 2.776, 2.042], abs=1e-3)
    assert over_seeds([30, 31, 32]).margin == pytest.approx(4.303 / 3**0.5, abs=1e-3)
    assert t_test([30, 31, 32], [33, 37, 38, 44]) == pytest.approx(0.05022543, rel=1e-5)  # SciPy's
    assert (t_test([1, 1], [1, 1]), t_test([1, 1], [2, 2])) == (1, 0)


def test_names_stay_text_in_every_table():
    result = comparison([1.0, 2.0], [2.0, 4.0], names=["=a|b_c", "50% $x$ & <y>"])
    assert r"| =a\|b\_c |" in result.table(".md") and r"\<y\>" in result.table(".md")
    assert r"50\% \$x\$ \& $<$y$>$ & 2 &" in result.table(".tex")
    assert "\n./=a|b_c,2,1.5000," in result.table(".csv")


def test_the_curve_of_runs_that_end_at_different_steps():
    runs = [[{"step": 5, "x": 1}, {"step": 8, "x": 3}], [{"step": 5, "x": 3}, {"step": 10, "x": 3}]]
    np.testing.assert_allclose(mean_curve(runs, "x"), [[5, 9], [2, 3], [2**0.5, 0]])
