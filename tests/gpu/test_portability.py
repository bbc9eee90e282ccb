"""An answer that needs NumPy: `auto` runs it on the CPU, `cuda` refuses, both name the line."""

import inspect

import pytest

from tests.gpu import numpy_answers
from tests.gpu.cases import results_of

DECODING = ["causal_mask", "softmax", "extend_cache"]
USES = [("training", name) for name in [*DECODING, "smoothed_targets", "relu", "clip_norm"]]
USES += [(use, name) for use in ("translating", "generating") for name in DECODING]


@pytest.fixture(scope="module")
def results(build_folder):
    return results_of("tests.gpu.numpy_runs", build_folder)


@pytest.mark.parametrize(("use", "name"), USES)
def test_it_runs_on_the_cpu_or_is_refused_with_its_line(results, use, name):
    lines, first = inspect.getsourcelines(getattr(numpy_answers, name))
    [(number, line)] = (each for each in enumerate(lines, first) if "# here" in each[1])
    place, result = f"numpy_answers.py, line {number}: {line.strip()}", results[f"{use} {name}"]
    assert result.get("error") is None
    assert result["as on the CPU"]
    assert "Using the CPU instead" in result["notes"] and place in result["notes"]
    assert "Use --device cpu" in result["refusal"] and place in result["refusal"]


@pytest.mark.parametrize("kind", ["translator", "text"])
def test_the_exercises_solutions_stay_on_the_gpu(results, kind):
    result = results[f"solutions {kind}"]
    assert result.get("error") is None
    assert result["device"] == "cuda" and result["pieces"] > 40
