"""Whatever a user changes, the fast path gives what the plain path gives, and the change shows."""

import copy

import numpy as np
import pytest

from minitransformer import UserError, nn, ops, optim, pieces
from minitransformer.autograd import Tensor, no_grad
from minitransformer.kernels.devices import CPU
from minitransformer.kernels.verify import verified
from minitransformer.nn.module import contents
from minitransformer.randomness import Key
from minitransformer.search import UncachedDecoder, beam_search, greedy_search, start_decoding
from tests.toys import sentences, toy_model

SIZES = {"max_length": 9}
SOURCES, TARGETS = (sentences(np.random.default_rng(n), 3 + n, 7, 1, 6 - n) for n in (0, 1))
LIMITS = np.array([8, 9, 3, 6])


def outcome(model, table, start):
    with pieces.only(table):
        _, gradients = model.flatten(dtype=np.float64)
        loss = model.loss(nn.Batch.of(SOURCES, TARGETS), nn.Noise(0.2, Key(0)), 0.1)
        loss.backward()
        with no_grad():
            source = nn.Tokens.of(SOURCES)
            outputs = [
                greedy_search(start(model, source), LIMITS),
                beam_search(start(model, source), LIMITS, 3, 0.6),
            ]
    return np.append(gradients, loss.data), outputs


def assert_fast_is_plain(model, own, norm):
    """Without `verified`, so that the kernels have to step aside by themselves."""
    table = CPU.table(own)
    if "topological_order" in own:  # a wrong walk meets other nodes in a fused graph
        table = verified(table, model, np, training=True)
    fast, fast_outputs = outcome(model, table, start_decoding)
    plain, plain_outputs = outcome(model, own, UncachedDecoder)
    np.testing.assert_allclose(fast, plain, rtol=1e-8, atol=1e-9)
    assert fast_outputs == plain_outputs
    before = outcome(toy_model(norm=norm, **SIZES)[0], {}, start_decoding)[0]
    assert fast.shape != before.shape or not np.allclose(fast, before)


def bent(value):
    if isinstance(value, tuple):  # an op's output and backward
        return bent(value[0]), value[1]
    return value * 0.8 + 0.05


def bending(reference):
    return lambda *args, **kwargs: bent(reference(*args, **kwargs))


