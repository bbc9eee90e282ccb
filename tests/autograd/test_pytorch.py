"""Each op against PyTorch's, forward and backward, on random shapes and at the ends of float32.

PyTorch computes in float64, so it gives the true value wherever float32 can hold that.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

from minitransformer import ops
from minitransformer.autograd import Tensor

torch = pytest.importorskip("torch", reason="needs the extra `oracles`")
F, LARGEST = torch.nn.functional, float(np.finfo(np.float32).max)
ENDS = [0, 1e-45, 1e-38, 1e-20, 1e-8, 1, 5.5, 10, 17, 20, 50, 87, 104, 1e4, 1e13, 1e20, LARGEST]
ENDS = np.array([*ENDS, *(-x for x in ENDS)], np.float32)


def both(function):
    return function, function


def labels(x):
    return np.arange(x.shape[0]) % x.shape[1]


def rows(x):
    return x.reshape(-1, x.shape[-1])


def loss(smoothing):
    def theirs(x):
        targets = torch.tensor(labels(rows(x)))
        return F.cross_entropy(rows(x), targets, reduction="sum", label_smoothing=smoothing)

    return lambda x: ops.cross_entropy(rows(x), labels(rows(x)), smoothing), theirs


# Ours, then PyTorch's.
OF_ONE_NUMBER = {
    "relu": (ops.relu, torch.relu),
    "exp": (ops.exp, torch.exp),
    "log": (ops.log, torch.log),
    "sqrt": (ops.sqrt, torch.sqrt),
    "tanh": (ops.tanh, torch.tanh),
    "sigmoid": (ops.sigmoid, torch.sigmoid),
    "silu": (ops.silu, F.silu),
    "gelu": (ops.gelu, lambda x: F.gelu(x, approximate="tanh")),
    "abs": (ops.abs, torch.abs),
    "negative": both(lambda x: -x),
    **{f"power {n}": both(lambda x, n=n: x**n) for n in (0, 1, 2, 0.5, -1)},
    "exponent": both(lambda x: 2**x),
}
OF_TWO_NUMBERS = {
    "add": both(lambda a, b: a + b),
    "subtract": both(lambda a, b: a - b),
    "multiply": both(lambda a, b: a * b),
    "divide": both(lambda a, b: a / b),
    "where": (lambda a, b: ops.where(a > b, a, b), lambda a, b: torch.where(a > b, a, b)),
}
OF_A_ROW = {
    "softmax": (ops.softmax, lambda x: x.softmax(-1)),
    "log_softmax": (ops.log_softmax, lambda x: x.log_softmax(-1)),
    "cross_entropy": loss(0.0),
    "max": (lambda x: x.max(-1), lambda x: x.amax(-1)),
}
OF_ARRAYS = {
    "exponentiate": both(lambda a, b: abs(a) ** b),
    "matmul": both(lambda a, b: a @ b + (b @ b) * (a @ b[:, None])[..., 0]),
    "sum, mean": both(lambda a, b: a.sum(dim=0, keepdim=True) + a.mean(dim=-1).sum() * b),
    "smoothed": tuple(lambda a, b, f=f: f(a * b) for f in loss(0.2)),
    "softmax of columns": (lambda a, b: ops.softmax(a * b, 0), lambda a, b: (a * b).softmax(0)),
    "layer_norm": (
        lambda a, b: ops.layer_norm(a, b, -b, eps=0.1),
        lambda a, b: F.layer_norm(a, b.shape, b, -b, eps=0.1),
    ),
    "mask_scores": (
        lambda a, b: ops.softmax(ops.mask_scores(a, allowed=b >= b[0])),
        lambda a, b: a.masked_fill(b < b[0], -np.inf).softmax(-1),
    ),
    "gather": both(lambda a, b: a[[0, -1, 0]][..., ::2] * b[::2]),
    "transpose": both(lambda a, b: (a * b)[None, None].transpose(1, -1).reshape(-1)),
    "joining": (
        lambda a, b: ops.concatenate([ops.stack([a, a * b], -1), a[..., None]], -1),
        lambda a, b: torch.cat([torch.stack([a, a * b], -1), a[..., None]], -1),
    ),
}


def compare(pair, arrays, rng, atol):
    """Wherever PyTorch's result is a number, ours is that number in float32."""
    ours = [Tensor(x.astype(np.float32), requires_grad=True) for x in arrays]
    theirs = [torch.tensor(x.data, dtype=torch.float64, requires_grad=True) for x in ours]
    with np.errstate(all="ignore"):
        y, expected = pair[0](*ours), pair[1](*theirs)
        dy = np.asarray(rng.uniform(0.5, 1, y.shape), np.float32)
        y.backward(dy)
        expected.backward(torch.tensor(dy))
        results = [(y.data, expected.detach())]
        results += [
            (a.grad, b.grad) for a, b in zip(ours, theirs, strict=True) if a.grad is not None
        ]
        assert [a.grad is None for a in ours] == [b.grad is None for b in theirs]
        for found, true in results:
            true = true.numpy().astype(np.float32)
            assert (found.shape, found.dtype) == (true.shape, true.dtype)
            known = ~np.isnan(true)
            np.testing.assert_allclose(found[known], true[known], rtol=1e-4, atol=atol)


@pytest.mark.parametrize("name", OF_ONE_NUMBER | OF_TWO_NUMBERS | OF_A_ROW | OF_ARRAYS)
@settings(max_examples=8)
@given(shape=array_shapes(max_dims=3, max_side=4), seed=st.integers(0, 2**16))
def test_ordinary_numbers_in_any_shape(name, shape, seed):
    rng = np.random.default_rng(seed)
    arrays = [rng.normal(size=shape), rng.normal(size=shape[-1:])]
    if name in OF_TWO_NUMBERS or name in OF_ARRAYS:
        compare((OF_TWO_NUMBERS | OF_ARRAYS)[name], arrays, rng, 2e-5)
    else:
        compare((OF_ONE_NUMBER | OF_A_ROW)[name], arrays[:1], rng, 2e-5)


@pytest.mark.parametrize("name", OF_ONE_NUMBER)
def test_the_ends_of_float32(name, rng):
    compare(OF_ONE_NUMBER[name], [ENDS], rng, 2e-6)


@pytest.mark.parametrize("name", OF_TWO_NUMBERS)
def test_each_pair_of_ends(name, rng):
    ends = ENDS[abs(ENDS) > 1e-30] if name == "divide" else ENDS
    compare(OF_TWO_NUMBERS[name], np.meshgrid(ends, ends), rng, 2e-6)


@pytest.mark.parametrize("name", OF_A_ROW)
def test_rows_of_ends_and_of_minus_infinity(name, rng):
    for first in ENDS:
        for second in -LARGEST, -1e4, 0, first, 1e20, -np.inf:
            compare(OF_A_ROW[name], [np.array([[first, second, -np.inf]])], rng, 2e-6)


def test_a_tiny_sigmoid_keeps_its_digits(rng):
    log_sigmoid = lambda x: ops.log(ops.sigmoid(x)), F.logsigmoid
    compare(log_sigmoid, [np.linspace(-85, 5, 181)], rng, 2e-6)


def test_a_learned_exponent_at_zero(rng):
    compare(both(lambda a, b: a**b), np.meshgrid([0.0, 0.5, 2.0], [0.0, 1.0, 2.0]), rng, 2e-6)
