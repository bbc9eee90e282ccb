"""Every kernel beside its reference: what first use and `minitransformer doctor` run on a GPU.

A case is ordinary model code. It runs once as written on the host and once with the kernels on
the card, from the same numbers and with the same dropout masks. Sizes are odd wherever they may be.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from minitransformer import ops, optim, pieces
from minitransformer.autograd import no_grad
from minitransformer.backend import Array, to_host
from minitransformer.guard.comparison import Tolerance
from minitransformer.kernels.cuda import KERNELS, dropout, epilogues
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.checking import library_cases, step_cases
from minitransformer.kernels.cuda.checking.bench import Bench
from minitransformer.kernels.cuda.first_use import Check, Verdict
from minitransformer.kernels.cuda.launcher import FLOAT32
from minitransformer.kernels.cuda.precision import Precision, cast, computing_in, dtype_named
from minitransformer.messages import UserError
from minitransformer.nn import (
    Batch,
    Layout,
    ModelConfig,
    MultiHeadAttention,
    Noise,
    Scope,
    Tokens,
    Transformer,
    embedding,
    layers,
)
from minitransformer.randomness import Key
from minitransformer.search import beam, start_decoding

# The largest error allowed, as a share of the largest number in the reference's array.
TOLERANCES = {"float32": 5e-5, "float16": 5e-3, "bfloat16": 4e-2}
KEY = Key(seed=1, step=2, site=3)


def check_embed(bench: Bench, width: int = 264) -> list[Array]:
    table, places = bench.tensor(13, width, spread=0.1), bench.tensor(7, width)
    ids, positions = bench.ids(-1, 12, 301), bench.ids(0, 7, 301)
    y = embedding.embed(table, places, ids=ids, positions=positions, rate=0.3, key=KEY)
    return bench.results(y, table, places)


def check_linear(bench: Bench, rows: int = 77) -> list[Array]:
    inputs = bench.tensor(rows, 24), bench.tensor(24, 264, spread=0.2), bench.tensor(264)
    return bench.results(layers.linear(*inputs), *inputs)


def check_feed_forward(bench: Bench) -> list[Array]:
    inputs = [bench.coarse(*shape) for shape in ((45, 24), (24, 56), (56, 24), (24,))]
    inputs.insert(2, bench.coarse(56, shift=1 / 32))  # at exactly 0, a ReLU may have either slope
    return bench.results(pieces.call("feed_forward", *inputs), *inputs)


def check_attention(
    bench: Bench,
    queries: tuple[int, ...] = (1, 35, 16, 17),
    keys: tuple[int, ...] | None = None,
    causal: bool = False,
    d_k: int = 64,
    d_v: int = 64,
) -> list[Array]:
    layer = MultiHeadAttention(ModelConfig(d_model=40, heads=3, d_k=d_k, d_v=d_v), bench.rng)
    bench.place(layer)
    x = bench.tensor(sum(queries), 40, spread=1.5)
    memory = bench.tensor(sum(keys), 40, spread=1.5) if keys else x
    layouts = (Layout.of(list(lengths), bench.xp) for lengths in (queries, keys or queries))
    y = layer(x, memory, Scope(next(layouts), next(layouts), causal))
    # The key bias has no gradient but rounding noise.
    weights = [weight for weight in layer.parameters().values() if weight is not layer.key.bias]
    return bench.results(y, x, memory, *weights)


def check_layer_norm(bench: Bench, width: int = 264) -> list[Array]:
    inputs = bench.tensor(11, width), bench.tensor(width), bench.tensor(width)
    x = cast(inputs[0], bench.dtype) if bench.on_card else inputs[0]
    return bench.results(ops.layer_norm(x, *inputs[1:]), *inputs)


def check_add_and_norm(bench: Bench, rows: int = 37, width: int = 264) -> list[Array]:
    inputs = [bench.tensor(*shape) for shape in ((rows, width), (rows, width), (width,), (width,))]
    return bench.results(pieces.call("add_and_norm", *inputs, rate=0.3, key=KEY), *inputs)


def check_add_dropped(bench: Bench) -> list[Array]:
    inputs = bench.tensor(37, 72), bench.tensor(37, 72)
    return bench.results(layers.add_dropped(*inputs, rate=0.3, key=KEY), *inputs)


def check_dropout(bench: Bench) -> list[Array]:
    return [ops.keep_mask(bench.array(7, 331), 0.3, KEY)]


def check_output_logits(bench: Bench) -> list[Array]:
    inputs = bench.tensor(8, 24), bench.tensor(101, 24)
    return bench.results(embedding.output_logits(*inputs), *inputs)


def check_output_loss(bench: Bench, rows: int = 19, vocabulary: int = 2101) -> list[Array]:
    inputs = bench.tensor(rows, 24), bench.tensor(vocabulary, 24, spread=0.3)
    loss = pieces.call("output_loss", *inputs, labels=bench.ids(0, vocabulary, rows), smoothing=0.1)
    return bench.results(loss, *inputs)


def check_adam(bench: Bench) -> list[Array]:
    weights, mean, square = (bench.xp.zeros(2053, FLOAT32) for _ in range(3))
    for step in (1, 2, 3):
        arrays = weights, bench.array(2053, spread=0.01), mean, square
        optim.adam_update(*arrays, step=step, rate=0.01, beta1=0.9, beta2=0.98, eps=1e-3)
    return [weights, mean, square]


def check_continuations(bench: Bench, vocabulary: int = 1101) -> list[Array]:
    logits = bench.rng.normal(0, 3, (3, 2, vocabulary)).astype(FLOAT32)
    logits[..., 0], logits[..., -1], logits[..., 2] = 20, 13, 13  # banned, and a tie
    scores = bench.rng.normal(0, 1, (3, 2))
    return list(beam.best_continuations(bench.xp.asarray(logits), scores, 6, [0, 1]))


def check_decoding(bench: Bench, d_k: int = 72, d_v: int = 24) -> list[Array]:
    model = Transformer(ModelConfig(45, layers=1, d_model=40, d_ff=56, heads=3, d_k=d_k, d_v=d_v))
    bench.place(model)
    with no_grad():
        decoder = start_decoding(model, Tokens.of(bench.sentences(9, 1, 6), bench.xp))
        logits = [decoder.step(np.full((3, 1), -1))]
        for step in range(8):
            sentences = np.array([0, 2]) if step == 5 else np.arange(len(logits[-1]))
            parents = bench.rng.integers(0, logits[-1].shape[1], (len(sentences), 4))
            decoder.select(sentences, parents)
            logits.append(decoder.step(bench.rng.integers(2, 45, parents.shape)))
    return logits


def small_model(bench: Bench, **changes: Any) -> Transformer:
    model = Transformer(ModelConfig(45, d_model=40, d_ff=56, heads=3, d_k=64, d_v=64, **changes))
    # Away from 0, where rounding would switch a ReLU and with it a whole share of the gradient.
    for name, weight in model.parameters().items():
        if ".inner." in name:
            weight.data[:] = np.resize([2, -2], 56) if name.endswith("bias") else weight.data / 10
    bench.place(model)
    return model


def check_model(bench: Bench) -> list[Array]:
    model = small_model(bench, layers=2)
    batch = Batch.of(bench.sentences(19, 1, 6, 9), bench.sentences(5, 18, 2, 11), bench.xp)
    loss = model.loss(batch, Noise(0.1, KEY), smoothing=0.1)
    loss.backward(bench.array())
    return [loss.data, bench.gradients]


Case = Callable[..., list[Array]]


def without_epilogues(case: Case, bench: Bench, **sizes: Any) -> list[Array]:
    """The kernels that take over at any size for which cuBLASLt offers no epilogue."""
    with epilogues.switched_off():
        return case(bench, **sizes)


# By the piece that each checks, and after a comma how.
IN_EVERY_PRECISION: dict[str, Case] = {
    "cuBLAS": library_cases.check_cublas,
    "cuBLASLt": library_cases.check_cublaslt,
    "matmul": step_cases.check_matmul,
    "casts": library_cases.check_casts,
    "embed": check_embed,
    "linear": check_linear,
    "linear, no epilogue": partial(without_epilogues, check_linear),
    "feed_forward": check_feed_forward,
    "feed_forward, no epilogue": partial(without_epilogues, check_feed_forward),
    "multi_head_attention, self": check_attention,
    "multi_head_attention, causal": partial(check_attention, causal=True),
    "multi_head_attention, cross": partial(check_attention, keys=(33, 2, 1, 16), d_k=24, d_v=40),
    "multi_head_attention, no epilogue": partial(without_epilogues, check_attention, queries=(9,)),
    "layer_norm": check_layer_norm,
    "add_and_norm": check_add_and_norm,
    "add_dropped": check_add_dropped,
    "output_logits": check_output_logits,
    "output_loss": check_output_loss,
    "the whole model": check_model,
}
IN_FLOAT32: dict[str, Case] = {
    "keep_mask": check_dropout,
    "adam_update": check_adam,
    "updater": step_cases.check_updater,
    "start_decoding": check_decoding,
    "best_continuations": check_continuations,
}


def cases_of(precision: str) -> dict[str, Case]:
    return IN_EVERY_PRECISION | (IN_FLOAT32 if precision == "float32" else {})


def host_keep_mask(like: np.ndarray, rate: float, key: Key) -> np.ndarray:
    """The kernels' dropout mask in NumPy: Philox 4x32-10 of (element // 8, site)."""
    counters = np.arange(-(-like.size // 8), dtype=np.uint64)
    words = philox([counters & 0xFFFFFFFF, counters >> 32, key.site, 0], dropout.seed_of(key))
    levels = words.astype("<u4").view("<u2").ravel()[: like.size].reshape(like.shape)
    return levels.astype(int) >= round(rate * 2**16)


def philox(counter: list[Any], key: np.ndarray) -> np.ndarray:
    """Four 32-bit words, or arrays of N, and a key of two -> (N, 4)"""
    c0, c1, c2, c3 = np.broadcast_arrays(*(np.atleast_1d(c).astype(np.uint64) for c in counter))
    (k0, k1), low = key.tolist(), 0xFFFFFFFF
    for _ in range(10):
        a, b = c0 * 0xD2511F53, c2 * 0xCD9E8D57
        c0, c1, c2, c3 = (b >> 32) ^ c1 ^ k0, b & low, (a >> 32) ^ c3 ^ k1, a & low
        k0, k1 = (k0 + 0x9E3779B9) & low, (k1 + 0xBB67AE85) & low
    return np.stack([c0, c1, c2, c3], axis=1)


def on_card(case: Case, precision: str) -> list[np.ndarray | None]:
    dtype = dtype_named(precision)
    with pieces.only(pieces.choose(KERNELS, {})), computing_in(Precision(dtype, dtype)):
        return [x if x is None else to_host(x) for x in case(Bench(card().xp, dtype, on_card=True))]


def error_of(case: Case, precision: str) -> float:
    """The worst relative error of the case's results; infinite if one is not a number."""
    with pieces.only({"keep_mask": host_keep_mask}):
        expected = case(Bench(np))
    both = zip(on_card(case, precision), expected, strict=True)
    error = Tolerance(TOLERANCES[precision], floor=0).error
    # A result is None for an epilogue that cuBLASLt does not offer.
    return max((error(ours, reference) for ours, reference in both if ours is not None), default=0)


def verdict_on(check: Check) -> Verdict:
    """Run all the cases of one kernel, at the sizes that it is compiled for."""
    names = ("width",) if len(check.sizes) == 1 else ("d_k", "d_v")
    sizes, cases = dict(zip(names, check.sizes, strict=False)), cases_of(check.precision)
    chosen = [case for title, case in cases.items() if title.split(",")[0] == check.name]
    assert chosen, f"{check.name} has no case in {check.precision}"
    try:
        error = max(error_of(partial(case, **sizes), check.precision) for case in chosen)
    except (MemoryError, UserError):  # these say nothing about the kernel
        raise
    except Exception as failure:
        kind, lines = type(failure).__name__, str(failure).strip().splitlines()
        fault = "did not compile" if kind == "CompileException" else "crashed"
        return Verdict(fault, ": ".join([kind, *lines[:1]]))
    right = error <= TOLERANCES[check.precision]
    return Verdict("" if right else "gave wrong results", f"error {error:.1e}")
