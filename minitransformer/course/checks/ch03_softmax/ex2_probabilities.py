import numpy as np

from minitransformer import ops
from minitransformer.course.checks.ch03_softmax import EXTREMES, TIES, stays_finite
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import call, keeps_float32, same_result


def probabilities(scores: np.ndarray) -> np.ndarray:
    exponentials = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


exercise = Exercise(
    supplies=[probabilities],
    forbids=[ops.softmax, ops.log_softmax],
    hints=[
        "It is exercise 0.1 after an exp. What can you do to a row first, without changing its "
        "result?",
        "Subtract from each row its own maximum, so that the largest exponential is 1. One "
        "maximum for the whole array leaves a low row with nothing but zeros.",
        "e = np.exp(scores - scores.max(axis=-1, keepdims=True)). Divide e by its sum along the "
        "same axis, again with keepdims=True.",
    ],
)
ours = probabilities


@exercise.check
def each_row_sums_to_one(probabilities, rng):
    for shape in [(2, 2), (2, 3), (4,), (2, 3, 4)]:
        same_result(probabilities, ours, rng.normal(size=shape))
    keeps_float32(probabilities, rng.normal(size=(2, 3)))


@exercise.check
def very_high_and_very_low_rows(probabilities):
    stays_finite(call(probabilities, EXTREMES), "Shift each row by its own maximum.")
    same_result(probabilities, ours, EXTREMES)
    for scores in (TIES, np.array([[0.5, -1e30, 1.0]]), np.array([[-3.0]])):
        same_result(probabilities, ours, scores)


SHIFT = " - scores.max(axis=-1, keepdims=True)"
exercise.mistake(
    "softmax-axis-or-jacobian",
    "The shares are taken along the wrong axis. Each row, along the last axis, should sum to 1.",
    {"axis=-1": "axis=0"},
    {"axis=-1": "axis=None"},
    {"axis=-1": "axis=min(1, scores.ndim - 1)"},
    {"sum(axis=-1": "sum(axis=0"},
    {"sum(axis=-1": "sum(axis=None"},
)
exercise.mistake(
    "softmax-axis-or-jacobian",
    "Without keepdims=True, the rows' maxima or totals are lined up with the columns.",
    {", keepdims=True": ""},
    {"sum(axis=-1, keepdims=True": "sum(axis=-1"},
    {"max(axis=-1, keepdims=True": "max(axis=-1"},
    {SHIFT: "", ", keepdims=True": ""},
)
