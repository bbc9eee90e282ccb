import numpy as np

from minitransformer import ops
from minitransformer.course.checks.ch01_derivatives import same_in_float32, same_rule
from minitransformer.course.checks.ch03_softmax import EXTREMES, TIES, stays_finite
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import run_rule

exercise = Exercise(
    supplies=[ops.softmax],
    forbids=[ops.log_softmax],
    hints=[
        "The forward is your 3.2. The backward needs only dy and the output y, and no K by K "
        "matrix.",
        "dx_j = y_j (dy_j - sum_i y_i dy_i). The sum is one number for each row.",
        "average = (dy * y).sum(axis=-1, keepdims=True). Return (y * (dy - average),).",
    ],
)


@exercise.check
def rows_of_a_table(softmax, rng):
    for shape in [(3, 3), (2, 3)]:
        same_rule(softmax, ops.softmax, rng.normal(size=shape))


@exercise.check
def any_leading_axes(softmax, rng):
    for shape in [(2, 3, 4), (4,), (2, 1)]:
        same_rule(softmax, ops.softmax, rng.normal(size=shape))
    same_in_float32(softmax, ops.softmax, rng.normal(size=(2, 3, 4, 5)))


@exercise.check
def very_high_and_very_low_rows(softmax):
    stays_finite(run_rule(softmax, EXTREMES)[0], "Shift each row by its own maximum.")
    same_rule(softmax, ops.softmax, EXTREMES)
    masked = np.array([[0.5, -1e30, 1.0], [-1e30, -1e30, -1e30]])  # as attention will send them
    same_in_float32(softmax, ops.softmax, masked)
    same_rule(softmax, ops.softmax, TIES)


RULE = "y * (dy - (dy * y).sum(axis=-1, keepdims=True))"
exercise.mistake(
    "softmax-axis-or-jacobian",
    "The softmax runs along the wrong axis. Each row, along the last axis, should sum to 1.",
    {"axis=-1": "axis=0"},
    {"axis=-1": "axis=None"},
    {"axis=-1": "axis=min(1, x.ndim - 1)"},
    {"exponentials.sum(axis=-1": "exponentials.sum(axis=0"},
)
exercise.mistake(
    "softmax-axis-or-jacobian",
    "The Jacobian's terms off the diagonal are missing. Raising one score also lowers every other "
    "probability in its row.",
    {RULE: "dy * y * (1 - y)"},
    {RULE: "dy * y"},
)
exercise.mistake(
    "softmax-axis-or-jacobian",
    "The correction is each row's own average of dy, weighted by y: sum dy * y along the last "
    "axis, and keep that axis.",
    {"(dy * y).sum(axis=-1": "(dy * y).sum(axis=0"},
    {"(dy * y).sum(axis=-1": "(dy * y).sum(axis=None"},
    {"(dy * y).sum(axis=-1, keepdims=True": "(dy * y).sum(axis=-1"},
    {"(dy * y).sum": "dy.sum"},
)
