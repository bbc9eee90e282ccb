from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minitransformer.data.tokenizer import END, UNKNOWN
from minitransformer.messages import UserError
from minitransformer.search import Sampling, greedy_search, sample_outputs
from minitransformer.search.sampling import next_token_probabilities
from tests.search.test_search import ToyDecoder, random_model, scripted

ODDS = np.array([0.1, 0.4, 0.2, 0.3])


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, [1, 4, 2, 3]),
        ({"temperature": 0.5}, [1, 16, 4, 9]),
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({"temperature": 1e-9}, [0, 1, 0, 0]),
        ({"top_k": 2}, [0, 4, 0, 3]),
        ({"top_k": 99}, [1, 4, 2, 3]),
        ({"top_p": 0.75}, [0, 4, 2, 3]),
        ({"top_p": 0.01}, [0, 1, 0, 0]),
        ({"top_k": 2, "top_p": 0.5}, [0, 1, 0, 0]),  # 4/7 of what top-k leaves
        ({"temperature": 0.5, "top_p": 0.75}, [0, 16, 0, 9]),
    ],
)
def test_probabilities_as_worked_out_by_hand(options, weights):
    found = next_token_probabilities(np.log(ODDS) + 1000, Sampling(**options))
    np.testing.assert_allclose(found, np.divide(weights, sum(weights)), atol=1e-12)


@given(st.integers(0, 99), st.floats(0.1, 5), st.integers(1, 30), st.floats(0.05, 0.99))
def test_they_are_those_of_hugging_faces_warpers(seed, temperature, top_k, top_p):
    torch = pytest.importorskip("torch")
    warpers = pytest.importorskip("transformers.generation.logits_process")
    logits = np.random.default_rng(seed).normal(0, 2, 25)
    theirs = torch.tensor(logits)[None]
    theirs = warpers.TemperatureLogitsWarper(temperature)(None, theirs)
    theirs = warpers.TopPLogitsWarper(top_p)(None, warpers.TopKLogitsWarper(top_k)(None, theirs))
    ours = next_token_probabilities(logits, Sampling(temperature, top_k, top_p))
    np.testing.assert_allclose(ours, theirs.softmax(-1)[0].numpy(), atol=1e-9)


def draw(models, limits, **options):
    sampling = Sampling(**options)
    rngs = [sampling.generator(line) for line in range(len(models))]
    return sample_outputs(ToyDecoder(*models), np.array(limits), sampling, rngs)


def test_whole_outputs_come_as_often_as_the_model_says_and_none_is_empty_or_unknown():
    model = scripted({(): {2: 0.3, 3: 0.1, END: 0.3, UNKNOWN: 0.3}, (2,): {4: 0.2, END: 0.8}})
    counts = Counter(map(tuple, draw([model] * 2000, [9] * 2000)))
    shares = {output: count / 2000 for output, count in counts.items()}
    assert shares == pytest.approx({(2,): 0.6, (2, 4): 0.15, (3,): 0.25}, abs=0.03)


@pytest.mark.parametrize("options", [{"temperature": 0}, {"top_k": 1}, {"top_p": 1e-6}])
def test_with_one_token_left_it_is_greedy_search(options):
    models, limits = [random_model(seed) for seed in range(12)], [1, 2, 3, 7] * 3
    assert draw(models, limits, **options) == greedy_search(ToyDecoder(*models), np.array(limits))


@pytest.mark.parametrize(
    "bad",
    [{"temperature": t} for t in (-1, np.nan, np.inf)]
    + [{"top_k": 0}, {"top_p": 0}, {"top_p": 1.5}, {"seed": -1}],
)
def test_bad_values_are_refused_by_their_flag(bad):
    with pytest.raises(UserError, match="--" + next(iter(bad)).replace("_", "-")):
        Sampling(**bad)
