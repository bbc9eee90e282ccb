from minitransformer.autograd import axes
from minitransformer.course.checks.ch01_derivatives import same_in_float32, same_rule
from minitransformer.course.exercise import Exercise

exercise = Exercise(
    supplies=[axes.reduce_sum],
    hints=[
        "Each element of x went into exactly one total, with a derivative of 1. Which element of "
        "dy does it get?",
        "Broadcasting dy to x.shape copies it to the right places, but only if the summed axes "
        "are still there, with size 1. When are they missing?",
        "If axis is not None and not keepdims, dy = xp.expand_dims(dy, axis). Then return "
        "(xp.broadcast_to(dy, x.shape),).",
    ],
)


@exercise.check
def the_sum_of_everything(reduce_sum, rng):
    same_rule(reduce_sum, axes.reduce_sum, rng.normal(size=(2, 3)))


@exercise.check
def one_axis_of_a_square(reduce_sum, rng):
    for axis in (1, 0):
        same_rule(reduce_sum, axes.reduce_sum, rng.normal(size=(2, 2)), axis=axis)


@exercise.check
def any_axes_kept_or_not(reduce_sum, rng):
    x = rng.normal(size=(2, 3, 4))
    for keepdims in (False, True):
        for axis in (1, -1, (0, 2), (-1, 0), (-2, -1), None):
            same_rule(reduce_sum, axes.reduce_sum, x, axis=axis, keepdims=keepdims)
    for axis in (1, None):
        same_in_float32(reduce_sum, axes.reduce_sum, x, axis=axis)
    for shape, axis in [((3,), 0), ((1, 3, 1), 1), ((2, 1, 3), 1), ((2, 3, 4), -2)]:
        same_rule(reduce_sum, axes.reduce_sum, rng.normal(size=shape), axis=axis)


exercise.mistake(
    "reduction-grad",
    "dy is spread along the wrong axis. Broadcasting adds axes in front, so first put the summed "
    "axis back where it was.",
    {"expand_dims(dy, axis)": "expand_dims(dy, 0)"},
    {"expand_dims(dy, axis)": "expand_dims(dy, -1)"},
)
exercise.mistake(
    "reduction-grad",
    "With keepdims=True the summed axes are still in dy. Do not add them again.",
    {" and not keepdims": ""},
)
exercise.mistake(
    "reduction-grad",
    "The gradient must have the shape of x: every element that went into a total gets a copy.",
    {"xp.broadcast_to(dy, shape)": "dy"},
)
