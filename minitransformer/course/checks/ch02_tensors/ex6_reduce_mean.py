from minitransformer.autograd import Backward
from minitransformer.autograd.axes import Axis, reduce_sum
from minitransformer.backend import Array
from minitransformer.course.checks.ch01_derivatives import same_in_float32, same_rule
from minitransformer.course.exercise import Exercise


def reduce_mean(x: Array, *, axis: Axis = None) -> tuple[Array, Backward]:
    total, spread = reduce_sum(x, axis=axis)
    count = x.size // total.size
    return total / count, lambda dy: spread(dy / count)


exercise = Exercise(
    supplies=[reduce_mean],
    hints=[
        "A mean is a sum, and then a division by a constant. Undo the two in the opposite order.",
        "The constant is how many elements went into each total. You can get it from two sizes, "
        "whatever the axes are.",
        "total, spread = reduce_sum(x, axis=axis), and count = x.size // total.size. The "
        "backward returns spread(dy / count).",
    ],
)
ours = reduce_mean


@exercise.check
def the_mean_of_everything(reduce_mean, rng):
    same_rule(reduce_mean, ours, rng.normal(size=(2, 3)))


@exercise.check
def along_some_axes(reduce_mean, rng):
    for shape, axis in [((3, 3), 1), ((2, 3), 0), ((2, 3, 4), -1), ((2, 3, 4), (0, 2))]:
        same_rule(reduce_mean, ours, rng.normal(size=shape), axis=axis)
    same_in_float32(reduce_mean, ours, rng.normal(size=(2, 3, 4)), axis=(0, 1))
    for shape, axis in [((3,), 0), ((2, 1, 3), 1), ((2, 3, 4), (-1, 0)), ((2, 3, 2), (0, 2))]:
        same_rule(reduce_mean, ours, rng.normal(size=shape), axis=axis)


exercise.mistake(
    "reduction-grad",
    "The gradient is n times too large, for a mean of n values. The forward's 1 / n belongs in "
    "the backward too.",
    {"dy / count": "dy"},
)
exercise.mistake(
    "reduction-grad",
    "This divides by the size of all of x. Count only the values that go into each mean.",
    {"x.size // total.size": "x.size"},
    {"dy / count": "dy / x.size"},
)
exercise.mistake(
    "reduction-grad",
    "The gradient is wrapped twice. The backward of reduce_sum already returns the tuple (dx,).",
    {"spread(dy / count)": "(spread(dy / count),)"},
)
