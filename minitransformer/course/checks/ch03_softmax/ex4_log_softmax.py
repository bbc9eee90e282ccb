import numpy as np

from minitransformer import ops
from minitransformer.course.checks.ch01_derivatives import same_in_float32, same_rule
from minitransformer.course.checks.ch03_softmax import EXTREMES, TIES, stays_finite
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, run_rule

exercise = Exercise(
    supplies=[ops.log_softmax],
    hints=[
        "Take the logarithm of the softmax's formula on paper, so that no probability is ever "
        "formed.",
        "With s = x - max(x), y_i = s_i - log(sum(exp(s))). Its derivative by x_j is 1 if i = j, "
        "minus p_j for every i, where p = exp(y). Multiply by dy_i and sum over i.",
        "The backward returns (dy - xp.exp(y) * dy.sum(axis=-1, keepdims=True),).",
    ],
)


@exercise.check
def rows_of_a_table(log_softmax, rng):
    for shape in [(3, 3), (2, 3)]:
        same_rule(log_softmax, ops.log_softmax, rng.normal(size=shape))


@exercise.check
def any_leading_axes(log_softmax, rng):
    for shape in [(2, 3, 4), (4,)]:
        same_rule(log_softmax, ops.log_softmax, rng.normal(size=shape))
    same_in_float32(log_softmax, ops.log_softmax, rng.normal(size=(2, 3, 4)))


@exercise.check
def probabilities_too_small_for_a_float(log_softmax):
    y, _ = run_rule(log_softmax, EXTREMES)
    stays_finite(y, "Shift each row by its own maximum, and never take the log of a probability.")
    claim = (
        "A score 2000 below the rest should get about -2000. A floor, or a small number inside the "
        "log, hides the underflow, but gives the wrong answer."
    )
    expect(y[2, 1] < -1000, claim, mistake="unstable-softmax")
    same_rule(log_softmax, ops.log_softmax, EXTREMES)
    for x in (TIES, np.array([[-3.0]])):
        same_rule(log_softmax, ops.log_softmax, x)


RULE = "dy - xp.exp(y) * dy.sum(axis=-1, keepdims=True)"
exercise.mistake(
    "softmax-axis-or-jacobian",
    "A sum runs along the wrong axis, or loses it. Each is along the last axis, with "
    "keepdims=True.",
    {"axis=-1": "axis=0"},
    {"axis=-1": "axis=min(1, x.ndim - 1)"},
    {"dy.sum(axis=-1": "dy.sum(axis=None"},
    {"dy.sum(axis=-1, keepdims=True": "dy.sum(axis=-1"},
)
exercise.mistake(
    "softmax-axis-or-jacobian",
    "Only the diagonal of the Jacobian is here. Each score is in the normaliser of its whole row.",
    {RULE: "dy * (1 - xp.exp(y))"},
)
exercise.mistake(
    "local-derivative",
    "The backward needs the probabilities, exp(y). y holds their logarithms.",
    {"xp.exp(y) *": "y *"},
)
exercise.mistake(
    "softmax-axis-or-jacobian",
    "This weights dy by the probabilities, as the softmax's backward does. Here the derivative of "
    "output i by input j is [i = j] - p_j, and p_j does not depend on i: it comes out of the sum.",
    {RULE: "dy - (xp.exp(y) * dy).sum(axis=-1, keepdims=True)"},
    {RULE: "xp.exp(y) * (dy - (xp.exp(y) * dy).sum(axis=-1, keepdims=True))"},
)
