import numpy as np

from minitransformer import ops
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_backward, same_forward

exercise = Exercise(
    supplies=[ops.layer_norm],
    hints=[
        "Every statistic belongs to one row. Keep x_hat and sigma for the backward.",
        "gain and bias serve all N rows, so their gradients are sums over the rows. For dx, first "
        "go back through the gain. Then x reaches x_hat in three ways: directly, through the mean, "
        "and through sigma.",
        "With g = dy * gain, dx = (g - mean(g) - x_hat * mean(g * x_hat)) / sigma, each mean along "
        "the row with keepdims=True. dgain sums dy * x_hat over axis 0, and dbias sums dy.",
    ],
)
ours = ops.layer_norm
LARGE = 0.5  # with a width of 4 and this epsilon, near misses are far off


def inputs(rng, rows=3, width=4):
    return rng.normal(3, 2, (rows, width)), rng.normal(size=width), rng.normal(size=width)


@exercise.check
def each_row_is_standardized(layer_norm, rng):
    same_forward(layer_norm, ours, *inputs(rng), eps=LARGE)
    same_forward(layer_norm, ours, *inputs(rng, 1, 7))


@exercise.check
def a_row_of_equal_numbers_stays_finite(layer_norm, rng):
    same_forward(layer_norm, ours, np.ones((2, 4)), *inputs(rng)[1:])


@exercise.check
def the_three_gradients(layer_norm, rng):
    same_backward(layer_norm, ours, *inputs(rng), eps=LARGE)
    for sizes in [(5, 5), (1, 7)]:
        same_backward(layer_norm, ours, *inputs(rng, *sizes))
    keeps_float32(layer_norm, *inputs(rng))
    x, gain, bias = inputs(rng)
    x[0], gain[1] = 2, 0  # a row with no variance, and a gain that cannot be divided by
    same_backward(layer_norm, ours, x, gain, bias)


NAME = "layernorm-formula"
ROOT = "array_module(x).sqrt(variance + eps)"
VARIANCE = "(centred * centred).mean(axis=-1, keepdims=True)"

exercise.mistake(
    NAME,
    "The variance is divided by D - 1. Layer norm divides by D: a row is no sample of anything.",
    {VARIANCE: "x.var(axis=-1, keepdims=True, ddof=1)"},
    {VARIANCE: "x.var(axis=-1, keepdims=True, ddof=1)", ROOT: "(variance**0.5 + eps)"},
)
exercise.mistake(
    NAME,
    "Epsilon is outside the root. Add it to the variance, and then take the root.",
    {ROOT: "(variance**0.5 + eps)"},
)
exercise.mistake(
    NAME,
    "The argument eps is not used.",
    {"variance + eps": "variance"},
    {"variance + eps": "variance + 1e-5"},
)
exercise.mistake(
    NAME,
    "This divides by the variance. Its square root is what has the units of x.",
    {"array_module(x).sqrt(": "("},
)
exercise.mistake(
    NAME,
    "The statistics mix different tokens. Each row has its own, taken over its features.",
    {"axis=-1": "axis=0"},
    {"axis=-1": "axis=None"},
)
exercise.mistake(
    NAME,
    "The backward treats the mean or the variance as a constant. Both depend on every feature.",
    {" - via_mean - via_variance": ""},
    {" - via_variance": ""},
    {" - via_mean": ""},
)
exercise.mistake(
    NAME,
    "The gain is missing from dx, or comes too late. Multiply dy by it before taking any mean.",
    {"dy * gain": "dy"},
    {"dy * gain": "dy", "return dx,": "return dx * gain,"},
)
exercise.mistake(
    NAME,
    "The gain multiplies x_hat, not x, so its gradient is made with x_hat.",
    {"(dy * x_hat)": "(dy * x)"},
)
exercise.mistake(
    "unbroadcast",
    "gain and bias are used by every row, so their gradients are sums over the rows.",
    {".sum(axis=0)": ".mean(axis=0)"},
    {".sum(axis=0)": ""},
    {".sum(axis=0)": ".sum(axis=-1)"},
    {".sum(axis=0)": ".sum(axis=0, keepdims=True)"},
)
