import numpy as np

from minitransformer.autograd import Backward
from minitransformer.backend import Array
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_backward, same_forward


def rms_norm(x: Array, gain: Array, *, eps: float = 1e-6) -> tuple[Array, Backward]:
    rms = ((x * x).mean(axis=-1, keepdims=True) + eps) ** 0.5
    x_hat = x / rms

    def backward(dy: Array) -> tuple[Array, Array]:
        dx_hat = dy * gain
        # One feature moves its row's rms too.
        via_rms = x_hat * (dx_hat * x_hat).mean(axis=-1, keepdims=True)
        return (dx_hat - via_rms) / rms, (dy * x_hat).sum(axis=0)

    return x_hat * gain, backward


exercise = Exercise(
    supplies=[rms_norm],
    hints=[
        "Start from your layer norm of exercise 8.2, and take out all that concerns the mean.",
        "With x_hat = x / rms, a feature reaches the output directly, and through its row's rms. "
        "The derivative of rms by x[i] is x_hat[i] / D.",
        "Let g = dy * gain. Then dx is (g - x_hat * m) / rms, where m is each row's mean of "
        "g * x_hat. The gain's gradient is dy * x_hat, summed over the tokens.",
    ],
)
ours = rms_norm


def inputs(rng, tokens=3, width=5):
    return rng.normal(2, 1, (tokens, width)), rng.normal(size=width)


@exercise.check
def each_row_is_divided_by_its_root_mean_square(rms_norm, rng):
    same_forward(rms_norm, ours, *inputs(rng))
    same_forward(rms_norm, ours, *inputs(rng, 1, 2))


@exercise.check
def eps_is_under_the_root_and_keeps_zeros_finite(rms_norm, rng):
    x, gain = inputs(rng)
    same_forward(rms_norm, ours, x, gain, eps=0.5)
    same_forward(rms_norm, ours, np.zeros_like(x), gain)


@exercise.check
def the_gradients_are_right(rms_norm, rng):
    same_backward(rms_norm, ours, *inputs(rng))
    same_backward(rms_norm, ours, *inputs(rng, 1, 2), eps=0.5)
    keeps_float32(rms_norm, *inputs(rng))
    x, gain = inputs(rng)
    gain[1] = 0  # which cannot be divided by
    same_backward(rms_norm, ours, x, gain)


SQUARE = "(x * x).mean(axis=-1, keepdims=True)"

exercise.mistake(
    "rms-formula",
    "This divides by the standard deviation. RMSNorm subtracts no mean, even inside the root.",
    {SQUARE: "x.var(axis=-1, keepdims=True)"},
)
exercise.mistake(
    "rms-formula",
    "This divides by the row's length. Take the mean of the squares, not their sum.",
    {SQUARE: "(x * x).sum(axis=-1, keepdims=True)"},
)
exercise.mistake(
    "rms-formula",
    "eps belongs under the square root.",
    {" + eps) ** 0.5": ") ** 0.5 + eps"},
)
exercise.mistake(
    "norm-grad",
    "The backward treats the rms as a constant, but it depends on x too.",
    {"(dx_hat - via_rms)": "dx_hat"},
)
exercise.mistake(
    "norm-grad",
    "dx has layer norm's term for the mean. No mean was subtracted here.",
    {"- via_rms)": "- via_rms - dx_hat.mean(axis=-1, keepdims=True))"},
)
exercise.mistake("norm-grad", "dx leaves out the gain.", {"dx_hat = dy * gain": "dx_hat = dy"})
