import numpy as np

from minitransformer.course.checks.ch09_decoder import BOOKKEEPING
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result
from minitransformer.search.beam import length_penalty as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "What should it be for a length of 1? And for any length, when alpha is 0?",
        "It is 1 in both cases. The power applies to the whole fraction.",
        "Add 5 to the length, divide by 6, and raise that to alpha with **.",
    ],
)


@exercise.check
def one_length(length_penalty):
    for length, alpha in [(7, 0.6), (1, 0.6), (19, 1.0), (30, 0.0)]:
        same_result(length_penalty, ours, length, alpha)


@exercise.check
def an_array_of_lengths(length_penalty):
    same_result(length_penalty, ours, np.array([1, 4, 55]), 0.6)


@exercise.check
def a_random_length_and_alpha(length_penalty, rng):
    same_result(length_penalty, ours, int(rng.integers(2, 99)), float(rng.uniform(0.2, 1.5)))


PENALTY = "((5 + length) / 6) ** alpha"

exercise.mistake(
    BOOKKEEPING,
    "The power must apply to the whole fraction, so that a length of 1 gives 1.",
    {PENALTY: "(5 + length) ** alpha / 6"},
    {PENALTY: "(5 + length) / 6**alpha"},
    {PENALTY: "(5 + length / 6) ** alpha"},
)
exercise.mistake(
    BOOKKEEPING,
    "The length is off by one. It counts the end token already.",
    {"5 + length": "6 + length"},
    {"5 + length": "4 + length"},
)
exercise.mistake(
    BOOKKEEPING,
    "That is the plain power of the length, which others use. The paper's is gentler at first.",
    {PENALTY: "length**alpha"},
)
