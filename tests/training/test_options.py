"""Early stopping, clipping, unequal depths, settings from a file, and several corpora."""

import os
import shutil
import signal

import numpy as np
import pytest

import minitransformer as mt
from minitransformer import UserError, nn
from minitransformer.data.batches import Pairs
from minitransformer.kernels.cpu import threads
from minitransformer.kernels.devices import CPU
from minitransformer.runs.folder import read_config, read_weights
from minitransformer.runs.settings import Settings
from minitransformer.runs.storage import write_arrays
from minitransformer.training.interruption import Interrupted
from minitransformer.training.parallel.ranks import Ranks, launched_as
from minitransformer.training.planning import estimates
from minitransformer.training.reporting.metrics import read_metrics
from minitransformer.training.reporting.validation import Validation
from minitransformer.training.step import Stepper
from tests.toys import SIZES, contents, quick_run, sentences, toy_model

pytestmark = pytest.mark.usefixtures("no_curves")
OFTEN = {"validate_every": 1, "save_every": 1, "average": 5}


def scripted(monkeypatch, losses, scores):
    losses, scores = iter(losses), iter(scores)
    monkeypatch.setattr(Validation, "loss", lambda self: next(losses))
    monkeypatch.setattr(
        Validation, "translate", lambda self: (dict.fromkeys(("bleu", "chrf"), next(scores)), [])
    )


@pytest.mark.parametrize(
    ("best_by", "best", "last"), [("auto", 2, 4), ("loss", 2, 4), ("bleu", 4, 6), ("chrf", 4, 6)]
)
def test_early_stopping_keeps_the_best(best_by, best, last, counting, tmp_path, monkeypatch):
    scripted(monkeypatch, [5, 3, 4, 3.5, 4, 4, 1, 9], [0, 0, 7, 7, 6, 7, 9, 0])
    run = quick_run(counting, tmp_path, 20, OFTEN | {"patience": 2, "best_by": best_by})
    files = contents(tmp_path)
    assert run.steps == last == read_metrics(tmp_path)[-1]["step"]
    assert files["model.safetensors"] == files[f"checkpoints/weights-{best:07}.safetensors"]
    assert mt.train(out=tmp_path, resume=True, device="cpu").steps == last
    assert contents(tmp_path) == files
    more = mt.train(out=tmp_path, resume=True, settings={"patience": 3}, steps=7, device="cpu")
    assert more.steps > last


def test_chrf_is_really_measured(counting, tmp_path):
    quick_run(counting, tmp_path, 4, {"best_by": "chrf"})
    assert 0 < read_metrics(tmp_path)[-1]["val_chrf"] < 100


def test_resuming_a_finished_run_scores_the_model_that_is_there(trained, counting, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "run")
    write_arrays(folder / "model.safetensors", {n: 0 * w for n, w in read_weights(folder).items()})
    before = contents(folder)
    again = mt.train(out=folder, resume=True, device="cpu")
    assert contents(folder) == before
    assert again.scores.chrf == mt.evaluate(folder, data=counting).chrf < trained.scores.chrf


def test_sigterm_in_the_last_validation_is_not_swallowed(counting, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Interrupted, match="saved at step 2"):
        patch.setattr(Validation, "loss", lambda self: signal.raise_signal(signal.SIGTERM) or 1.0)
        quick_run(counting, tmp_path, 2)
    assert mt.train(out=tmp_path, resume=True, device="cpu").steps == 2


def test_clipping_scales_the_whole_gradient(rng):
    pairs, seen = Pairs(sentences(rng, 4, 6), sentences(rng, 5, 3)), []
    for clip in (0, 0.01, 1000):
        stepper = Stepper(toy_model()[0], Settings(**SIZES, clip=clip), 0, CPU, {})
        stepper(pairs, 1, 0.0)
        seen.append(stepper.optimizer.mean * 10)  # Adam's first mean is a tenth of the gradient
    np.testing.assert_allclose(seen[1], seen[0] * 0.01 / np.linalg.norm(seen[0]), 1e-4, 1e-9)
    assert (seen[2] == seen[0]).all()


def test_a_config_file_loses_to_set_and_depths_may_differ(counting, tmp_path):
    file = tmp_path / "mine.toml"
    text = (
        '\ufeff# mine\r\ndecoder_layers = 3\r\nnorm = "pre"\r\nd_ff = 99\r\ndrop_copies = true\r\n'
    )
    file.write_bytes(text.encode())
    quick_run(counting, tmp_path / "run", 1, config=file)
    translator = mt.Translator.load(tmp_path / "run", device="cpu")
    model, settings = translator.model, translator.settings
    assert (len(model.encoder), len(model.decoder)) == (1, 3)
    assert (settings.norm, settings.d_ff, settings.drop_copies) == ("pre", 8, True)
    maps = mt.attention_maps(translator, "one two")
    assert (len(maps.encoder), len(maps.cross)) == (1, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"norm = pre", "not valid TOML.*line 1"),
        (b"[model]\nlayers = 2", r"Remove the heading \[model\]"),
        (b"lr = 0.1", "mine.toml: .*Did you mean 'rate_scale'"),
        (b"zebra = 1", "no setting 'zebra'. There are vocab_size"),
        ("layers = 2".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_config_file_is_explained(content, message, tmp_path):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(UserError, match=message):
        mt.train(config=tmp_path / "mine.toml", out=tmp_path / "run")


def test_several_corpora_and_columns_are_remembered(counting, tmp_path, capsys):
    extra = tmp_path / "extra.tsv"
    extra.write_text("".join(f"{n}\tzwei {n}\ttwo {n}\n" for n in range(30)), encoding="utf-8")
    quick_run([counting, extra], tmp_path / "run", 1, columns="3,2")
    assert "430 training pairs" in capsys.readouterr().err
    assert mt.train(out=tmp_path / "run", resume=True, steps=2, device="cpu").steps == 2
    assert read_config(tmp_path / "run")[0].more_data == (str(extra.resolve()),)


def test_the_memory_estimate_counts_the_sentences_length(rng):
    import tracemalloc

    settings = Settings(50, 1, 16, 16, 8, max_length=600, batch_tokens=64)
    stepper = Stepper(nn.Transformer(settings.model), settings, 0, CPU, CPU.table())
    tracemalloc.start()
    try:
        stepper(Pairs(sentences(rng, 600), sentences(rng, 600)), 1, 0.01)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    estimate = estimates.memory_needed(stepper, Ranks(), 600) - estimates.LIBRARIES
    assert 0.75 < estimate / peak < 1.5


def test_slurms_interactive_shell_is_one_process(monkeypatch):
    shell = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2", "PMI_RANK": "0", "PMI_SIZE": "2"}
    monkeypatch.setattr(os, "environ", shell | {"SLURM_PTY_PORT": "4000"})
    assert launched_as() == (0, 1)
    os.environ["MPI_LOCALNRANKS"] = "2"  # mpiexec, from that shell
    assert launched_as() == (0, 2)


def test_omp_num_threads_is_obeyed_where_no_blas_is_seen(monkeypatch):
    monkeypatch.setattr(
        threads, "blas", lambda: threads.ThreadpoolController().select(user_api="x")
    )
    monkeypatch.setattr(os, "cpu_count", lambda: 10)
    for value, expected in (("3", 3), ("", 10), ("4,2", 4)):
        monkeypatch.setenv("OMP_NUM_THREADS", value)
        assert threads.core_count.__wrapped__() == expected
