"""What a run says before and while it trains: estimates, live figures, a misspelt piece."""

import re
import threading
import tracemalloc
from types import SimpleNamespace

import pytest

from minitransformer import UserError
from minitransformer.data.batches import Pairs
from minitransformer.kernels.devices import CPU
from minitransformer.nn import Transformer
from minitransformer.runs.presets import PRESETS
from minitransformer.runs.settings import Settings
from minitransformer.training.loop import Loop
from minitransformer.training.parallel import ranks
from minitransformer.training.parallel.ranks import Ranks, launched_as
from minitransformer.training.planning import estimates
from minitransformer.training.reporting import display
from minitransformer.training.reporting.metrics import read_metrics
from minitransformer.training.reporting.progress import Progress
from minitransformer.training.step import Stepper
from tests.toys import contents, quick_run, sentences

pytestmark = pytest.mark.usefixtures("no_curves")
RARE = {"log_every": 1000, "validate_every": 1000}


def test_a_misspelt_piece_is_refused_before_anything_is_written(counting, tmp_path):
    with pytest.raises(UserError, match=r"no piece 'layernorm'\. Did you mean 'layer_norm'"):
        quick_run(counting, tmp_path / "run", own={"layernorm": print})
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("preset", "count"), [("base", 63_082_496), ("big", 214_245_376)])
def test_the_size_of_the_weights(preset, count):
    assert estimates.weight_bytes(PRESETS[preset]) == pytest.approx(4 * count, rel=0.002)


def test_the_memory_estimate_is_a_little_above_what_a_step_takes(rng):
    settings = Settings(vocab_size=500, layers=2, d_model=64, d_ff=256, batch_tokens=2400)
    pairs = Pairs(sentences(rng, *[24] * 100), sentences(rng, *[24] * 100))
    tracemalloc.start()
    try:
        stepper = Stepper(Transformer(settings.model), settings, 0, CPU, CPU.table())
        stepper(pairs, 1, 0.01)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.9 < (estimates.memory_needed(stepper, Ranks()) - estimates.LIBRARIES) / peak < 2


def test_a_model_that_cannot_fit_is_refused_before_it_is_built(counting, tmp_path, monkeypatch):
    monkeypatch.setattr(estimates, "memory_of", lambda *_: 2**30)
    monkeypatch.setattr("minitransformer.nn.Transformer.__init__", None)
    with pytest.raises(UserError, match=r"alone need 3\.0 GiB, and the CPU has 1\.0 GiB"):
        quick_run(counting, tmp_path / "run", 1, {"d_model": 4096})
    assert not (tmp_path / "run").exists()


def test_a_tight_fit_gets_a_warning_and_trains(counting, tmp_path, monkeypatch, capsys):
    quick_run(counting, tmp_path / "roomy", 1)
    said = capsys.readouterr().err
    assert re.search(r"Estimated need: \d+ MiB of memory, 1 MiB of disk", said)
    assert "there is only" not in said and "room for" not in said
    monkeypatch.setattr(estimates, "memory_of", lambda *_: 2**20)
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=10))
    assert quick_run(counting, tmp_path / "tight", 1).steps == 1
    said = capsys.readouterr().err
    assert "only 1 MiB of memory. Try --set micro_tokens=32" in said and "room for" in said


@pytest.mark.parametrize(
    ("steps", "minutes", "expected"),
    [(1004, None, "1:06:40 for 1,000"), (0, 60, "0:58:08 for 872"), (100, None, None)],
)
def test_the_time_is_estimated_once_and_without_the_first_step(
    steps, minutes, expected, monkeypatch
):
    forecast = estimates.Forecast(
        SimpleNamespace(minutes=minutes, settings=Settings(steps=steps or 1))
    )
    progress, said = Progress(), []
    monkeypatch.setattr(estimates, "time", SimpleNamespace(monotonic=lambda: progress.seconds))
    for progress.step, progress.seconds in enumerate(range(100, 140, 4), 1):
        said += filter(None, [forecast.after(progress)])
    beginning = f"Estimated time: {expected} more steps, at the 4 s a step"
    assert [line[: len(beginning)] for line in said] == ([beginning] if expected else [])


def statuses(monkeypatch):
    """What the display holds at the start of each step."""
    seen = []

    def batch(self, step, real=Loop.batch):
        seen.append(self.recorder.display.status)
        return real(self, step)

    monkeypatch.setattr(Loop, "batch", batch)
    return seen


def test_figures_show_before_the_first_row_and_change_no_file(
    counting, tmp_path, monkeypatch, capsys
):
    seen = statuses(monkeypatch)
    monkeypatch.setattr(display, "SECONDS_BETWEEN_FIGURES", 10**6)
    quick_run(counting, tmp_path / "seldom", 4, RARE)
    assert re.match(r"step 1  loss \d\.\d+  [\d,]+ tokens/s", seen[1])
    assert len({status.split()[3] for status in seen[1:]}) == 1  # a GPU is not asked each step

    seen.clear()
    monkeypatch.setattr(display, "SECONDS_BETWEEN_FIGURES", 0)
    monkeypatch.setattr(estimates, "MEASURED_SECONDS", 1e-6)
    monkeypatch.setattr(estimates, "LONG_RUN_SECONDS", 0)
    quick_run(counting, tmp_path / "often", 4, RARE)
    assert len({status.split()[3] for status in seen[1:]}) == 3
    assert capsys.readouterr().err.count("Estimated time") == 1
    seldom, often = (
        ([row["loss"] for row in read_metrics(folder)], contents(folder)["model.safetensors"])
        for folder in (tmp_path / "seldom", tmp_path / "often")
    )
    assert seldom == often and len(often[0]) == 1


def test_a_pipe_gets_a_line_even_while_one_step_lasts(monkeypatch):
    lines, heard = [], threading.Event()
    monkeypatch.setattr(display, "SECONDS_BETWEEN_LINES", 0.01)
    monkeypatch.setattr(display, "note", lambda line: (lines.append(line), heard.set()))
    shown = display.Display()
    shown.measured(2.5, 40)
    shown.advance(3, 0.1, 60)
    with shown:
        assert heard.wait(60)
    assert lines[0] == "step 3  loss 2.500  40 tokens/s  0:01:00 left"
    assert not shown.printer.is_alive()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, (0, 1)),  # a batch script, outside srun
        ({"SLURM_PROCID": "3", "SLURM_STEP_NUM_TASKS": "8"}, (3, 8)),
        ({"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "4"}, (1, 4)),
        (
            {"PMI_RANK": "5", "PMI_SIZE": "8", "SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"},
            (5, 8),
        ),
    ],
)
def test_launchers_are_known_by_their_variables(variables, expected, monkeypatch):
    monkeypatch.setattr(ranks, "os", SimpleNamespace(environ=variables))
    assert launched_as() == expected
