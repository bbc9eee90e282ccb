"""A step spread over threads is the step of one."""

from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from minitransformer.data.batches import Pairs
from minitransformer.kernels.devices import CPU
from minitransformer.nn import Transformer
from minitransformer.runs.settings import Settings
from minitransformer.training.parallel.threads import ShardedStepper, shard_count
from minitransformer.training.steppers import choose_stepper

# A large eps, or Adam would blow the rounding error of a zero gradient up to a whole step.
SETTINGS = Settings(vocab_size=30, layers=1, d_model=8, d_ff=8, heads=2, dropout=0, eps=1e-3)


def trained(sentences, table=None, **changes):
    settings, rng = replace(SETTINGS, weight_decay=0.1, **changes), np.random.default_rng(0)
    stepper = choose_stepper(Transformer(settings.model), settings, 0, CPU, CPU.table(table))
    assert isinstance(stepper, ShardedStepper) == (settings.threads > 1)

    def side():
        return [rng.integers(2, 30, rng.integers(1, 9)).tolist() for _ in range(sentences)]

    with closing(stepper):
        losses = [stepper(Pairs(side(), side()), step, 0.01) for step in (1, 2, 3)]
    arrays, facts = stepper.state()
    return np.concatenate([losses, [facts["steps"]], stepper.weights, *arrays.values()])


@pytest.mark.parametrize("sentences", [1, 11])
@pytest.mark.parametrize("threads", [2, 5])
def test_shards_add_up_to_the_whole_batch(threads, sentences):
    sharded = trained(sentences, threads=threads, micro_tokens=20)

    np.testing.assert_allclose(sharded, trained(sentences, threads=1), atol=2e-6)


def test_threads_leave_no_trace_of_their_timing():
    first, second = (trained(11, threads=3, dropout=0.2) for _ in range(2))

    assert first.tobytes() == second.tobytes()


def test_no_two_dropout_masks_share_a_key():
    keys = []

    def keep_mask(like, rate, key):
        keys.append(key)
        return np.ones(like.shape, bool)

    trained(11, {"keep_mask": keep_mask}, threads=3, dropout=0.2, micro_tokens=20)

    assert len({key.micro_batch for key in keys}) > 3
    assert len(set(keys)) == len(keys)


def test_an_error_in_a_thread_reaches_the_caller():
    def keep_mask(like, rate, key):
        if key.micro_batch == 1:
            raise ZeroDivisionError
        return np.ones(like.shape, bool)

    with pytest.raises(ZeroDivisionError):
        trained(11, {"keep_mask": keep_mask}, threads=2, dropout=0.2)


@pytest.mark.parametrize(
    ("weights", "batch_tokens", "cores", "shards"),
    [
        (10**6, 768, 8, 6),
        (63 * 10**6, 25_000, 2, 2),
        (63 * 10**6, 25_000, 8, 8),
        (63 * 10**6, 25_000, 16, 9),
        (214 * 10**6, 25_000, 2, 2),
        (214 * 10**6, 25_000, 16, 1),
    ],
)
def test_shards_are_limited_by_tokens_and_by_memory(weights, batch_tokens, cores, shards):
    model = SimpleNamespace(parameter_count=lambda: weights)

    assert shard_count(model, replace(SETTINGS, batch_tokens=batch_tokens), cores) == shards
