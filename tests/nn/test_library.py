"""The functions and methods that a PyTorch user reaches for."""

import numpy as np
import pytest

from minitransformer import nn, ops
from minitransformer.autograd import Tensor, check_gradients
from minitransformer.optim import Adam

MASK = np.array([True, False, True, True])
# Ours, PyTorch's, and the inputs' shapes.
CASES = {
    "concatenate": (
        lambda *xs: ops.concatenate([*xs, xs[0]], axis=-2),
        lambda t, *xs: t.cat([*xs, xs[0]], -2),
        [(2, 3, 4), (2, 1, 4)],
    ),
    "stack": (lambda *xs: ops.stack(xs, -1), lambda t, *xs: t.stack(xs, -1), [(2, 3), (2, 3)]),
    "where": (
        lambda a, b: ops.where(a > 0, a, b) + ops.where(MASK, 2.0, b),
        lambda t, a, b: t.where(a > 0, a, b) + t.where(t.tensor(MASK), 2.0, b),
        [(3, 4), (4,)],
    ),
    "max": (
        lambda x: x.max((0, 2)) + ops.max(x) + x.max(-1, keepdims=True).sum(),
        lambda t, x: x.amax((0, 2)) + x.max() + x.amax(-1).sum(),
        [(2, 3, 4)],
    ),
    "sqrt, abs": (lambda x: ops.sqrt(ops.abs(x)), lambda t, x: x.abs().sqrt(), [(3, 4)]),
    "gelu": (ops.gelu, lambda t, x: t.nn.functional.gelu(x, approximate="tanh"), [(3, 4)]),
    "silu": (ops.silu, lambda t, x: t.nn.functional.silu(x), [(3, 4)]),
    "softmax": (
        lambda x: ops.softmax(x, axis=0) + ops.log_softmax(x, -2) + ops.softmax(x, 2),
        lambda t, x: x.softmax(0) + x.log_softmax(-2) + x.softmax(2),
        [(2, 3, 4)],
    ),
    "layer_norm": (
        lambda x, g, b: ops.layer_norm(x, g, b) + ops.layer_norm(x[0, 0], g, b),
        lambda t, x, g, b: sum(t.nn.functional.layer_norm(y, (4,), g, b) for y in (x, x[0, 0])),
        [(2, 3, 4), (4,), (4,)],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_gradients_and_dtype(name, table, rng):
    ours, _, shapes = CASES[name]
    arrays = [rng.normal(size=shape) for shape in shapes]
    check_gradients(ours, *arrays, tolerance=1e-5)
    y = ours(*(Tensor(a.astype(np.float32), requires_grad=True) for a in arrays))
    y.sum().backward()
    assert y.dtype == np.float32


@pytest.mark.parametrize("name", CASES)
def test_values_equal_pytorchs(name, rng):
    torch = pytest.importorskip("torch", reason="needs the extra `oracles`")
    ours, theirs, shapes = CASES[name]
    arrays = [rng.normal(size=shape) for shape in shapes]
    expected = theirs(torch, *map(torch.tensor, arrays)).numpy()
    np.testing.assert_allclose(ours(*map(Tensor, arrays)).data, expected, atol=1e-12, strict=True)


def test_a_tie_shares_the_gradient_of_max():
    x = Tensor(np.array([2.0, 1.0, 2.0]), requires_grad=True)
    x.max().backward()
    assert x.grad.tolist() == [0.5, 0, 0.5]


def test_a_tensor_as_a_python_value():
    x = Tensor(np.array([[0.0, 2.0]] * 3), requires_grad=True)
    assert (len(x), x.ndim, x[0, 1].item(), float(x.sum())) == (3, 2, 2.0, 6.0)
    assert not x[0, 0] and x[0, 1] and (x == 0).tolist() == [[True, False]] * 3
    (x * x.detach()).sum().backward()
    assert (x.grad == x.data).all() and x in {x}
    with pytest.raises(ValueError, match="ambiguous"):
        bool(x)
    with pytest.raises(TypeError, match="cut the graph"):
        np.concatenate([x, x])


class Nested(nn.Module):
    def __init__(self, rng):
        self.pair = (nn.Linear(3, 3, rng).freeze(), {"last": nn.Linear(3, 2, rng)})

    def __call__(self, x):
        return self.pair[1]["last"](self.pair[0](x))


def test_frozen_weights_are_saved_and_a_loaded_model_goes_on_learning(rng, tmp_path):
    first, second, x = Nested(rng), Nested(rng), Tensor(np.ones((1, 3), np.float32))
    assert list(first.parameters()) == ["pair.1.last.weight", "pair.1.last.bias"]
    adam = Adam(*second.flatten())
    first.save(tmp_path / "weights.safetensors")
    second.load(tmp_path / "weights.safetensors")
    assert (second(x).data == first(x).data).all()
    second(x).sum().backward()
    adam.step(0.1)
    same = [(w.data == second.all_weights()[n].data).all() for n, w in first.all_weights().items()]
    assert same == [True, True, False, False]
    assert len(first.unfreeze().parameters()) == 4


def test_layers_take_padded_batches_too(table, rng):
    config = nn.ModelConfig(d_model=4, d_ff=6)
    layer, around = nn.FeedForward(config, rng), nn.Residual(config)
    layer.flatten(dtype=float), around.flatten(dtype=float)
    check_gradients(lambda x: around(x, layer, nn.Noise()), rng.normal(size=(2, 3, 4)))
