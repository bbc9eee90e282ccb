"""Chapter 19's GPU path, through the real CuPy and NVRTC, with stand-ins for the card."""

import pytest

from minitransformer.kernels.cuda.checking.cases import TOLERANCES
from tests.gpu.cases import results_of


@pytest.fixture(scope="module")
def results(build_folder):
    return results_of("tests.gpu.own_kernel_runs", build_folder)


@pytest.mark.parametrize("exercise", ["19.6", "19.7", "19.8", "19.9"])
def test_a_solution_passes_on_the_gpu_alone(results, exercise):
    assert results[exercise].get("state") == "passed", results[exercise]


def test_nvrtcs_error_has_the_learners_line(results):
    assert results["typo"]["mistake"] == "compile-error"
    assert "bais" in results["typo"]["text"]


def test_a_crash_is_named_and_the_worker_replaced(results):
    assert (results["crash"]["mistake"], results["crash"]["last"]) == ("kernel-crash", True)


def test_a_write_past_the_end_is_named(results):
    assert results["past the end"]["mistake"] == "write-out-of-bounds"


@pytest.mark.parametrize(("piece", "kernel"), [("softmax", "softmax"), ("layer_norm", "backward")])
def test_a_training_step_launches_the_kernel_and_follows_the_cpu(results, piece, kernel):
    result = results[piece]
    assert result.get("error") is None
    assert result["events"][f"ours:{kernel}"] >= 3
    assert not [event for event in result["events"] if event.startswith(("sync", "fault"))]
    assert result["distance"] < TOLERANCES["bfloat16"]
