"""Whole runs of a toy model: learning, the folder, averaging, divergence, memory."""

import errno
import gc
import itertools
import math
import tracemalloc
import warnings
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from minitransformer import Translator, UserError, evaluate, pieces, train
from minitransformer.data.tokenizer import END
from minitransformer.nn import Batch
from minitransformer.runs.storage import read_arrays
from minitransformer.training.checkpoints import average_weights
from minitransformer.training.loop import Loop
from minitransformer.training.planning.claim import claim
from minitransformer.training.reporting import metrics
from minitransformer.training.reporting.metrics import Metrics, read_metrics
from minitransformer.training.reporting.progress import Progress
from minitransformer.training.tasks import Translation
from tests.toys import QUICK, TEST, VAL, contents, quick_run

pytestmark = pytest.mark.usefixtures("no_curves")
DRAW = Metrics.draw


def weights_in(path):
    return read_arrays(path)[0]


def test_a_small_model_learns_to_translate_unseen_sentences(trained):
    assert trained.scores.bleu > 90
    assert trained.samples[0][0] == TEST[0][0]
    rows = read_metrics(trained.folder)
    assert [row["step"] for row in rows] == [50, 100, 150, 200, 250, 300]
    assert [row["step"] for row in rows if "val_bleu" in row] == [100, 200, 300]
    assert rows[-1]["loss"] < rows[0]["loss"] / 2
    assert all(row["tokens_per_second"] > 0 for row in rows)
    assert (trained.folder / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_the_reported_figures_are_those_of_the_saved_model(trained, counting):
    assert evaluate(trained.folder, data=counting, device="cpu") == trained.scores
    translator = Translator.load(trained.folder, device="cpu")
    encode = translator.tokenizer.encode
    batch = Batch.of(*([[*ids, END] for ids in encode(side)] for side in zip(*VAL, strict=True)))
    unsmoothed = translator.model.loss(batch).data / len(batch.labels)
    assert read_metrics(trained.folder)[-1]["val_loss"] == pytest.approx(unsmoothed, rel=1e-4)


def test_the_seed_decides_the_bits(counting, tmp_path):
    folders = [quick_run(counting, tmp_path / str(i), 2, seed=i // 2).folder for i in range(3)]
    first, again, other = (contents(folder)["model.safetensors"] for folder in folders)
    assert first == again != other


def test_reference_ops_and_own_pieces_are_really_used(counting, tmp_path):
    tables = []

    def relu(x):
        tables.append(set(pieces.stand_ins()))
        return pieces.REFERENCES["relu"](x)

    quick_run(counting, tmp_path / "reference", 2, own={"relu": relu}, reference_ops=True)
    assert tables[0] == {"relu"}
    quick_run(counting, tmp_path / "tuned", 2, own={"relu": relu})
    assert "output_loss" in tables[-1]
    reference, tuned = (read_metrics(tmp_path / name)[-1] for name in ("reference", "tuned"))
    assert reference["val_loss"] == pytest.approx(tuned["val_loss"], rel=1e-4)


def test_the_rate_is_the_papers_scaled_and_cooled_down(counting, tmp_path):
    quick_run(counting, tmp_path, 8, {"cooldown": 0.5, "log_every": 1})
    fades = [1, 1, 1, 1, 1, 0.75, 0.5, 0.25]
    expected = [0.2 * 8**-0.5 * min(s**-0.5, s / 8) * fade for s, fade in enumerate(fades, 1)]
    assert [row["rate"] for row in read_metrics(tmp_path)] == pytest.approx(expected)


def test_minutes_counts_only_training_and_adds_up_over_resumes(counting, tmp_path, monkeypatch):
    now, batch = [0.0], Loop.batch

    def ten_seconds(self, step):
        now[0] += 10
        return batch(self, step)

    monkeypatch.setattr(Loop, "batch", ten_seconds)
    ticks = itertools.count()
    clock = SimpleNamespace(monotonic=lambda: now[0] + 1e-6 * next(ticks))
    monkeypatch.setattr("minitransformer.training.loop.time", clock)
    assert quick_run(counting, tmp_path, None, minutes=0.5).steps == 3
    now[0] += 3600
    assert train(out=tmp_path, resume=True, device="cpu").steps == 3
    assert train(out=tmp_path, resume=True, minutes=1, device="cpu").steps == 6
    assert train(out=tmp_path, resume=True, steps=8, device="cpu").steps == 8


@pytest.mark.parametrize("merits", [None, ([-2, 30], [-3, 31]), ([-3, 31], [-2, 30])])
def test_an_average_that_validates_worse_gives_way(counting, tmp_path, monkeypatch, merits):
    """Early in a run it really is worse. So is one that loses in either loss or BLEU."""
    if merits:
        monkeypatch.setattr(Translation, "merits", Mock(side_effect=merits))
    quick_run(counting, tmp_path, 11, {"save_every": 2, "average": 3})
    files = contents(tmp_path)
    assert files["model.safetensors"] == files["checkpoints/weights-0000011.safetensors"]


def test_the_model_is_the_mean_of_the_last_checkpoints_and_older_ones_go(
    counting, tmp_path, monkeypatch
):
    monkeypatch.setattr(Translation, "merits", Mock(side_effect=([-2, 30], [-3, 30])))
    run = quick_run(counting, tmp_path, 11, {"save_every": 2, "average": 3})
    folder = tmp_path / "checkpoints"
    last = [weights_in(folder / f"weights-{step:07}.safetensors") for step in (8, 10, 11)]
    for name, weight in weights_in(tmp_path / "model.safetensors").items():
        np.testing.assert_allclose(weight, sum(w[name] for w in last) / 3, atol=1e-6, strict=True)
    assert [len(list(folder.glob(f"{kind}-*"))) for kind in ("weights", "state")] == [4, 2]
    assert evaluate(tmp_path, data=counting, device="cpu") == run.scores


def test_a_damaged_checkpoint_is_left_out_of_the_average(counting, tmp_path, capsys):
    quick_run(counting, tmp_path, 2, {"save_every": 1, "average": 2})
    (tmp_path / "checkpoints/weights-0000001.safetensors").write_bytes(b"")
    train(out=tmp_path, resume=True, settings={"average": 3}, device="cpu")
    assert "left out of the average" in capsys.readouterr().err
    files = contents(tmp_path)
    assert files["model.safetensors"] == files["checkpoints/weights-0000002.safetensors"]


def test_a_tied_model_averaged_with_itself_is_unchanged(trained):
    weights = weights_in(trained.folder / "model.safetensors")
    for name, mean in average_weights([weights] * 3).items():
        np.testing.assert_array_equal(mean, weights[name], strict=True)


def test_each_run_gets_a_new_default_folder_and_resume_takes_the_latest(
    counting, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    folders = [quick_run(counting, None, 1, resume=r).folder for r in (False, False, True)]
    assert folders == [Path(f"runs/counting-small{end}") for end in ("", "-2", "-2")]


def test_a_path_may_begin_with_a_tilde(counting, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(counting.parent))
    run = quick_run(Path("~/counting"), tmp_path, 1)
    files = {"source": "~/counting/test.en", "reference": "~/counting/test.de"}
    scores = evaluate(tmp_path, **files, device="cpu")
    assert scores.chrf == run.scores.chrf


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("name", ["thesis.tex", "model.safetensors", "checkpoints/theirs.pt"])
def test_a_folder_of_other_things_is_left_alone(name, resume, counting, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"precious")
    with pytest.raises(UserError, match="no run here" if resume else "not empty"):
        quick_run(counting, tmp_path, resume=resume)
    assert contents(tmp_path) == {name: b"precious"}


def test_two_runs_cannot_share_a_folder(counting, tmp_path):
    with claim(tmp_path, resume=False), pytest.raises(UserError, match="Another process"):
        quick_run(counting, tmp_path)


def test_an_unwritable_folder_is_found_before_the_data_is_read(tmp_path, monkeypatch):
    def refuse(*args, **kwargs):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr("os.open", refuse)  # since chmod does not bind root, or Windows
    with pytest.raises(UserError, match=r"Cannot write to .*Permission denied"):
        quick_run("no such corpus", tmp_path)


def test_a_picture_that_cannot_be_replaced_does_not_stop_the_run(
    counting, tmp_path, monkeypatch, capsys
):
    """As on Windows, while a viewer has it open."""

    def locked(path, content, write=metrics.write_atomically):
        if path.name == "curves.png":
            raise UserError(f"Cannot write {path}: Access is denied.")
        write(path, content)

    monkeypatch.setattr(Metrics, "draw", DRAW)
    monkeypatch.setattr(metrics, "write_atomically", locked)
    assert quick_run(counting, tmp_path, 1).steps == 1
    assert "curves.png: Access is denied" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rate", "reason"), [(30.0, r"the loss is \d"), (1e30, "the loss is nan|not finite")]
)
def test_divergence_stops_the_run_and_keeps_the_best(rate, reason, counting, tmp_path, monkeypatch):
    monkeypatch.setattr(Loop, "rate", lambda self, step: 0.01 if step <= 10 else rate)
    settings = {"log_every": 10, "validate_every": 10, "save_every": 40}
    with warnings.catch_warnings(), pytest.raises(UserError, match=reason) as error:
        warnings.simplefilter("error", RuntimeWarning)  # NumPy's would bury the message
        quick_run(counting, tmp_path, 1000, settings)
    assert "holds the best, of step 10." in str(error.value)
    assert read_metrics(tmp_path)[-1]["step"] < 200
    files = contents(tmp_path)
    assert files["model.safetensors"] == files["checkpoints/best.safetensors"]


def test_a_rate_that_is_huge_from_the_start_is_caught(counting, tmp_path):
    with pytest.raises(UserError, match=r"(?s)diverged.*new run.*rate_scale"):
        quick_run(counting, tmp_path, 6, {"rate_scale": 1000, "log_every": 6, "validate_every": 6})


def test_a_wide_model_that_starts_worse_than_guessing_has_not_diverged(counting, tmp_path):
    """Tied embeddings make an untrained model sure that each token repeats."""
    run = quick_run(counting, tmp_path, 2, {"d_model": 400, "d_k": 2, "d_v": 2, "warmup": 4000})
    assert read_metrics(run.folder)[0]["loss"] > math.log(QUICK["vocab_size"]) + 5


def test_a_spike_that_passes_is_not_divergence():
    progress, verdicts = Progress(), []
    for progress.step, loss in [(50, 6), (100, 2), (150, 9), (200, 2), (250, 7), (350, 7)]:
        verdicts.append(progress.has_diverged(loss, 4000, finishing=False))
    assert verdicts == [False] * 5 + [True]


def test_memory_is_flat_over_1000_steps(counting, tmp_path, monkeypatch):
    """With the collector off. Tracing is slow, so it covers the last 150 steps only."""
    objects, traced, batch = {}, {}, Loop.batch

    def watched(self, step):
        if step in (100, 1000):
            objects[step] = len(gc.get_objects())
        if step == 850:
            tracemalloc.start()
        traced[step % 100 == 0 and step] = tracemalloc.get_traced_memory()[0]
        return batch(self, step)

    monkeypatch.setattr(Loop, "batch", watched)
    rare = {"log_every": 1000, "validate_every": 1000, "save_every": 1000, "batch_tokens": 24}
    gc.disable()
    try:
        quick_run(counting, tmp_path, 1000, rare)
    finally:
        gc.enable()
        tracemalloc.stop()
    assert objects[1000] - objects[100] < 200  # one step makes more than that
    assert traced[1000] - traced[900] < 50_000  # less than two steps' logits
