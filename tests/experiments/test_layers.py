"""Table 1's measurements and its report. No test here depends on how long anything takes."""

import gc
import itertools
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from minitransformer.course.pretend import pretend_gpu
from minitransformer.experiments import recorded, run
from minitransformer.experiments.layers import TIMINGS, TRACINGS
from minitransformer.experiments.layers.curves import crossing, exponent
from minitransformer.experiments.layers.kinds import KINDS, TIMED, TRACED
from minitransformer.experiments.layers.paths import Tracing, trace
from minitransformer.experiments.layers.timing import Timing, seconds_each, time_layer
from minitransformer.kernels.devices import CPU, Device
from minitransformer.messages import UserError

LENGTHS = np.array([16, 32, 64, 128, 256])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("layers")


@pytest.fixture(scope="module")
def quick(folder):
    return run("layers", out=folder, device="cpu")


def test_the_quick_size_times_every_layer_and_says_which_kernels_ran(quick, folder):
    for kind in TIMED:
        row = quick.rows[f"time-{kind}-d64"]
        assert np.shape(row["seconds"]) == (6, 3)
        assert np.min(row["seconds"]) > 0
        assert row["kernels"] == ["multi_head_attention" if kind == "fused" else "linear"]
    assert all(kind.label in quick.table() for kind in KINDS.values())
    assert (folder / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_each_layer_reaches_the_inputs_that_table_1_says(quick):
    assert {kind: quick.rows[f"path-{kind}"]["reached"][-1] for kind in TRACED} == {
        "attention": [27],
        "recurrent": [27],
        "convolution": list(range(3, 28, 2)),
        "dilated": [3, 9, 27],
        "windowed": [5, 9, 13, 17, 21, 25, 27],
    }


def test_only_recurrence_takes_more_steps_for_a_longer_sentence_and_fades(quick):
    for kind in TRACED:
        short, long = quick.rows[f"path-{kind}"]["chains"]
        assert long - short >= 27 - 9 if kind == "recurrent" else long == short > 0
    attention, recurrent = (quick.rows[f"path-{k}"]["gradient"] for k in ("attention", "recurrent"))
    assert 0 < recurrent[-1] < 1e-3 * recurrent[1]
    assert attention[-1] > 0.1 * attention[1]


def test_counted_work_crosses_at_the_width(quick):
    work = {kind: quick.rows[f"time-{kind}-d64"]["multiply_adds"] for kind in TIMED}
    for rival in ("recurrent", "convolution"):
        assert crossing(TIMINGS["quick"][0].lengths, work["attention"], work[rival]) == 64


def test_an_exponent_is_fitted_to_the_longest_lengths():
    assert exponent(LENGTHS, np.maximum(3 * LENGTHS**1.5, 1000)) == pytest.approx(1.5)


def test_a_crossing_is_the_last_one_or_lies_outside_the_lengths():
    assert crossing(LENGTHS, LENGTHS**2, 100 * LENGTHS) == pytest.approx(100)
    assert crossing(LENGTHS, [1, 4, 1, 1, 4], [2] * 5) == pytest.approx(128 * 2**0.5)
    assert crossing(LENGTHS, LENGTHS**2, LENGTHS) == 0
    assert crossing(LENGTHS, LENGTHS**2, 999 * LENGTHS) == math.inf


def test_a_coarse_clock_cannot_give_a_time_of_zero():
    ticks = (16 * (reading // 8) for reading in itertools.count())
    assert seconds_each(lambda: None, ticks.__next__, least=1) == 2


@pytest.mark.parametrize("kind", TIMED)
def test_on_a_gpu_arrays_stay_there_and_the_clock_waits(kind):
    waits = []
    with pretend_gpu() as xp:
        card = SimpleNamespace(synchronize=lambda: waits.append(1))
        xp.cuda = SimpleNamespace(Device=lambda: card)
        gpu = Device("cuda", "a pretend GPU", xp, ())
        row = time_layer(kind, Timing(8, (5,), 2, reach=2, repeats=2, seconds=1e-9), gpu)
        traced = trace(kind, Tracing((5,), 8, 2), gpu)
    assert (len(waits), row["kernels"]) == (4, [])  # before and after each repeat
    assert traced == trace(kind, Tracing((5,), 8, 2), CPU)
    assert gc.isenabled()


@pytest.mark.parametrize("part", ["time-recurrent", "d256", "path-dilated", "nothing"])
def test_the_report_copes_with_missing_rows(part):
    whole = recorded("layers")
    some = replace(whole, rows={key: row for key, row in whole.rows.items() if part in key})
    assert ("Against" in some.table()) == (part == "d256")
    assert all(KINDS[row["kind"]].label in some.table() for row in some.rows.values())
    assert bool(some.figure().axes) == bool(some.rows)


def test_the_record_is_of_the_recorded_size():
    rows = recorded("layers").rows
    for timing, kind in itertools.product(TIMINGS["recorded"], TIMED):
        row = rows[f"time-{kind}-d{timing.width}"]
        assert np.shape(row["seconds"]) == (len(timing.lengths), timing.repeats)
    for kind in TRACED:
        assert tuple(rows[f"path-{kind}"]["lengths"]) == TRACINGS["recorded"].lengths


def test_a_corpus_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(UserError, match=r"reads no corpus\. Leave out --data"):
        run("layers", data="multi30k", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
