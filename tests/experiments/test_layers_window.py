"""Attention within a window is full attention under a band mask, at a linear cost."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minitransformer import pieces
from minitransformer.autograd import Tensor
from minitransformer.experiments.layers.attention import windowed_attention
from minitransformer.experiments.layers.kinds import TIMED, build, multiply_adds
from minitransformer.nn import Layout
from minitransformer.nn.attention import merge_heads, scaled_dot_product_attention, split_heads


def output_and_gradients(function, *arrays):
    inputs = [Tensor(array, requires_grad=True) for array in arrays]
    y = function(*inputs)
    y.backward(np.random.default_rng(1).normal(size=y.shape))
    return [y.data, *(x.grad for x in inputs)]


def assert_same(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-10)


@given(st.lists(st.integers(1, 12), min_size=1, max_size=4), st.integers(1, 14), st.integers(1, 3))
def test_values_and_gradients_are_full_attentions_under_a_band_mask(lengths, reach, heads):
    rng, rows = np.random.default_rng(0), np.arange(sum(lengths))
    arrays = [rng.normal(size=(len(rows), heads * width)) for width in (2, 2, 3)]
    sentence = np.repeat(range(len(lengths)), lengths)
    band = (abs(rows[:, None] - rows) <= reach) & (sentence[:, None] == sentence)

    def full(*qkv):
        by_head = (split_heads(x[None], heads) for x in qkv)
        return merge_heads(scaled_dot_product_attention(*by_head, band))[0]

    def windowed(*qkv):
        return windowed_attention(*qkv, layout=Layout.of(lengths), heads=heads, reach=reach)

    assert_same(output_and_gradients(windowed, *arrays), output_and_gradients(full, *arrays))


def test_a_window_must_hold_a_neighbour():
    x = Tensor(np.ones((3, 2)))
    with pytest.raises(ValueError, match="at least 1"):
        windowed_attention(x, x, x, layout=Layout.of([3]), heads=1, reach=0)


def test_the_three_attention_layers_agree_when_the_window_holds_the_sentence(table, rng):
    x, layout = rng.normal(size=(10, 128)), Layout.of([5, 5])

    def results(kind):
        layer = build(kind, 128, reach=4, dtype=np.float64)
        found = output_and_gradients(lambda x: layer(x, layout), x)
        return found + [weight.grad for weight in layer.parameters().values()]

    assert_same(results("attention"), results("fused"))
    assert_same(results("windowed"), results("fused"))


def costs(kind, length, width=8):
    """Of both passes: multiply-adds in the forward products, and the peak of memory."""
    layer, layout, products = build(kind, width, reach=4), Layout.of([length]), []

    def matmul(a, b):
        y, backward = pieces.REFERENCES["matmul"](a, b)
        products.append(y.size * a.shape[-1])
        return y, backward

    x = Tensor(np.ones((length, width), np.float32), requires_grad=True)
    tracemalloc.start()
    try:
        with pieces.using({"matmul": matmul}):
            layer(x, layout).backward(x.data)
        return np.array([sum(products), tracemalloc.get_traced_memory()[1]])
    finally:
        tracemalloc.stop()


def test_work_and_memory_grow_as_the_length_and_without_a_window_as_its_square():
    work, memory = costs("windowed", 4096) / costs("windowed", 256)
    assert work == 16
    assert 8 < memory < 17
    assert all(costs("attention", 1024) / costs("attention", 256) > 13)


@pytest.mark.parametrize("kind", TIMED)
def test_the_formula_for_multiply_adds_is_the_count(kind):
    assert multiply_adds(kind, build(kind, 8, reach=4), 8, 20) == costs(kind, 20)[0]
