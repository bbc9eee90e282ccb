"""The predecessors' hand-derived ops, against finite differences and against PyTorch."""

import tracemalloc

import numpy as np
import pytest

from minitransformer.autograd import Tensor, check_gradients
from minitransformer.experiments.baselines.additive_attention import additive_scores, weighted_sum
from minitransformer.experiments.baselines.convolution import GatedConvolution, glu, windows
from minitransformer.experiments.baselines.gru import GRU, gru_update
from minitransformer.experiments.baselines.recurrent import maxout
from minitransformer.experiments.baselines.rows import concatenate, pick, split, to_grid, to_packed
from minitransformer.experiments.baselines.timeline import Timeline
from minitransformer.nn import Layout

LENGTHS = [2, 5, 1, 5]
LAYOUT, N = Layout.of(LENGTHS), sum(LENGTHS)


def split_and_reuse(x):
    """One part is used twice, one never, and x itself as well."""
    first, _, last = split(x, [slice(0, 2), slice(2, 3), slice(3, 5)])
    return first * first + last + x[:2]


OPS = {
    "gru_update": (gru_update, (2, 9), (2, 9), (2, 3)),
    "glu": (glu, (3, 4)),
    "maxout": (maxout, (3, 4)),
    "windows": (lambda x: windows(x, layout=LAYOUT, offsets=range(-2, 3, 2)), (N, 2)),
    "additive_scores": (additive_scores, (2, 3), (2, 4, 3), (3,)),
    "weighted_sum": (weighted_sum, (2, 4), (2, 4, 3)),
    "concatenate": (lambda *parts: concatenate(*parts, axis=1), (2, 1), (2, 3), (2, 2)),
    "pick": (lambda x: pick(x, rows=np.array([3, 0])), (4, 2)),
    "split": (split_and_reuse, (5, 3)),
    "to_grid": (lambda x: to_grid(x, layout=LAYOUT), (N, 2)),
    "to_packed": (lambda x: to_packed(x, LAYOUT), (4, 5, 2)),
}


@pytest.mark.parametrize("name", OPS)
def test_backward_agrees_with_finite_differences(name, rng):
    function, *shapes = OPS[name]
    assert check_gradients(function, *(rng.normal(size=shape) for shape in shapes)) < 1e-6


@pytest.mark.parametrize(
    ("backwards", "expected"),
    [
        (False, [[2, 8, 0, 7], [3, 9, 1], [4, 10], [5, 11], [6, 12]]),
        (True, [[6, 12, 1, 7], [5, 11, 0], [4, 10], [3, 9], [2, 8]]),
    ],
)
def test_a_timeline_has_the_longest_sentence_first_and_no_padding(backwards, expected):
    timeline = Timeline(LAYOUT, backwards)
    steps = timeline.split(Tensor(np.arange(N)))
    assert [step.data.tolist() for step in steps] == expected
    assert timeline.join(steps).data.tolist() == list(range(N))


def test_a_steps_gradient_is_not_as_large_as_the_sequence():
    """If it were, a backward pass through n steps would cost n squared."""
    x = Tensor(np.zeros((1000, 100)), requires_grad=True)
    step = Timeline(Layout.of([1000])).split(x)[7]
    tracemalloc.start()
    try:
        step.node.receive(np.ones(step.shape))
        step.node.pass_back()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < x.data.nbytes / 50


def assert_same_as_torch(torch, layer, on_sentence, rng):
    """on_sentence(x, weights) is PyTorch's layer, on one sentence and with our weights."""
    flat, _ = layer.flatten(dtype=np.float64)
    flat += rng.normal(0, 0.3, flat.shape)
    x = Tensor(rng.normal(size=(N, 3)), requires_grad=True)
    ours = layer.parameters() | {"x": x}
    theirs = {name: torch.tensor(each.data, requires_grad=True) for name, each in ours.items()}
    y = layer(x, LAYOUT)
    expected = torch.cat([on_sentence(each, theirs) for each in theirs["x"].split(LENGTHS)])
    dy = rng.normal(size=y.shape)
    y.backward(dy)
    expected.backward(torch.tensor(dy))

    np.testing.assert_allclose(y.data, expected.detach(), atol=1e-12)
    for name, each in ours.items():
        np.testing.assert_allclose(each.grad, theirs[name].grad, atol=1e-12, err_msg=name)


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs the oracles extra")


@pytest.mark.parametrize("backwards", [False, True])
def test_the_gru_is_pytorchs(backwards, torch, rng):
    oracle = torch.nn.GRU(3, 4, bidirectional=True).double()

    def on_sentence(x, weights):
        named = {}
        for side, name in ("ih", "input"), ("hh", "recurrent"):
            for suffix in "l0", "l0_reverse":
                named[f"weight_{side}_{suffix}"] = weights[f"{name}.weight"].T
                named[f"bias_{side}_{suffix}"] = weights[f"{name}.bias"]
        return torch.func.functional_call(oracle, named, (x,))[0].chunk(2, dim=1)[backwards]

    assert_same_as_torch(torch, GRU(3, 4, rng, backwards), on_sentence, rng)


@pytest.mark.parametrize(
    ("kernel", "causal", "dilation", "padding"),
    [(3, False, 1, (1, 1)), (3, True, 1, (2, 0)), (2, True, 3, (3, 0)), (5, False, 2, (4, 4))],
)
def test_the_convolution_is_pytorchs(kernel, causal, dilation, padding, torch, rng):
    functional = torch.nn.functional

    def on_sentence(x, weights):
        filters = weights["filters.weight"].reshape(kernel, 3, 6).permute(2, 1, 0)
        padded = functional.pad(x.T, padding)
        y = functional.conv1d(padded, filters, weights["filters.bias"], dilation=dilation)
        return functional.glu(y.T)

    layer = GatedConvolution(3, kernel, rng, causal=causal, dilation=dilation)
    assert_same_as_torch(torch, layer, on_sentence, rng)


def test_a_new_convolution_keeps_the_variance_of_small_inputs(rng):
    x = Tensor(rng.normal(0, 0.1, (200, 64)).astype(np.float32))
    y = GatedConvolution(64, 3, rng)(x, Layout.of([200]))
    assert y.data.var() / x.data.var() == pytest.approx(1, abs=0.1)
