import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result
from minitransformer.nn import attention

exercise = Exercise(
    supplies=[attention.padding_mask, attention.causal_mask],
    hints=[
        "Write the scores' axes, (B, H, T, S), above the mask's. Which does each mask depend on?",
        "Indexing with None adds an axis of size 1. Comparing a column of positions with a row of "
        "positions gives a table, by broadcasting.",
        "Padding needs two new axes between B and S. For the causal mask, the keys' positions are "
        "places[None, :] and the queries' are places[:, None]: a key may not come later.",
    ],
)


@exercise.check
def padding_is_hidden_from_every_query(padding_mask):
    for real in [[[1, 1, 1], [1, 1, 0]], [[1, 0, 0, 0, 0]], [[1], [1], [1]]]:
        same_result(padding_mask, attention.padding_mask, np.array(real, bool))


@exercise.check
def the_future_is_hidden(causal_mask):
    for length in (3, 1, 8):
        same_result(causal_mask, attention.causal_mask, np.arange(length))


@exercise.check
def random_lengths(padding_mask, causal_mask, rng):
    real = np.arange(9) < rng.integers(1, 10, (7, 1))
    same_result(padding_mask, attention.padding_mask, real)
    same_result(causal_mask, attention.causal_mask, np.arange(rng.integers(9, 300)))


exercise.mistake(
    "mask-wiring",
    "This hides the padding's queries, but lets every word attend to the padding. Keys come last.",
    {"real[:, None, None, :]": "real[:, None, :, None]"},
)
exercise.mistake(
    "mask-wiring",
    "An axis is missing, so broadcasting would line the sentences up with the wrong one.",
    {"real[:, None, None, :]": "real[:, None, :]"},
    {"real[:, None, None, :]": "real"},
)
exercise.mistake(
    "mask-wiring",
    "This shows each query its future and hides its past. Rows are queries; columns are keys.",
    {"<=": ">="},
)
exercise.mistake(
    "mask-wiring",
    "The diagonal is off by one: a position cannot attend to itself, and the first has no key.",
    {"<=": "<"},
)
exercise.mistake(
    "mask-wiring",
    "The diagonal is off by one: each position sees the next, the very token it has to predict.",
    {"<= places[:, None]": "<= places[:, None] + 1"},
)
exercise.mistake(
    "mask-application",
    "The mask is inverted. True means that the query may attend to the key.",
    {"return real": "return ~real"},
    {"<=": ">"},
)
