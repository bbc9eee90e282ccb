import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import call, expect, same_result
from minitransformer.search.sampling import keep_top_k as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "You need the places of the largest logits, and not only their values.",
        "np.argsort gives the places from the smallest value up. Sorting the negated logits "
        "gives them from the largest down.",
        "Copy the logits. Set those at np.argsort(-logits)[k:] to -np.inf.",
    ],
)


@exercise.check
def the_largest_stay_in_their_places(keep_top_k, rng):
    same_result(keep_top_k, ours, np.array([0.5, -1.0, 3.0, -4.0, 2.0]), 2)
    for k in (1, 4):
        same_result(keep_top_k, ours, rng.normal(size=9), k)


@exercise.check
def k_may_be_the_whole_vocabulary_or_more(keep_top_k):
    for k in (3, 5):
        same_result(keep_top_k, ours, np.array([1.0, -np.inf, -2.0]), k)
    same_result(keep_top_k, ours, np.array([1.0, 4.0, -2.0]), 4)


@exercise.check
def a_tie_keeps_no_more_than_k(keep_top_k):
    logits = np.array([1.0, 5.0, 1.0, 0.0, 1.0])
    found = call(keep_top_k, logits, 2)
    kept = np.isfinite(found)
    expect(
        sorted(found[kept]) == [1, 5] and (found[kept] == logits[kept]).all(),
        f"Of {logits} with k = 2, keep the 5 and one of the 1s.",
        got=np.sort(found),
    )


exercise.mistake(
    "top-k",
    "The smallest logits are kept. np.argsort sorts from the smallest up.",
    {"argsort(-logits)": "argsort(logits)"},
)
exercise.mistake(
    "top-k",
    "A logit of 0 is still a likely token. Only -np.inf has probability 0.",
    {"= -np.inf": "= 0"},
)
exercise.mistake("top-k", "One token too many is kept.", {"[k:]": "[k + 1 :]"})
exercise.mistake(
    "top-k",
    "A threshold keeps every logit that ties with the k-th. Choose by place, with np.argsort.",
    {"np.argsort(-logits)[k:]": "logits < np.sort(logits)[-k:][0]"},
)
