"""A language model on the CUDA kernels. Its graphs are among the scenarios of graph_runs.py."""

import pytest

import minitransformer as mt
from minitransformer.training.reporting.metrics import read_metrics
from tests.toys import TEXT_RUN, VERSES


@pytest.mark.usefixtures("no_curves")
def test_a_run_and_its_text_are_the_cpus(device, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("minitransformer.training.tasks.SAMPLE_TOKENS", 1)
    (tmp_path / "text").write_text(VERSES[:1000], encoding="utf-8")
    settings = TEXT_RUN | {"dropout": 0, "precision": "float32", "eps": 1e-2, "max_length": 6}
    settings |= {"batch_tokens": 12, "log_every": 1, "heads": 1}  # a width that the kernel takes
    results = []
    for name in ("cpu", "cuda"):
        out = tmp_path / name
        run = mt.train(text=tmp_path / "text", settings=settings, steps=2, out=out, device=name)
        losses = [run.scores.loss, *(row["loss"] for row in read_metrics(out))]
        results.append((losses, mt.generate("one", out, tokens=6, device=name)))
    assert results[1] == (pytest.approx(results[0][0], rel=1e-4), results[0][1])
    assert "slower" not in capsys.readouterr().err
