"""Steps, searches and a whole run through the real CuPy, with recorders in place of CUDA."""

import pytest

from minitransformer.kernels.cuda.checking.cases import TOLERANCES
from tests.gpu.cases import results_of

MIXED = ["pre-norm", "odd widths", "own ops", "own loss", "own step"]


@pytest.fixture(scope="module")
def results(build_folder):
    return results_of("tests.gpu.dry_run", build_folder)


def count(result, kind):
    return sum(n for event, n in result["events"].items() if event.split(":")[0] == kind)


def problems(result, unwanted=("sync", "float64", "fault")):
    if "error" in result:
        return [result["error"]]
    return [kind for kind in unwanted if count(result, kind)]


@pytest.mark.parametrize("name", [*TOLERANCES, "reference", *MIXED])
def test_a_step_has_the_cpus_values_no_float64_and_no_wait(results, name):
    result = results[f"step: {name}"]
    assert problems(result) == []
    assert result["loss"] == ["cupy", "float32"]
    assert count(result, "cupy" if name == "reference" else "ours") > 100
    assert result["distance"] < TOLERANCES.get(name, TOLERANCES["bfloat16"])


@pytest.mark.parametrize(
    ("bug", "sign"), [("sync", "sync"), ("float64", "float64"), ("host array", "numpy.ndarray")]
)
def test_a_planted_mistake_is_seen(results, bug, sign):
    (problem,) = problems(results[f"step: planted {bug}"])
    assert sign in problem


@pytest.mark.parametrize("precision", TOLERANCES)
def test_a_tuned_step_is_two_uploads_and_our_own_kernels(results, precision):
    result = results[f"step: {precision}"]
    parts = 2 if precision == "float32" else 1
    assert count(result, "upload") == 2
    assert count(result, "cupy") <= 12 * parts  # on single numbers, around the loss
    assert count(result, "ours") + count(result, "product") <= 220 * parts


@pytest.mark.parametrize("name", ["tuned 1", "tuned 3", "reference 1", "reference 3"])
def test_a_search_has_no_error_and_no_float64(results, name):
    assert problems(results[f"search: {name}"], ("float64", "fault")) == []


def test_the_tuned_beam_search_finds_what_the_cpu_finds(results):
    result = results["search: tuned 3"]
    assert result["outputs"] == result["expected"]


def test_doctor_passes(results):
    lines = results["doctor"]["lines"]
    assert [line for line in lines if line.endswith("FAILED")] == []
    assert lines[-1].strip() == "Every kernel agrees with its reference."


def test_a_run_trains_resumes_and_translates(results):
    result = results["whole run"]
    assert result.get("error") is None
    assert (result["steps"], len(result["lines"])) == (3, 3)


def test_the_benchmark_takes_its_steps(results):
    result = results["benchmark"]
    assert result.get("error") is None
    assert len(result["ours"]["seconds"]) == 3
    assert min(result["ours"]["last"], result["ours"]["memory"], result["card"]["rate"]) > 0
