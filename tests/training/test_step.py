from dataclasses import replace

import numpy as np
import pytest

from minitransformer.data.batches import Pairs
from minitransformer.kernels.devices import CPU
from minitransformer.nn import Batch, Noise
from minitransformer.runs.settings import Settings
from minitransformer.training.step import Stepper, accumulate_gradients
from tests.toys import SIZES, sentences, toy_model

SETTINGS = Settings(**SIZES, dropout=0.0)


@pytest.fixture
def pairs(rng):
    return Pairs(sentences(rng, 3, 9, 2, 5, 4, 6), sentences(rng, 12, 2, 3, 7, 1, 4))


def stepper(table, **changes):
    return Stepper(toy_model()[0], replace(SETTINGS, **changes), 0, CPU, table)


def test_unequal_micro_batches_equal_one_large_batch(pairs, table):
    def accumulated(*cuts):
        model, _, gradients = toy_model()
        parts = [(Batch.of(pairs.sources[cut], pairs.targets[cut]), Noise()) for cut in cuts]
        return [accumulate_gradients(model, parts, pairs.target_tokens, 0.1), *gradients]

    whole = accumulated(slice(6))
    np.testing.assert_allclose(accumulated(slice(1), slice(1, 5), slice(5, 6)), whole, atol=1e-13)


@pytest.mark.parametrize(("micro_tokens", "passes"), [(1, 6), (30, 3)])
def test_micro_tokens_changes_the_passes_and_not_the_gradient(pairs, micro_tokens, passes):
    seen = []

    def counting(model, micro_batches, *rest):
        seen.extend(micro_batches)
        return reference(model, seen, *rest)

    reference = accumulate_gradients.__wrapped__
    whole, cut = stepper({}), stepper({"accumulate_gradients": counting}, micro_tokens=micro_tokens)
    assert cut(pairs, 1, 0.01) == pytest.approx(whole(pairs, 1, 0.01), rel=1e-6)
    np.testing.assert_allclose(cut.optimizer.mean, whole.optimizer.mean, atol=1e-7)
    assert len({noise.key.micro_batch for _, noise in seen}) == passes


def test_dropout_follows_the_step(pairs):
    losses = [stepper({}, dropout=0.3)(pairs, step, 0.0) for step in (1, 1, 2)]
    assert losses[0] == losses[1] != losses[2]


def test_weight_decay_is_apart_from_the_gradient(pairs):
    plain, decayed = stepper({}), stepper({}, weight_decay=0.5)
    before = plain.weights.copy()
    plain(pairs, 1, 0.1)
    decayed(pairs, 1, 0.1)
    difference = plain.weights - decayed.weights
    np.testing.assert_allclose(difference, 0.05 * before, atol=1e-6)
