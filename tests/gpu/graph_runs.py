"""Scenarios with CUDA graphs on dry_cupy, for test_graphs.py. Prints what each did as JSON.

python -m tests.gpu.graph_runs BUILD_FOLDER [TITLE]...
"""

import io
import math
import time
from collections import Counter
from contextlib import ExitStack, redirect_stderr
from functools import lru_cache, partial
from unittest.mock import patch

import ml_dtypes  # noqa: F401
import numpy as np

from minitransformer import pieces
from minitransformer.backend import array_module
from minitransformer.course.catalog import entries
from minitransformer.course.checking import answers
from minitransformer.course.own import Own
from minitransformer.course.solutions import solution_source
from minitransformer.kernels.cuda import uploads
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.graphs import GraphMemory
from minitransformer.language import LanguageModel
from minitransformer.language.windows import Windows
from minitransformer.nn import Linear, Transformer
from minitransformer.nn.embedding import Embedding
from minitransformer.nn.module import parameter
from minitransformer.optim import Optimizer
from minitransformer.pieces import REFERENCES
from minitransformer.randomness import generator
from minitransformer.training.gpu import passes, replay
from minitransformer.training.terms import log_term
from tests.gpu import dry_cupy
from tests.gpu.cases import TINY, distance, graphs, new_stepper, trained, varied_batches
from tests.gpu.dry_run import main

RELU, ATTENTION = REFERENCES["relu"], REFERENCES["scaled_dot_product_attention"]


def run(
    device, steps=5, between=lambda stepper, step: None, own=dict, batches=varied_batches, **options
):
    """The same steps with graphs and without. `own` makes the table, anew for each."""
    results, notes, options = [], io.StringIO(), TINY | options
    for wanted in (False, True):
        with graphs(wanted), redirect_stderr(notes):
            stepper = new_stepper(device, own(), **options)
            dry_cupy.events.clear()
            results.append(trained(stepper, batches(steps), between))
            events = Counter(dry_cupy.events)
            dry_cupy.events.clear()
            stepper(batches(1)[0], steps + 1, 0.0)
    return {
        "distance": distance(*results),
        "notes": notes.getvalue(),
        "events": events,
        "last": list(dry_cupy.events),
    }


def plain(device, **options):
    """With the reference ops, which are quick here."""
    return run(device, **{"reference_ops": True, "precision": "float32"} | options)


def solutions(device):
    owns = []

    def table():
        owns.append(own := Own())
        for entry in entries():
            if names := entry.load().pieces:
                defined = answers.execute(solution_source(entry.load()), entry.file)
                own.table |= {n: own.counted(n, answers.as_piece(defined[n])) for n in names}
        return own.table

    counts = []
    result = run(
        device,
        steps=20,
        own=table,
        precision="float32",
        clip=0.5,
        weight_decay=0.1,
        between=lambda *_: counts.append(owns[-1].calls.copy()),
    )
    by_replay = owns[1].calls - counts[-1]
    return result | {"calls": [dict(owns[0].calls - counts[19]), dict(by_replay)]}


# Right code that a graph would freeze, or that padding would change.


def counting_relu():
    calls = 0

    def relu(x):
        nonlocal calls
        calls += 1
        return RELU(x if calls < 10**6 else -x)  # no comparison of results would show it

    return {"relu": relu}


def dropout_by_step(x, *, rate, key):
    return REFERENCES["dropout"](x, rate=rate if key.step < 10**6 else 0, key=key)


def mask_on_host(like, rate, key):
    return array_module(like).asarray(generator(key).random(like.shape) >= rate)


def rarely_skipping_relu(x):
    return RELU(x * (np.random.random() > 1e-9))  # noqa: NPY002


def attention_with_host_bias(q, k, v, allowed):
    return ATTENTION(q, k + np.ones(k.shape[-1]), v, allowed)


def centred_relu(x):
    return RELU(x - 0.01 * x.mean(axis=0))


def adam_with_math(weights, gradient, mean, square, *, rate, step, **constants):
    rate = rate * math.sqrt(1 - 0.5**step)
    REFERENCES["adam_update"](weights, gradient, mean, square, rate=rate, step=step, **constants)


def adam_with_own_clock():
    clock = [0]

    def adam_update(*arrays, step, **constants):
        clock[0] += 1
        REFERENCES["adam_update"](*arrays, step=clock[0], **constants)

    return {"adam_update": adam_update}


class Penalized(Transformer):
    def loss(self, batch, noise, smoothing):
        x = self(batch, noise=type(noise)())
        return super().loss(batch, noise, smoothing) + 1e-4 * (x * x).sum()


def hidden_value(device):
    """In a place that no snapshot reaches, so only the comparison with a launch can find it."""

    def relu(x):
        y, backward = RELU(x * time.planted)
        return y, lambda dy: (backward(dy)[0] * time.planted,)

    def between(stepper, step):
        time.planted = step

    time.planted = 1
    return plain(device, own=lambda: {"relu": relu}, between=between, steps=4)


