"""Every tuned CPU piece against its reference."""

from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pytest

from minitransformer import nn, ops, optim, pieces
from minitransformer.autograd import Tensor, no_grad
from minitransformer.kernels.cpu import KERNELS, adam, cache, continuations, exponential, loss
from minitransformer.nn import attention, embedding, layers
from minitransformer.nn.layout import START
from minitransformer.randomness import Key
from minitransformer.search import beam, start_decoding
from minitransformer.training import consistency

TUNED = {kernel.replaces: kernel for kernel in KERNELS}
CONFIG = nn.ModelConfig(vocab_size=41, layers=2, d_model=12, d_ff=10, heads=3, d_k=5, d_v=2)
DROPOUTS = [{"rate": 0.3, "key": Key(1)}, {"rate": 0.3, "key": None}, {"rate": 0.0, "key": Key(1)}]


def frozen(rng, dtype, *shape, scale=1.0):
    """Read-only, so that a kernel that overwrites an input fails."""
    array = np.asarray(rng.normal(0, scale, shape), dtype)
    array.flags.writeable = False
    return array


def differentiate(function, rng, dtype, *shapes, scale=1.0, weights=(), **constants):
    leaves = [Tensor(frozen(rng, dtype, *s, scale=scale), requires_grad=True) for s in shapes]
    y = function(*leaves, **constants)
    y.backward(frozen(rng, dtype, *y.shape))
    return [y.data, *(leaf.grad for leaf in leaves), *(array.copy() for array in weights)]


def randomized(module, rng, dtype):
    """With no bias left at zero. Returns the flat gradients."""
    weights, gradients = module.flatten(dtype=dtype)
    weights += rng.normal(0, 0.2, weights.shape)
    return gradients


def embed(rng, dtype):
    ids, positions = np.array([START, 3, 3, 6, START, 3, 0]), np.array([0, 1, 2, 3, 0, 1, 2])
    for dropout in DROPOUTS:
        where = {"ids": ids, "positions": positions, **dropout}
        yield from differentiate(embedding.embed, rng, dtype, (7, 6), (5, 6), **where)
    # With a gradient buffer to add into, and with a table that is no leaf.
    layer = nn.Embedding(CONFIG, rng)
    gradients = randomized(layer, rng, dtype)
    for _ in range(2):
        layer(ids, positions, nn.Noise()).backward(frozen(rng, dtype, 7, 12))
    yield gradients
    yield from differentiate(
        lambda table, places: embedding.embed(table * 2, places, **where),
        rng,
        dtype,
        (7, 6),
        (5, 6),
    )


def linear(rng, dtype):
    for rows in ((1,), (7,), (2, 3)):
        yield from differentiate(layers.linear, rng, dtype, (*rows, 5), (5, 3), (3,))


def feed_forward(rng, dtype):
    yield from differentiate(
        partial(pieces.call, "feed_forward"), rng, dtype, (7, 5), (5, 9), (9,), (9, 5), (5,)
    )


def multi_head_attention(rng, dtype):
    layer = nn.MultiHeadAttention(CONFIG, rng)
    gradients = randomized(layer, rng, dtype)
    for lengths, others in (([3, 1, 5], [2, 7, 1]), ([4, 4], [3, 3]), ([1], [1])):
        own, other = nn.Layout.of(lengths), nn.Layout.of(others)
        x, memory = (sum(lengths), 12), (sum(others), 12)
        for scope in (nn.Scope(own, own), nn.Scope(own, own, causal=True)):
            yield from differentiate(
                lambda x, scope: layer(x, x, scope), rng, dtype, x, weights=[gradients], scope=scope
            )
        yield from differentiate(
            lambda x, memory, scope: attention.multi_head_attention(layer, x, memory, scope),
            *(rng, dtype, x, memory),
            weights=[gradients],
            scope=nn.Scope(own, other),
        )


def one_text(rng, dtype):
    """One new position, then several; the last scores are large enough to need the shift."""
    for count, scale in ((1, 1), (4, 1), (2, 9)):
        q, k, v = (
            Tensor(frozen(rng, dtype, *s, scale=scale)) for s in ((count, 15), (7, 15), (7, 6))
        )
        scope = nn.Scope(nn.Layout.of([count]), nn.Layout.of([7]))
        with no_grad():
            yield attention.attention(q, k, v, scope=scope, heads=3).data


