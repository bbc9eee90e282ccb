"""Steps replayed as CUDA graphs beside launched ones, through the real CuPy. See graph_runs.py."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minitransformer.data.batches import Pairs
from minitransformer.kernels.cuda import matmul
from minitransformer.nn import Batch
from minitransformer.training.gpu.padding import padded, shape_for
from tests.gpu.cases import results_of

SAME = ["kernels", "solutions", "cache", "own loss", "own accumulation", "own momentum"]
SAME += ["own model", "infinity", "replaced midway", "short of memory", "language model"]
SAME += ["muon", "own optimizer"]
CAUGHT = {
    "own state": r"The update .*: Counting keeps a value in Python that changes",
    "counter": r"The step .*: relu keeps a value in Python that changes \(calls\)",
    "step number": r"dropout_by_step \(graph_runs.py, line \d+\) .* reads the step number",
    "host mask": "mask_on_host .* reads the step number",
    "host random": "relu draws random numbers on the host",
    "host array": "attention_with_host_bias .* between the host and the GPU",
    "mean over tokens": r"padding the batch changes the results of relu\.",
    "penalty": "padding the batch changes the results of Penalized",
    "gate": "padding the batch changes the results of relu",
    "hidden value": "a replay differs from a launch; relu may be",
    "always changing": r"Adapted keeps a value in Python that changes \(temperature\)",
    "rate": "The update .*: adam_with_math .* between the host and the GPU",
    "own clock": r"The update .*: adam_update keeps a value in Python that changes \(clock\)",
}


@pytest.fixture(scope="module")
def results(build_folder):
    return results_of("tests.gpu.graph_runs", build_folder)


def of_kind(result, *kinds):
    assert "error" not in result, result["error"]
    return {event for event in result["events"] if event.startswith(kinds)}


@pytest.mark.parametrize("name", [*SAME, "float16"])
def test_replayed_steps_give_the_weights_of_launched_ones(results, name):
    result = results[f"same: {name}"]
    assert of_kind(result, "fault", "unknown", "float64") == set()
    assert result["notes"] == ""
    assert result["distance"] < (2e-3 if name == "float16" else 2e-5)
    assert result["last"].count("graph") >= (
        3 if name in ("kernels", "solutions", "float16") else 2
    )
    assert len(result["last"]) <= 10 and "sync" not in result["last"]


@pytest.mark.parametrize("name", CAUGHT)
def test_what_a_graph_would_get_wrong_is_launched_and_named(results, name):
    result = results[f"caught: {name}"]
    assert of_kind(result, "fault", "unknown") == set()
    (note,) = result["notes"].splitlines()
    assert re.search(CAUGHT[name], note)
    assert result["distance"] < 2e-5
    assert sum(event.startswith("cupy") for event in result["last"]) > 10


def test_a_replay_counts_as_a_call_of_the_learners_pieces(results):
    launched, replayed = results["same: solutions"]["calls"]
    twice = {
        "output_loss",
        "cross_entropy",
        "log_softmax",
        "smoothed_targets",
    }  # on a blank row too
    assert all(replayed[name] == 2 * launched[name] for name in twice)
    assert all(
        replayed[n] == launched[n]
        for n in launched.keys() - twice - {"matmul", "transpose", "unbroadcast"}
    )
    assert {"softmax", "matmul", "adam_update", "accumulate_gradients"} <= replayed.keys()


def test_a_resumed_run_gives_the_same_bits(results):
    assert results["resumed"] == results["resumed: muon"] == {"same": True}


def test_a_replayed_step_logs_each_term_once(results):
    assert not results["terms"]["refused"]
    assert results["terms"]["all"] == pytest.approx(results["terms"]["loss"], rel=1e-5)


def test_a_users_optimizer_gets_the_unscaled_gradient_in_float16(results):
    assert results["own optimizer in float16"]["distance"] < 1e-2


def test_consistency_is_launched_without_padding(results):
    result = results["consistency"]
    assert of_kind(result, "fault", "unknown", "float64") == set()
    assert (result["notes"], result["distance"]) == ("", 0)


@pytest.mark.parametrize(("name", "compute"), [("auto", 77), ("float32", 68), ("Turing", 74)])
def test_every_product_of_the_reference_ops_reaches_our_handle(results, name, compute):
    result = results[f"products: {name}"]
    assert of_kind(result, "product") == {f"product:{compute}"}
    assert result["scaled"] == (name == "Turing")


@pytest.mark.parametrize(("bug", "sign"), [("freed pool", "been freed"), ("pinned", "pinned")])
def test_the_stand_in_driver_sees_a_broken_rule(results, bug, sign):
    (fault,) = of_kind(results[f"bug: {bug}"], "fault")
    assert sign in fault


def test_a_graph_in_the_common_pool_would_be_seen(results):
    assert "been freed" in " ".join(of_kind(results["bug: shared pool"], "fault"))


@given(st.lists(st.tuples(st.integers(1, 70), st.integers(1, 70)), min_size=1), st.integers(0, 9))
def test_padding_adds_whole_sentences_and_gives_the_shape(lengths, room):
    pairs = Pairs(*([[5] * n for n in side] for side in zip(*lengths, strict=True)))
    max_length = max(2, np.max(lengths) + room)
    shape = shape_for(pairs, max_length)
    larger = padded(pairs, shape)
    batch = Batch.of(larger.sources, larger.targets)
    assert shape.length <= max_length
    assert (len(batch.source.ids), len(batch.labels)) == shape[2:]
    for layout, real in zip(
        (batch.source.layout, batch.prefix.layout), np.transpose(lengths), strict=True
    ):
        assert layout.rows.shape == shape[:2]
        assert layout.lengths.min() >= 1
        assert layout.lengths[: len(real)].tolist() == real.tolist()


def test_names_and_numbers_are_those_of_nvidias_header():
    pathfinder = pytest.importorskip("cuda.pathfinder", reason="needs the cuda13 or cuda12 extra")
    header = Path(pathfinder.find_nvidia_header_directory("cublas"), "cublas_api.h")
    text = header.read_text(encoding="utf-8")
    assert f"CUBLAS_COMPUTE_32F_FAST_TF32 = {matmul.COMPUTE_FAST_TF32}," in text
    assert f"CUBLAS_COMPUTE_32F_FAST_16F = {matmul.COMPUTE_FAST_16F}," in text
    for name, signature in matmul.SIGNATURES.items():
        parameters = re.search(rf"CUBLASWINAPI\s+{name}\((.*?)\)", text, re.DOTALL)[1].split(",")
        wide = [bool(re.search(r"\*|Handle_t|long long", each)) for each in parameters]
        assert [ctypes.sizeof(each) == 8 for each in signature] == wide
