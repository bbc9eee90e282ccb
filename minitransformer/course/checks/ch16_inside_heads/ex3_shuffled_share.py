import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result


def shuffled_share(weights: np.ndarray, wanted: np.ndarray) -> float:
    typical = weights.mean(axis=0)
    hits = (typical * wanted).sum()
    return float(hits / wanted.any(axis=-1).sum())


exercise = Exercise(
    supplies=[shuffled_share],
    hints=[
        "Over all permutations, how often does sentence 0 get each of the B patterns?",
        "Each equally often, its own included. A share is a sum of weights, so the mean of the "
        "shares is the share of the mean pattern.",
        "Multiply weights.mean(axis=0) by wanted and add it all up. Divide by the number of "
        "queries, in all sentences, that have a wanted key.",
    ],
)
ours = shuffled_share


def patterns(rng, sentences, queries, keys):
    return rng.dirichlet(np.ones(keys), (sentences, queries))


@exercise.check
def three_sentences_with_one_wanted_key_for_each_query(shuffled_share, rng):
    wanted = np.eye(4, dtype=bool)[[[0, 1], [2, 1], [3, 0]]]
    same_result(shuffled_share, ours, patterns(rng, 3, 2, 4), wanted)


@exercise.check
def queries_with_several_wanted_keys_or_none(shuffled_share, rng):
    wanted = np.array([[[1, 1, 0], [0, 0, 0]], [[0, 1, 1], [1, 0, 0]]], bool)
    same_result(shuffled_share, ours, patterns(rng, 2, 2, 3), wanted)
    same_result(shuffled_share, ours, patterns(rng, 1, 2, 3), wanted[:1])


@exercise.check
def too_many_sentences_to_try_every_permutation(shuffled_share, rng):
    same_result(shuffled_share, ours, patterns(rng, 30, 4, 5), rng.random((30, 4, 5)) < 0.25)


exercise.mistake(
    "chance-level",
    "Each sentence has kept its own pattern, so this is the head's real share.",
    {"weights.mean(axis=0)": "weights"},
)
exercise.mistake(
    "chance-level",
    "This leaves out the permutations in which a sentence keeps its pattern. They count too.",
    {"weights.mean(axis=0)": "(weights.sum(axis=0) - weights) / (len(weights) - 1)"},
)
exercise.mistake(
    "chance-level",
    "This is one permutation, so it depends on the sentences' order. Average over all of them.",
    {"weights.mean(axis=0)": "np.roll(weights, 1, axis=0)"},
    {"weights.mean(axis=0)": "weights[::-1]"},
)
exercise.mistake(
    "chance-level",
    "This mixes a sentence's queries or keys, which destroys the head's positional pattern. Whole "
    "patterns change sentences.",
    {"weights.mean(axis=0)": "weights.mean(axis=1, keepdims=True)"},
    {"weights.mean(axis=0)": "weights.mean(axis=2, keepdims=True)"},
)
exercise.mistake(
    "share-accounting",
    "Divide by the number of queries that have a wanted key, as in 16.1.",
    {"wanted.any(axis=-1).sum()": "wanted[..., 0].size"},
    {"wanted.any(axis=-1).sum()": "wanted.sum()"},
)
exercise.mistake(
    "share-accounting",
    "This gives each sentence the same weight. Give that to each scored query.",
    {
        "* wanted).sum()": "* wanted).sum(axis=(1, 2))",
        "hits / wanted.any(axis=-1).sum()": "(hits / wanted.any(axis=-1).sum(axis=-1)).mean()",
    },
)