def layer_norm(rng, dtype):
    yield from differentiate(ops.layer_norm, rng, dtype, (5, 7), (7,), (7,), eps=0.1)


def add_and_norm(rng, dtype):
    for dropout in DROPOUTS:
        shapes = (5, 7), (5, 7), (7,), (7,)
        yield from differentiate(
            partial(pieces.call, "add_and_norm"), rng, dtype, *shapes, **dropout
        )


def output_loss(rng, dtype):
    # Several blocks each way; then logits in the hundreds, whose exponentials need the shift.
    many = (loss.BLOCK_ROWS * 2 + 1, loss.TABLE_ROWS + 3, 1, 0.1)
    for tokens, vocabulary, scale, smoothing in ((1, 11, 1, 0.0), many, (9, 11, 8, 0.2)):
        targets = {"labels": rng.integers(0, vocabulary, tokens), "smoothing": smoothing}
        shapes = (tokens, 6), (vocabulary, 6)
        yield from differentiate(
            partial(pieces.call, "output_loss"), rng, dtype, *shapes, scale=scale, **targets
        )
        with no_grad():
            inputs = (Tensor(frozen(rng, dtype, *shape), requires_grad=True) for shape in shapes)
            yield pieces.call("output_loss", *inputs, **targets).data


def two_pass_loss(rng, dtype):
    # Several blocks and parts; then logits in the hundreds; then a weight that cannot divide.
    many = (loss.BLOCK_ROWS + 1, 300, 1, 0.1, 1.5)
    for tokens, vocabulary, scale, smoothing, weight in many, (9, 11, 8, 0, 0.1), (1, 5, 1, 0.1, 0):
        layer, terms = nn.Embedding(replace(CONFIG, vocab_size=vocabulary), rng), []
        constants = {"labels": rng.integers(0, vocabulary, tokens), "smoothing": smoothing}

        def total(a, b, table, layer=layer, terms=terms, **constants):
            layer.table = table
            found, term = consistency.two_pass_loss(layer, a, b, **constants)
            terms.append(term.data)
            return found

        shapes = (tokens, 12), (tokens, 12), (vocabulary, 12)
        yield from differentiate(
            total, rng, dtype, *shapes, scale=scale, weight=weight, **constants
        )
        yield from terms


def adam_update(rng, dtype):
    weights = rng.normal(size=adam.BLOCK + 7).astype(dtype)
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    for step in (1, 2, 3):
        gradient = frozen(rng, dtype, len(weights))
        constants = {"step": step, "rate": 0.1, "beta1": 0.8, "beta2": 0.9, "eps": 0.01}
        optim.adam_update(weights, gradient, mean, square, **constants)
    yield from (weights, mean, square)


def decoding(rng, dtype):
    """Beams that swap and sentences that leave, for longer than the cache's first size."""
    model = nn.Transformer(CONFIG)
    randomized(model, rng, dtype)
    source = nn.Tokens.of([rng.integers(2, 41, n).tolist() for n in (3, 1, 6, 2, 4)])
    tokens = np.full((5, 1), START)
    with no_grad():
        decoder = start_decoding(model, source)
        for step in range(41):
            yield decoder.step(tokens)
            going = np.arange(len(tokens))
            going = np.delete(going, step % 2) if step in (2, 5, 38) else going
            decoder.select(going, rng.integers(0, tokens.shape[1], (len(going), 3)))
            tokens = rng.integers(2, 41, (len(going), 3))


