import numpy as np

from minitransformer.autograd import arithmetic
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_result

exercise = Exercise(
    supplies=[arithmetic.unbroadcast],
    hints=[
        "Write the two shapes one above the other, lined up on the right. In which two ways can "
        "they differ?",
        "First sum away the leading axes that `shape` lacks. Then the axes line up: sum over "
        "each one where `shape` has 1, and keep that axis.",
        "While gradient.ndim > len(shape), take gradient.sum(axis=0). Then, for each axis whose "
        "size in shape is 1, take gradient.sum(axis=axis, keepdims=True).",
    ],
)


def compare(unbroadcast, *pairs):
    for big, small in pairs:
        gradient = np.arange(1.0, 1 + np.prod(big)).reshape(big) ** 2
        same_result(unbroadcast, arithmetic.unbroadcast, gradient, small)


@exercise.check
def equal_shapes_need_nothing(unbroadcast):
    compare(unbroadcast, ((2, 3), (2, 3)))


@exercise.check
def axes_added_in_front(unbroadcast):
    compare(unbroadcast, ((2, 3), (3,)), ((3, 3), (3,)), ((4, 2, 3), (3,)), ((2, 3), ()))
    compare(unbroadcast, ((1, 3), (3,)))


@exercise.check
def axes_stretched_from_one(unbroadcast):
    compare(unbroadcast, ((2, 3), (2, 1)), ((2, 3), (1, 3)), ((2, 3, 4), (1, 3, 1)))


@exercise.check
def both_at_once(unbroadcast):
    compare(unbroadcast, ((4, 2, 3), (2, 1)), ((1, 2, 3), (1, 3)), ((2, 1), (2, 1)), ((), ()))
    for shape in [(2, 1), ()]:
        keeps_float32(unbroadcast, np.ones((4, 2, 3)), shape)
        same_result(unbroadcast, arithmetic.unbroadcast, np.ones((4, 2, 3), np.float32), shape)


@exercise.check
def a_random_gradient(unbroadcast, rng):
    same_result(unbroadcast, arithmetic.unbroadcast, rng.normal(size=(4, 2, 3)), (2, 1))


exercise.mistake(
    "unbroadcast",
    "The axes that broadcasting added in front are not all summed away. There may be several.",
    {"axes = added + stretched": "axes = stretched"},
    {
        "axes = added + stretched": "axes = added[:1] + stretched",
        ".reshape(shape)": ".reshape(shape if len(added) < 2 else gradient.shape[1:])",
    },
)
exercise.mistake(
    "unbroadcast",
    "An axis of size 1 was stretched too, so it must be summed over as well.",
    {"axes = added + stretched": "axes = added"},
)
exercise.mistake(
    "unbroadcast",
    "The sums are right, but the axis of size 1 is gone. Keep it, with keepdims=True.",
    {".reshape(shape)": ""},
)
exercise.mistake(
    "unbroadcast",
    "This averages over some of the copies, so it is too small. Each copy is a use, and uses add.",
    {".sum(": ".mean("},
    {".sum(axis=axes)": ".sum(axis=added, keepdims=True).mean(axis=stretched)"},
    {".sum(axis=axes)": ".mean(axis=added, keepdims=True).sum(axis=stretched)"},
)
