import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result


def attention_share(weights: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    scored = wanted.any(axis=-1)
    hits = (weights * wanted).sum(axis=-1)
    return hits[:, scored].mean(axis=-1)


def even_share(wanted: np.ndarray, allowed: np.ndarray) -> float:
    counts = wanted.sum(axis=-1)
    chances = counts / allowed.sum(axis=-1)
    return float(chances[counts > 0].mean())


exercise = Exercise(
    supplies=[attention_share, even_share],
    hints=[
        "Work out one query first. How much of its weight is on wanted keys? How much would be, "
        "if all the keys that it may read had the same weight?",
        "Sum over the keys, then average over the queries, but only over those with a wanted key: "
        "wanted.any(axis=-1) marks them.",
        "A query's share is (weights * wanted).sum(axis=-1), and its chance is "
        "wanted.sum(axis=-1) / allowed.sum(axis=-1). Index each by the mark, and take the mean.",
    ],
)
our_share, our_even = attention_share, even_share
ONE_EACH = np.array([[0, 1, 0, 0], [0, 0, 0, 1], [0, 1, 0, 0]], bool)
SEVERAL = np.array([[1, 1, 0, 1], [0, 0, 1, 0], [0, 1, 1, 0]], bool)
SOME_NONE = np.array([[0, 0, 0, 0], [1, 0, 0, 0], [0, 1, 1, 0], [1, 0, 1, 0]], bool)


@exercise.check
def the_share_of_each_head(attention_share, rng):
    for wanted in (ONE_EACH, SEVERAL):
        same_result(attention_share, our_share, rng.dirichlet(np.ones(4), (2, 3)), wanted)
    same_result(attention_share, our_share, rng.dirichlet(np.ones(4), (1, 1)), SEVERAL[:1])


@exercise.check
def a_query_with_no_wanted_key_is_left_out(attention_share, rng):
    weights = rng.dirichlet(np.ones(4), (3, 4))
    same_result(attention_share, our_share, weights, SOME_NONE)
    weights[:, 1] = [0, 1, 0, 0]  # a complete miss, which does count
    same_result(attention_share, our_share, weights, SOME_NONE)


@exercise.check
def chance_when_every_key_may_be_read(even_share):
    for wanted in (ONE_EACH, SEVERAL, SOME_NONE):
        same_result(even_share, our_even, wanted, np.ones_like(wanted))


@exercise.check
def chance_under_the_causal_mask(even_share):
    for wanted in (np.eye(3, k=-1, dtype=bool), SOME_NONE):
        same_result(even_share, our_even, wanted, np.tri(len(wanted), dtype=bool))


@exercise.check
def chance_under_a_random_mask(even_share, rng):
    wanted = np.eye(6, 9, dtype=bool) | (rng.random((6, 9)) < 0.2)
    same_result(even_share, our_even, wanted, wanted | (rng.random((6, 9)) < 0.5))


exercise.mistake(
    "share-accounting",
    "Queries with no wanted key are counted as misses. The first token has no previous one, so "
    "even a perfect head could not reach 1.",
    {"hits[:, scored]": "hits"},
    {"chances[counts > 0]": "chances"},
)
exercise.mistake(
    "share-accounting",
    "This is the mean weight of a wanted key. A query's wanted keys share its weight, so add "
    "them up, and average over the queries.",
    {"hits[:, scored].mean(axis=-1)": "weights[:, wanted].mean(axis=-1)"},
)
exercise.mistake(
    "share-accounting",
    "This is the total over the queries. Divide by how many were scored.",
    {"hits[:, scored].mean(axis=-1)": "hits.sum(axis=-1)"},
)
exercise.mistake(
    "chance-level",
    "A query with three wanted keys has three times the chance of a query with one.",
    {"chances = counts /": "chances = 1 /"},
)
exercise.mistake(
    "chance-level",
    "This spreads the weight over forbidden keys too. Under the causal mask, the second token "
    "has only two keys to choose from.",
    {"allowed.sum(axis=-1)": "allowed.shape[-1]"},
)
exercise.mistake(
    "chance-level",
    "This pools the keys of all queries. Each query has a weight of 1 of its own to spread, so "
    "divide first and average afterwards.",
    {"chances[counts > 0].mean()": "counts.sum() / allowed[counts > 0].sum()"},
)
