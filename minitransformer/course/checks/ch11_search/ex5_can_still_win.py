import numpy as np

from minitransformer.course.checks.ch09_decoder import BOOKKEEPING
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result
from minitransformer.search.beam import can_still_win as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "Imagine the best possible continuation of a live hypothesis. What is its final score?",
        "Its log-probability cannot rise. Being negative, it gains most from the largest divisor.",
        "Divide live by the length penalty at the limit, and compare that with finished.",
    ],
)


@exercise.check
def hopeful_and_hopeless_sentences(can_still_win):
    live = np.array([-0.5, -3.9, -4.1, -5.0, -9.0, -1.5])
    finished = np.array([-2.0, -2.0, -2.0, -2.0, -2.0, -1.0])
    same_result(can_still_win, ours, live, finished, np.array([7, 7, 7, 13, 19, 1]), 1.0)


@exercise.check
def nothing_finished_or_nothing_live(can_still_win):
    live, finished = np.array([-50.0, -np.inf]), np.array([-np.inf, -50.0])
    same_result(can_still_win, ours, live, finished, np.array([9, 9]), 0.6)


@exercise.check
def close_races(can_still_win, rng):
    for alpha in (0.0, 0.6, 2.0):
        limits, finished = rng.integers(1, 30, 20), -1 - rng.random(20)
        live = finished * ((5 + limits) / 6) ** alpha + rng.choice([-0.001, 0.001], 20)
        same_result(can_still_win, ours, live, finished, limits, alpha)


@exercise.check
def a_tie_is_not_a_win(can_still_win):
    scores = np.array([-2.0, -np.inf])
    same_result(can_still_win, ours, scores, scores, np.array([1, 9]), 0.6)


exercise.mistake(
    BOOKKEEPING,
    "This stops too early: the live score is not divided by its penalty, which raises a negative "
    "score. finished has been divided already.",
    {" / length_penalty(limits, alpha)": ""},
    {"live / length": "live * length"},
)
exercise.mistake(
    BOOKKEEPING,
    "This stops as soon as anything has finished. The first to end need not be the best.",
    {"live / length_penalty(limits, alpha) > finished": "np.isinf(finished)"},
)
exercise.mistake(
    BOOKKEEPING,
    "The comparison is the wrong way round. Higher scores, nearer to 0, are better.",
    {"> finished": "< finished"},
)
exercise.mistake(
    BOOKKEEPING,
    "Each sentence has its own limit. With the batch's longest, hopeless searches go on.",
    {"(limits, alpha)": "(limits.max(), alpha)"},
)
exercise.mistake(
    BOOKKEEPING,
    "The bound is off by one token. The limit is the very length that a hypothesis may reach.",
    {"(limits, alpha)": "(limits - 1, alpha)"},
    {"(limits, alpha)": "(limits + 1, alpha)"},
)