def gate_that_opens(device):
    """Padding begins to matter only after the first probe."""
    gate = device.xp.zeros((), "float32")
    own = {"relu": lambda x: RELU(x - gate * x.mean(axis=0))}
    with patch.object(passes, "SHORTEST_GAP", 4):
        return plain(device, own=lambda: own, between=lambda _, step: gate.fill(step > 4))


# Code that keeps its graphs.


def cached_by_length():
    @lru_cache
    def ramp(xp, length):
        return (xp.arange(length).astype("float32") / 10)[:, None]

    def attention(q, k, v, allowed):
        return ATTENTION(q, k * (1 + ramp(array_module(allowed), k.shape[-2])), v, allowed)

    return {"scaled_dot_product_attention": attention}


def focal_loss(logits, *, labels, smoothing):
    loss, backward = REFERENCES["cross_entropy"](logits + 1, labels=labels, smoothing=smoothing)
    penalty = ((logits - 1) ** 2).sum() / 100  # not 0 on a row of padding
    return loss + penalty, lambda dy: (backward(dy)[0] + dy * (logits - 1) / 50,)


def tokens_inverted(model, micro_batches, tokens, smoothing):
    shares = []
    for batch, noise in list(micro_batches):
        loss = model.loss(batch, noise=noise, smoothing=smoothing)
        (loss * (1 / tokens)).backward()
        shares.append(loss.data / tokens)
    return sum(shares)


def adam_with_momentum():
    kept = {}

    def adam_update(weights, gradient, *moments, **numbers):
        velocity = kept.setdefault("velocity", array_module(weights).zeros_like(weights))
        velocity += gradient - velocity / 2
        REFERENCES["adam_update"](weights, velocity, *moments, **numbers)

    return {"adam_update": adam_update}


class Untied(Embedding):
    """With an output layer of its own, whose bias gives a row of zeros a gradient."""

    def __init__(self, config, rng):
        super().__init__(config, rng)
        self.output = Linear(config.d_model, config.vocab_size, rng)

    def logits(self, x):
        return self.output(x)


class Adapted(Transformer):
    """With a layer of its own, a frozen weight, and a number that its user may set."""

    def __init__(self, config):
        super().__init__(config)
        self.embedding = Untied(config, np.random.default_rng(0))
        self.temperature = 1.0
        self.gain = parameter(np.linspace(0.5, 1.5, config.d_model))
        self.gain.node = None

    def __call__(self, batch, noise):
        return super().__call__(batch, noise) * self.gain / self.temperature


def set_temperature(stepper, step):
    if step == 4:
        stepper.model.temperature = 1.01


def set_temperature_always(stepper, step):
    stepper.model.temperature = 1 + step / 100


def always_changing(device):
    with patch.object(replay, "MOST_RESTARTS", 3):
        return plain(device, model=Adapted, between=set_temperature_always)


def run_short_of_memory(stepper, step):
    if step == 4 and stepper.memory:
        with stepper.memory.in_use():
            stepper.memory.pool.free_all_blocks()  # as CuPy does before it tries again


def replaced_midway(device):
    """By a block around the later steps."""
    with ExitStack() as stack:

        def between(stepper, step):
            if step == 1:
                stack.close()
            if step == 4:
                stack.enter_context(pieces.using({"relu": REFERENCES["tanh"]}))

        result = run(device, steps=6, between=between, precision="float32")
    return result


def masked_with_infinity(device):
    """An array of the user's that holds infinities must not stop the comparison."""
    kept = device.xp.asarray([0, -np.inf], "float32")
    return plain(device, steps=4, own=lambda: {"relu": lambda x: RELU(x + kept[0])})


class Momentum(Optimizer):
    def update(self, name, weight, gradient, state, rate):
        if not state:
            state["velocity"] = array_module(weight).zeros_like(weight)
        state["velocity"] += gradient - 0.1 * state["velocity"]
        weight -= rate / self.steps * state["velocity"]


class Counting(Optimizer):
    def update(self, name, weight, gradient, state, rate):
        state["count"] = state.get("count", 0) + 1
        weight -= rate / state["count"] * gradient


def optimizer(kind):
    return {"build_optimizer": lambda weights, settings: kind(weights)}


def own_optimizer_in_float16(device):
    options = TINY | {"own": optimizer(Momentum), "reference_ops": True}
    steppers = (new_stepper(device, precision=name, **options) for name in ("float16", "float32"))
    return {"distance": distance(*(trained(each, varied_batches(2)) for each in steppers))}


class Logging(Transformer):
    def loss(self, *args):
        return log_term("all", super().loss(*args))


