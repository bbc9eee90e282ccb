"""Published architectures on the CUDA kernels, beside the CPU."""

import numpy as np
import pytest

import minitransformer as mt
from minitransformer.training.reporting.metrics import read_metrics
from tests.models.conftest import saved, torch, transformers  # noqa: F401
from tests.toys import VERSES

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("no_curves")]


@pytest.mark.parametrize("kind", ["marian", "t5"])
def test_a_translation_is_the_cpus(kind, device, saved):  # noqa: F811
    folder, results = saved(kind)[0], []
    for name in ("cpu", "cuda"):
        translator = mt.Translator.load(folder, device=name)
        translator.settings = translator.settings.changed({"max_length": 4})
        results.append(translator.search(translator.encode(["one two", "six"]), beam=2))
    assert results[1] == results[0]


@pytest.mark.parametrize("kind", ["gpt2", "llama 3"])
def test_adapters_learn_as_on_the_cpu(kind, device, saved, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr("minitransformer.training.tasks.SAMPLE_TOKENS", 1)
    (tmp_path / "text").write_text(VERSES[:1000], encoding="utf-8")
    settings = {"dropout": 0, "precision": "float32", "eps": 1e-2, "max_length": 6}
    settings |= {"batch_tokens": 12, "log_every": 1, "rate_scale": 3}
    given = {"init": saved(kind)[0], "lora": 2, "settings": settings, "steps": 2}
    losses = []
    for name in ("cpu", "cuda"):
        run = mt.train(text=tmp_path / "text", out=tmp_path / name, device=name, **given)
        losses.append([run.scores.loss, *(row["loss"] for row in read_metrics(run.folder))])
    np.testing.assert_allclose(*losses, rtol=1e-4)