REF = pieces.REFERENCES
CHANGES = {
    "topological_order": lambda root: REF["topological_order"](root)[-1:],
    "backpropagate": lambda root, gradient: REF["backpropagate"](root, 2 * gradient),
    "named_parameters": lambda module: dict(reversed(REF["named_parameters"](module).items())),
    "keep_mask": lambda *given: ~REF["keep_mask"](*given),
    "padding_mask": lambda real: REF["padding_mask"](real & (np.arange(real.shape[1]) != 1)),
    # A window, which only a position beyond it can show.
    "causal_mask": lambda at: REF["causal_mask"](at) & (at[:, None] - at < 4),
    "shift_right": lambda *given: np.minimum(REF["shift_right"](*given), 9),
    "pack_layout": lambda lengths: (*(a := REF["pack_layout"](lengths))[:2], a[2] // 2, *a[3:]),
}
NOT_IN_THE_TRANSFORMER = {"subtract", "power", "reduce_sum", "exp", "log", "tanh", "sigmoid"}
NOT_IN_THE_TRANSFORMER |= {"causal_stack"}


@pytest.mark.parametrize("name", sorted(pieces.MODEL - NOT_IN_THE_TRANSFORMER - {"build"}))
def test_changing_each_piece(name):
    norm = "pre" if name in ("layer_norm", "linear", "feed_forward") else "post"
    own = {name: CHANGES.get(name) or bending(REF[name])}
    assert_fast_is_plain(toy_model(norm=norm, **SIZES)[0], own, norm)


def parts(norm):
    model = toy_model(norm=norm, **SIZES)[0]
    found = [name for name, part in contents(model) if isinstance(part, nn.Module)]
    return [(norm, name) for name in found if ".0" not in name]  # the last layer of each stack


def with_a_subclass(model, path, method, change):
    part = dict(contents(model))[path]
    part.extra = nn.parameter(np.full(1, 0.3))

    def changed(self, *args, **kwargs):
        return change(self, getattr(base, method)(self, *args, **kwargs))

    base = type(part)
    part.__class__ = type("Mine", (base,), {method: changed})
    return model


@pytest.mark.parametrize(
    ("norm", "path", "method"),
    [
        *((norm, path, "__call__") for norm, path in parts("post")),
        *((norm, path, "__call__") for norm, path in parts("pre") if path.endswith("norm")),
        *(("post", "", method) for method in ("encode", "decode")),
        ("post", "embedding", "logits"),
    ],
)
def test_subclassing_each_layer(norm, path, method):
    model = toy_model(norm=norm, **SIZES)[0]
    with_a_subclass(model, path, method, lambda self, y: y + ops.tanh(y) * self.extra)
    assert_fast_is_plain(model, {}, norm)
    assert abs(dict(contents(model))[path].extra.grad) > 1e-6


class Smoothing(nn.DecoderLayer):
    """Adds the previous position's row: a causal convolution, which no key-value cache holds."""

    def __call__(self, x, memory, prefix, source, noise):
        layout = prefix.queries
        previous = x[np.maximum(np.arange(len(x)) - 1, 0)] * (layout.positions > 0)[:, None]
        return super().__call__(x + previous * self.share, memory, prefix, source, noise)


def test_a_model_that_cannot_be_cached_is_decoded_in_full(capsys):
    model = toy_model(**SIZES)[0]
    layer = model.decoder[0]
    layer.__class__, layer.share = Smoothing, nn.parameter(np.zeros(12))
    with no_grad():  # at zero the weight hides the change, but it will not stay there
        assert isinstance(start_decoding(model, nn.Tokens.of(SOURCES)), UncachedDecoder)
    assert not layer.share.data.any()
    layer.share.data += 0.7
    assert_fast_is_plain(model, {}, "post")
    assert capsys.readouterr().err.count("Decoding without a cache") == 1


def test_a_change_that_can_be_cached_is(capsys):
    model = with_a_subclass(
        toy_model(**SIZES)[0], "decoder.0.self_attention.key", "__call__", bent_by
    )
    with no_grad(), pieces.using(CPU.table()):
        assert not isinstance(start_decoding(model, nn.Tokens.of(SOURCES)), UncachedDecoder)
    assert capsys.readouterr().err == ""


def bent_by(self, y):
    return y * self.extra


@pytest.mark.parametrize(
    ("target", "name", "edit", "found"),
    [
        (ops, "relu", ops.gelu, "the logits"),
        (
            REF["cross_entropy"].__globals__,
            "smoothed_targets",
            lambda x, *_: 0 * x + 0.1,
            "the loss",
        ),
        (REF["adam_update"].__globals__, "array_module", lambda _: Squares, "adam_update"),
    ],
)
def test_an_edit_to_the_source_turns_the_kernels_off(
    target, name, edit, found, monkeypatch, capsys
):
    model = toy_model(np.float32, **SIZES)[0]
    assert verified(CPU.table(), model, np, training=True) == CPU.table()
    monkeypatch.setitem(target if isinstance(target, dict) else vars(target), name, edit)
    assert verified(CPU.table(), model, np, training=True) == {}
    assert f"differ from it in {found}" in capsys.readouterr().err


class Squares:
    sqrt = np.square


def test_a_wrong_gradient_in_a_kernel_is_found(capsys):
    def doubled(x, *weights):
        y = CPU.table()["feed_forward"](x, *weights)
        return 2 * y - y.detach()

    model = with_a_subclass(toy_model(np.float32)[0], "embedding", "__call__", bent_by)
    weights = copy.deepcopy({name: w.data for name, w in model.all_weights().items()})
    table = pieces.choose([*CPU.kernels, pieces.Kernel("feed_forward", doubled)], {})
    assert verified(table, model, np, training=True) == {}
    assert "differ from it in the gradient of" in capsys.readouterr().err
    assert verified(CPU.table(), model, np, training=True) == CPU.table()
    assert all((w.data == weights[name]).all() for name, w in model.all_weights().items())


def test_weights_that_will_not_learn_are_named_or_refused(capsys):
    model = with_a_subclass(toy_model(np.float32)[0], "embedding", "__call__", lambda _, y: y)
    verified(CPU.table(), model, np, training=True)
    assert "no gradient reaches embedding.extra." in capsys.readouterr().err
    loose = Tensor(np.ones(12, np.float32), requires_grad=True)
    with_a_subclass(model, "encoder.0", "__call__", lambda _, y: y * loose)
    with pytest.raises(UserError, match=r"shape \(12,\).*--model"):
        verified(CPU.table(), model, np, training=True)


@pytest.mark.parametrize(
    ("path", "shift", "warnings"),
    [("decoder.0", 0, []), ("decoder.0", 1, ["not causal", "mixes"]), ("encoder.0", 1, ["mixes"])],
)
def test_a_leak_is_named(path, shift, warnings, capsys):
    def with_the_next_row(self, y):
        return y + y[np.roll(np.arange(len(y)), -shift)] * self.extra

    model = with_a_subclass(toy_model(np.float32)[0], path, "__call__", with_the_next_row)
    verified(CPU.table(), model, np, training=True)
    said = capsys.readouterr().err
    assert [each for each in ("not causal", "mixes") if each in said] == warnings


def test_nested_blocks_add_up_and_no_kernel_bypasses_either():
    relu, softmax = bending(REF["relu"]), bending(REF["softmax"])
    both = CPU.table({"relu": relu, "softmax": softmax})
    for tables in (
        ({"relu": relu}, CPU.table(), {"softmax": softmax}),
        (CPU.table(), {"softmax": print}, {"relu": relu, "softmax": softmax}),
    ):
        with pieces.using(tables[0]), pieces.using(tables[1]), pieces.using(tables[2]):
            assert pieces.stand_ins() == both
    with pieces.using({"adam_update": print}), pieces.using(CPU.table()):
        assert optim.adam_update() is None  # print, and not the kernel
    with pytest.raises(UserError, match=r"no piece 'sofmax'\. Did you mean 'softmax'"):
        pieces.using({"sofmax": softmax})