def terms(device):
    """A term that is the whole loss, through launches, checks and replays."""
    stepper = new_stepper(device, model=Logging, reference_ops=True, precision="float32", **TINY)
    losses, _ = trained(stepper, batches := varied_batches(6))
    mean = np.average(losses, weights=[pairs.target_tokens for pairs in batches])
    return {"loss": mean, "refused": stepper.passes.job.refused, **stepper.terms.take_means()}


def resumed(device, **options):
    options, batches = TINY | {"reference_ops": True} | options, varied_batches(7)
    whole, first, second = (new_stepper(device, **options) for _ in range(3))
    trained(whole, batches)
    trained(first, batches[:5])
    trained(second, batches[:4])  # so that it has graphs, which must survive the restoring
    second.set_weights({name: weight.data for name, weight in first.model.parameters().items()})
    second.restore(*first.state())
    trained(second, batches[5:], first=6)
    return {"same": bool((whole.weights == second.weights).all())}


def products(device, capability=90, **options):
    with patch.object(card(), "capability", capability), graphs(False):
        stepper = new_stepper(device, reference_ops=True, **TINY | options)
        dry_cupy.events.clear()
        trained(stepper, varied_batches(1))
    return {"events": Counter(dry_cupy.events), "scaled": stepper.updater.scaled}


def with_bug(device, owner, name, replacement, **options):
    """A bug in our own handling of graphs, which the stand-in for the driver must expose."""
    with patch.object(owner, name, replacement):
        return plain(device, **options)


def from_common_pool(memory, size):
    return card().xp.get_default_memory_pool().malloc(size)


class Forgetful(uploads.Sender):
    def send(self, arrays, buffer):
        super().send(arrays, buffer)
        self.recent.clear()


def free_unnoticed(stepper, step):
    if step == 4 and stepper.memory:
        stepper.memory.pool.free_all_blocks()


def language_model(device):
    windows = Windows(np.random.default_rng(0).integers(2, 45, 200), length=6, budget=18, seed=0)

    def batches(count):
        return [windows.at(step) for step in range(1, count + 1)]

    return run(device, steps=4, batches=batches, model=LanguageModel, precision="float32")


def scenarios():
    yield "same: language model", language_model
    yield "same: kernels", partial(run, steps=20, precision="float32", micro_tokens=12)
    yield "same: float16", partial(run, steps=4, precision="float16", clip=0.5, weight_decay=0.1)
    yield "same: solutions", solutions
    for name, table in {
        "cache": cached_by_length,
        "own loss": lambda: {"cross_entropy": focal_loss},
        "own accumulation": lambda: {"accumulate_gradients": tokens_inverted},
        "own momentum": adam_with_momentum,
    }.items():
        yield f"same: {name}", partial(plain, steps=7 if name == "cache" else 4, own=table)
    yield "same: own model", partial(plain, steps=6, model=Adapted, between=set_temperature)
    yield "same: replaced midway", replaced_midway
    yield "same: infinity", masked_with_infinity
    yield "same: short of memory", partial(plain, steps=6, between=run_short_of_memory)
    for name, table in {
        "counter": counting_relu,
        "step number": lambda: {"dropout": dropout_by_step},
        "host mask": lambda: {"keep_mask": mask_on_host},
        "host random": lambda: {"relu": rarely_skipping_relu},
        "host array": lambda: {"scaled_dot_product_attention": attention_with_host_bias},
        "mean over tokens": lambda: {"relu": centred_relu, "cross_entropy": focal_loss},
        "rate": lambda: {"adam_update": adam_with_math},
        "own clock": adam_with_own_clock,
    }.items():
        yield f"caught: {name}", partial(plain, steps=2, own=table)
    yield "caught: penalty", partial(plain, steps=1, model=Penalized)
    yield "caught: hidden value", hidden_value
    yield "caught: gate", gate_that_opens
    yield "caught: always changing", always_changing
    yield "resumed", resumed
    yield "resumed: muon", partial(resumed, optimizer="muon")
    yield "same: muon", partial(run, steps=4, precision="float32", optimizer="muon")
    yield "own optimizer in float16", own_optimizer_in_float16
    yield "same: own optimizer", partial(plain, steps=5, own=partial(optimizer, Momentum))
    yield "caught: own state", partial(plain, steps=3, own=partial(optimizer, Counting))
    yield "consistency", partial(run, steps=1, consistency=1.0)
    yield "terms", terms
    yield "products: auto", products
    yield "products: float32", partial(products, precision="float32")
    yield "products: Turing", partial(products, capability=75)
    yield "bug: freed pool", partial(plain, between=free_unnoticed)
    yield (
        "bug: shared pool",
        lambda d: with_bug(d, GraphMemory, "allocate", from_common_pool, steps=2),
    )
    yield "bug: pinned", lambda d: with_bug(d, replay, "Sender", Forgetful, steps=6)


if __name__ == "__main__":
    main(scenarios())
