import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import call, same, same_result
from minitransformer.search.sampling import keep_top_p as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "Sort from the likeliest down, and look at the running total, np.cumsum.",
        "A token is needed if the tokens before it have not yet reached p. So the first is "
        "always needed.",
        "With ranked = np.argsort(-probabilities), the total before each token is the cumsum of "
        "probabilities[ranked], less its own. In a copy, zero the tokens of `ranked` for which "
        "that is >= p. Divide by the sum.",
    ],
)
EIGHTHS = np.array([0.125, 0.5, 0.0, 0.3125, 0.0625])  # whose sums are exact


@exercise.check
def the_token_that_crosses_p_stays(keep_top_p, rng):
    same_result(keep_top_p, ours, np.array([0.15, 0.05, 0.5, 0.3]), 0.6)
    same_result(keep_top_p, ours, rng.dirichlet(np.ones(12)), 0.8)


@exercise.check
def a_tiny_p_keeps_one_token_and_1_keeps_all(keep_top_p):
    for p in (0.01, 1.0):
        same_result(keep_top_p, ours, EIGHTHS, p)
    same_result(keep_top_p, ours, np.array([1.0]), 0.5)
    same_result(keep_top_p, ours, np.full(10, 0.1), 1.0)  # whose running total ends just under 1


@exercise.check
def a_total_of_exactly_p_is_enough(keep_top_p):
    same_result(keep_top_p, ours, EIGHTHS, 0.8125)


@exercise.check
def a_tie_keeps_no_more_than_are_needed(keep_top_p):
    found = np.sort(call(keep_top_p, np.full(4, 0.25), 0.4))
    same(found, np.array([0, 0, 0.5, 0.5]), "Of four equal tokens with p = 0.4, the sorted result")


exercise.mistake(
    "top-p",
    "The token that crosses p is dropped, so the kept ones add up to less than p.",
    {") - probabilities[ranked]": ")"},
)
exercise.mistake(
    "top-p",
    "The result does not sum to 1. Divide by the sum of what is kept.",
    {"kept / kept.sum()": "kept"},
)
exercise.mistake(
    "top-p",
    "The mask is in sorted order, and the probabilities are not. Go back through the sort's "
    "indices.",
    {"kept[ranked[before >= p]]": "kept[before >= p]"},
)
exercise.mistake(
    "top-p",
    "One token too many is kept when the total is exactly p, which is already enough.",
    {"before >= p": "before > p"},
)
exercise.mistake(
    "top-p",
    "Every token that ties with the last one needed is kept. Choose by rank, not by value.",
    {"kept[ranked[before >= p]] = 0": "kept[kept < kept[ranked[before < p]].min()] = 0"},
)
