import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_result
from minitransformer.ops.loss import smoothed_targets as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "Each row is a mixture of two distributions. What are they, and in what shares?",
        "Every token gets smoothing / V, the right one too. The right one gets 1 - smoothing more.",
        "Begin with xp.full_like(like, smoothing / V). Index it with [xp.arange(N), labels] to "
        "reach one entry of each row, and add to those.",
    ],
)


@exercise.check
def small_tables(smoothed_targets, rng):
    same_result(smoothed_targets, ours, rng.normal(size=(2, 4)), np.array([3, 0]), 0.2)
    labels = np.array([1, 1, 2, 0, 1], np.int32)
    same_result(smoothed_targets, ours, rng.normal(size=(5, 3)), labels, 0.1)


@exercise.check
def no_smoothing_gives_one_hot_rows(smoothed_targets, rng):
    same_result(smoothed_targets, ours, rng.normal(size=(3, 5)), np.array([2, 0, 2]), 0.0)
    same_result(smoothed_targets, ours, np.array([[np.inf, -np.inf, np.nan]]), np.array([1]), 0.0)


@exercise.check
def float32_stays_float32(smoothed_targets, rng):
    keeps_float32(smoothed_targets, rng.normal(size=(2, 4)), np.array([3, 0]), 0.1)


exercise.mistake(
    "loss-accounting",
    "The rows sum to less than 1. The right token gets its part of the even spread too.",
    {"+= 1 - smoothing": "= 1 - smoothing"},
)
exercise.mistake(
    "loss-accounting",
    "The rows do not sum to 1. What is spread over V tokens must be what the right one gave up.",
    {"smoothing / vocabulary": "smoothing"},
    {"smoothing / vocabulary": "smoothing", "+= 1": "= 1"},
    {"smoothing / vocabulary": "smoothing / tokens"},
    {"smoothing / vocabulary": "smoothing / (vocabulary - 1)"},
    {"+= 1 - smoothing": "= 1"},
    {"+= 1 - smoothing": "+= 1"},
)
exercise.mistake(
    "loss-accounting",
    "This spreads over the V - 1 wrong tokens, as some libraries do. Here it is over all V.",
    {"smoothing / vocabulary": "smoothing / (vocabulary - 1)", "+= 1": "= 1"},
)
exercise.mistake(
    "loss-accounting",
    "Every row gets every label. [:, labels] takes whole columns; pair each row with its label.",
    {"xp.arange(tokens), labels": ":, labels"},
)