def decoding_in_runs(rng, dtype):
    """More rows and source tokens than one run holds; then scores whose exponentials overflow."""
    for sentences, sharpness in ((cache.RUN_SOURCE_TOKENS // 3, 1), (3, 12)):
        model = nn.Transformer(CONFIG)
        randomized(model, rng, dtype)
        for layer in model.decoder:
            layer.self_attention.query.weight.data *= sharpness
            layer.self_attention.key.weight.data *= sharpness
        lengths = rng.integers(1, 9, sentences)
        source = nn.Tokens.of([rng.integers(2, 41, n).tolist() for n in lengths])
        tokens = np.full((sentences, 1), START)
        with no_grad():
            decoder = start_decoding(model, source)
            for _ in range(3):
                yield decoder.step(tokens)
                going = np.arange(1, len(tokens))
                decoder.select(going, rng.integers(0, tokens.shape[1], (len(going), 3)))
                tokens = rng.integers(2, 41, (len(going), 3))


def beam_search(rng, dtype):
    """Several runs, a last block of logits that is not full, and a beam wider than a vocabulary."""
    large = 2 * continuations.GROUPS + 5, cache.RUN_ROWS // 2, 3
    for vocabulary, sentences, width in (large, (6, 4, 9)):
        model = nn.Transformer(replace(CONFIG, vocab_size=vocabulary))
        randomized(model, rng, dtype)
        lengths = rng.integers(1, 6, sentences)
        source = nn.Tokens.of([rng.integers(2, vocabulary, n).tolist() for n in lengths])
        with no_grad():
            outputs = beam.beam_search(cache.InPlaceDecoder(model, source), lengths + 2, width, 0.6)
        yield [len(output) for output in outputs]
        yield [token for output in outputs for token in output]


def best_continuations(rng, dtype):
    for width, size, scale in ((1, 7, 1), (3, 7, 1), (4, 333, 3), (2, 1000, 100)):
        logits, scores = rng.normal(0, scale, (3, width, size)), -rng.random((3, width))
        logits[0, 0, 1] = logits.max() + 1  # the likeliest token is a banned one
        yield from beam.best_continuations(logits.astype(dtype), scores, 4, [0, 1])
    # All tied, and the earliest win.
    yield from beam.best_continuations(np.zeros((2, 3, 50), dtype), np.zeros((2, 3)), 4, [0, 1])


CASES = {
    case.__name__: case
    for case in (embed, linear, feed_forward, multi_head_attention, layer_norm, add_and_norm)
}
CASES |= {"output_loss": output_loss, "adam_update": adam_update, "attention": one_text}
CASES |= {"start_decoding": lambda *given: chain(decoding(*given), decoding_in_runs(*given))}
CASES |= {"two_pass_loss": two_pass_loss}
CASES |= {"best_continuations": best_continuations, "beam_search": beam_search}


def results(name, table, dtype):
    with pieces.only(table):
        return [np.array(x) for x in CASES[name](np.random.default_rng(0), dtype)]


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-4)])
@pytest.mark.parametrize("name", TUNED)
def test_a_tuned_piece_matches_its_reference(name, dtype, tolerance):
    calls = []

    def counted(*args, **kwargs):
        calls.append(name)
        return TUNED[name].function(*args, **kwargs)

    tuned, reference = results(name, {name: counted}, dtype), results(name, {}, dtype)

    assert calls
    for found, expected in zip(tuned, reference, strict=True):
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        assert abs(found - expected).max() <= tolerance * max(1, abs(expected).max())


@pytest.mark.parametrize("name", ["output_loss", "best_continuations", "beam_search"])
def test_so_it_does_in_the_base_that_this_processor_does_not_use(name, monkeypatch):
    monkeypatch.setattr(exponential, "IN_BASE_2", not exponential.IN_BASE_2)

    test_a_tuned_piece_matches_its_reference(name, np.float64, 1e-11)


@pytest.mark.parametrize("name", ["best_continuations", "beam_search"])
def test_so_it_does_when_the_logits_come_a_block_at_a_time(name, monkeypatch):
    monkeypatch.setattr(continuations, "BLOCK_ELEMENTS", 1)

    test_a_tuned_piece_matches_its_reference(name, np.float64, 1e-11)


@pytest.mark.parametrize("name", TUNED)
def test_a_kernel_covers_every_piece_that_it_bypasses(name):
    """Or a learner's version of that piece would silently not run."""

    def calls(table):
        counts = dict.fromkeys(pieces.REFERENCES, 0)

        def counting(piece, function):
            def counted(*args, **kwargs):
                counts[piece] += 1
                return function(*args, **kwargs)

            return counted

        results(name, {p: counting(p, f) for p, f in (pieces.REFERENCES | table).items()}, float)
        return counts

    reference, tuned = calls({}), calls({name: TUNED[name].function})

    assert {piece for piece in reference if tuned[piece] < reference[piece]} <= TUNED[name].covers
    assert TUNED[name].covers <= pieces.REFERENCES.keys()


def test_a_kernel_steps_aside_for_a_piece_that_it_covers():
    table = pieces.choose(KERNELS, {"relu": print, "embed": len})

    assert "feed_forward" not in table
    assert (table["relu"], table["embed"]) == (print, len)
    assert table["linear"] is TUNED["linear"].function
