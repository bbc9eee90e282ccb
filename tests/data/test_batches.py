import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from minitransformer.data.batches import Batches, Pairs, token_batches
from minitransformer.data.sentences import Sentences
from minitransformer.runs.settings import LARGEST


def numbered_batches(seed=0, count=300):
    """Every token of pair i is i."""
    lengths = np.random.default_rng(0).integers(1, 9, (2, count))
    sides = (Sentences.of([[i] * n for i, n in enumerate(side)]) for side in lengths)
    return Batches(*sides, 64, seed)


def epoch_of(batches, epoch):
    steps = range(epoch * batches.per_epoch + 1, (epoch + 1) * batches.per_epoch + 1)
    return [[source[0] for source in batches.at(step).sources] for step in steps]


@given(st.lists(st.integers(1, 30), max_size=40), st.integers(1, 100))
@example([3, 201, 3], 200)
@example([3, 5], LARGEST)
def test_batches_hold_each_sentence_once_within_the_budget_and_are_full(lengths, budget):
    lengths = np.array(lengths, np.int32)
    batches = token_batches(lengths, budget)
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    for batch, following in zip(batches, [*batches[1:], None], strict=False):
        assert len(batch) == 1 or len(batch) * lengths[batch].max() <= budget
        if following is not None:
            assert lengths[batch].max() <= lengths[following].min()
            assert (len(batch) + 1) * lengths[following].min() > budget


def test_each_epoch_has_every_pair_once_in_new_company():
    batches = numbered_batches()
    first, second = epoch_of(batches, 0), epoch_of(batches, 1)
    for epoch in (first, second):
        assert sorted(i for batch in epoch for i in batch) == list(range(300))
    assert not set(map(frozenset, first)) & set(map(frozenset, second))


def test_pairs_stay_together_and_both_sides_fit_the_budget():
    batches, longest = numbered_batches(), []
    for pairs in map(batches.at, range(1, batches.per_epoch + 1)):
        assert [s[0] for s in pairs.sources] == [t[0] for t in pairs.targets]
        longest.append(max(map(len, pairs.sources + pairs.targets)))
        assert pairs.padded_tokens == len(pairs) * longest[-1] <= 64
    assert longest != sorted(longest)


def test_two_concatenated_domains_are_mixed():
    batches = epoch_of(numbered_batches(), 0)
    assert np.mean([min(batch) < 150 <= max(batch) for batch in batches]) > 0.9


def test_a_step_is_found_without_replay_and_depends_only_on_the_seed():
    walked = numbered_batches()
    for step in range(1, 100):
        walked.at(step)
    for step in (100, 10**9, 3):
        assert walked.at(step) == numbered_batches().at(step) != numbered_batches(1).at(step)


@pytest.mark.parametrize("hands", [1, 2, 7])
def test_dealing_loses_nothing(hands):
    pairs = Pairs([[i] for i in range(5)], [[i, i] for i in range(5)])
    parts = pairs.split(hands)
    dealt = sorted(pair for part in parts for pair in zip(part.sources, part.targets, strict=True))
    assert dealt == list(zip(pairs.sources, pairs.targets, strict=True))
    assert sum(part.target_tokens for part in parts) == 10
    assert max(map(len, parts)) - min(map(len, parts)) <= 1
