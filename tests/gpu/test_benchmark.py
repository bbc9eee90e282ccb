"""The parts of benchmarks/gpu.py that need no GPU, so that they do not waste time on one."""

import json
import math
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from minitransformer.kernels.cuda.checking import cases as checks
from minitransformer.kernels.cuda.epilogues import Epilogue
from minitransformer.runs.presets import PRESETS
from minitransformer.runs.settings import Settings
from tests.gpu.cases import PAIRS

FOLDER = Path(__file__).parents[2] / "benchmarks"
CARD = {"name": "card", "cupy": "14", "rate": 1e12, "precision": "bfloat16"}


@pytest.fixture
def benchmark(monkeypatch):
    pytest.importorskip("resource", reason="the benchmarks need Linux or macOS")
    monkeypatch.syspath_prepend(FOLDER)
    yield import_module("gpu")
    for name in ("gpu", "gpu_lengths", "training", "twin"):
        sys.modules.pop(name, None)


def test_batches_have_the_histograms_lengths(benchmark):
    settings = PRESETS["tiny"]
    batches = benchmark.wmt_batches(settings, 200)
    histogram = json.loads((FOLDER / "gpu_lengths.json").read_text(encoding="utf-8"))["pairs"]
    lengths, counts = np.array([(int(n), c) for r in histogram.values() for n, c in r.items()]).T
    drawn = [len(target) for pairs in batches for target in pairs.targets]
    assert np.mean(drawn) == pytest.approx(np.average(lengths, weights=counts), rel=0.15)
    assert max(pairs.padded_tokens for pairs in batches) <= settings.batch_tokens
    ids = np.concatenate(batches[0].targets)
    assert ids.min() >= 2 and ids.max() < settings.vocab_size


def test_pytorchs_side_takes_its_steps(benchmark):
    pytest.importorskip("torch", reason="needs the oracles extra")
    settings = Settings(vocab_size=45, layers=1, d_model=8, d_ff=8, heads=2)
    result = benchmark.time_pytorch(settings, [PAIRS], "bfloat16", compiled=False, device="cpu")
    assert len(result["seconds"]) == benchmark.ROUNDS
    assert math.isfinite(result["last"])


def test_the_table_has_the_ratios_and_says_what_is_missing(benchmark, monkeypatch, capsys):
    def made_up(deadline, contender, *_):
        seconds = {"ours": 2, "PyTorch eager": 3, **dict.fromkeys(benchmark.WITHOUT, 4)}.get(
            contender
        )
        if seconds is None:
            return CARD if contender == "card" else {"failure": "no time left"}
        work = {"tokens": 6000, "flops": 6e11, "memory": 2**30, "last": 5}
        return work | {"seconds": [9, seconds, 1], "queueing": [1, 1, 1]}

    monkeypatch.setattr(benchmark, "in_own_process", made_up)
    monkeypatch.setattr(sys, "argv", ["gpu.py", "base", "--no-tests"])
    assert benchmark.main() == 1
    assert capsys.readouterr().out.splitlines()[-5:] == [
        "| base | ours | 3,000 |  | 30% | 1.0 | 50% | 5.00 |",
        "| base | ours, no bias-gradient epilogue | 1,500 | 2.00x | 15% | 1.0 | 25% | 5.00 |",
        "| base | ours, no epilogues | 1,500 | 2.00x | 15% | 1.0 | 25% | 5.00 |",
        "| base | PyTorch eager | 2,000 | 1.50x | 20% | 1.0 | 33% | 5.00 |",
        "| base | torch.compile | no time left | | | | | |",
    ]


def test_the_step_is_timed_with_and_without_epilogues(benchmark, emulated, monkeypatch):
    def time_ours(*_):
        checks.on_card(checks.check_feed_forward, "bfloat16")
        return {}

    monkeypatch.setattr(benchmark, "time_ours", time_ours)
    used = []
    for contender in (benchmark.OURS, *benchmark.WITHOUT):
        emulated.cublaslt.epilogues.clear()
        benchmark.measure(contender, "tiny")
        used.append(set(emulated.cublaslt.epilogues))
    assert used == [set(Epilogue), set(Epilogue) - {Epilogue.BGRADA}, set()]


def test_the_hosts_cost_is_counted_with_no_gpu(build_folder):
    if find_spec("cupy") is None:
        pytest.skip("needs the cuda13 or cuda12 extra")
    command = [sys.executable, FOLDER / "host_cost.py", "small", "--json"]
    rows = json.loads(subprocess.check_output(command))
    assert list(rows) == ["kernels", "own_attention", "no_kernels"]
    for row in rows.values():
        assert 4 <= row["driver_calls"] <= 10
        assert row["host_ms"] > 0 and 0 < row["padding"] < 0.15
    assert 0 < rows["kernels"]["traffic_gb"] < rows["no_kernels"]["traffic_gb"]
