import numpy as np

from minitransformer.autograd import axes
from minitransformer.course.checks.ch01_derivatives import same_in_float32, same_rule
from minitransformer.course.exercise import Exercise

exercise = Exercise(
    supplies=[axes.gather],
    hints=[
        "What is the gradient of an element that was not picked? Of one that was picked three "
        "times?",
        "Start from zeros shaped like x, and add dy at the places that were read. dx[index] += "
        "dy counts a repeated place only once.",
        "dx = xp.zeros(x.shape, dy.dtype), then xp.add.at(dx, index, dy), and return (dx,).",
    ],
)


@exercise.check
def rows_picked_once(gather, rng):
    same_rule(gather, axes.gather, rng.normal(size=(3, 2)), index=np.array([2, 0]))


@exercise.check
def a_row_picked_three_times(gather, rng):
    same_rule(gather, axes.gather, rng.normal(size=(4, 2)), index=np.array([1, 0, 1, 1]))


@exercise.check
def any_index_that_numpy_takes(gather, rng):
    x, grid = rng.normal(size=(4, 3)), np.array([[0, 3, 3], [-1, 1, 0]], np.int32)
    pairs = (np.array([0, 2, 0]), np.array([1, 2, 1]))
    for index in [grid, 2, np.s_[1:3], np.s_[..., 0], np.s_[:, None], pairs, x > 0]:
        same_rule(gather, axes.gather, x, index=index)
    same_in_float32(gather, axes.gather, x, index=grid)


exercise.mistake(
    "repeated-index",
    "Only the repeated row is wrong: it got one of its shares. dx[index] += dy reads once and "
    "writes once, however often a row is named.",
    {"xp.add.at(dx, index, dy)": "dx[index] += dy"},
)
