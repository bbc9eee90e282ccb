import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.checks.ch15_experiments import tensors
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_gradients, same_result
from minitransformer.experiments.baselines.convolution import glu, windows


def convolve(x: Tensor, filters: Tensor, dilation: int) -> Tensor:
    terms = []
    for j in range(filters.shape[0]):
        rows = np.arange(x.shape[0]) - j * dilation
        earlier = x[np.maximum(rows, 0)] * (rows >= 0)[:, None]
        terms.append(earlier @ filters[j])
    return sum(terms[1:], terms[0])


def gated_convolution(x: Tensor, w: Tensor, g: Tensor, dilation: int) -> Tensor:
    return convolve(x, w, dilation) * ops.sigmoid(convolve(x, g, dilation))


exercise = Exercise(
    supplies=[gated_convolution],
    forbids=[glu, windows],
    hints=[
        "Loop over the k matrices, not over the T positions. For each j, you need all of x moved "
        "down by j * dilation rows.",
        "Those rows are np.arange(T) - j * dilation. Some are negative, and a negative index reads "
        "from the end: read any valid row there instead, and multiply it by 0.",
        "earlier = x[np.maximum(rows, 0)] * (rows >= 0)[:, None]. Add up earlier @ w[j] over j, "
        "and earlier @ g[j] apart. Only then apply the gate.",
    ],
)
ours = gated_convolution


def inputs(rng, length, k):
    return tensors(rng, (length, 2), (k, 2, 4), (k, 2, 4))


@exercise.check
def with_one_matrix_it_is_only_the_gate(gated_convolution, rng):
    same_result(gated_convolution, ours, *inputs(rng, 3, 1), 1)


@exercise.check
def each_position_reads_those_before_it(gated_convolution, rng):
    same_result(gated_convolution, ours, *inputs(rng, 5, 3), 1)
    keeps_float32(gated_convolution, *inputs(rng, 5, 3), 1)


@exercise.check
def dilation_spreads_the_positions_out(gated_convolution, rng):
    same_result(gated_convolution, ours, *inputs(rng, 9, 3), 3)


@exercise.check
def it_may_reach_further_than_the_sentence_is_long(gated_convolution, rng):
    same_result(gated_convolution, ours, *inputs(rng, 3, 4), 2)
    same_result(gated_convolution, ours, *inputs(rng, 1, 2), 1)


@exercise.check
def gradients_reach_x_and_both_weights(gated_convolution, rng):
    same_gradients(gated_convolution, ours, *inputs(rng, 7, 3), 2)


EARLIER = "x[np.maximum(rows, 0)] * (rows >= 0)[:, None]"
VALUES, GATES = "convolve(x, w, dilation)", "convolve(x, g, dilation)"

exercise.mistake(
    "edge-wraps",
    "The first positions read the end of the sentence, as a negative index does. They should "
    "read zeros.",
    {EARLIER: "x[rows % x.shape[0]]"},
)
exercise.mistake(
    "edge-repeats",
    "Before the sentence's start, the first row is read again. Multiply those reads by 0.",
    {EARLIER: "x[np.maximum(rows, 0)]"},
)
exercise.mistake(
    "window-size", "Row 0 is inside the sentence, but is read as zeros.", {"rows >= 0": "rows > 0"}
)
exercise.mistake(
    "filter-order",
    "The matrices are in reverse order. w[0] is for the position itself, w[j] for j steps back.",
    {"filters[j]": "filters[-1 - j]"},
)
exercise.mistake(
    "filter-order",
    "Each position reads later ones. It should read earlier ones: t - j * dilation.",
    {
        "- j * dilation": "+ j * dilation",
        EARLIER: "x[rows % x.shape[0]] * (rows < x.shape[0])[:, None]",
    },
)
exercise.mistake(
    "window-size",
    "The dilation is ignored. The positions read are that many apart.",
    {"j * dilation": "j"},
)
exercise.mistake(
    "gate-function",
    "The gate needs a sigmoid, to lie between 0 and 1, and the values need no function at all.",
    {"ops.sigmoid": ""},
    {"ops.sigmoid": "ops.tanh"},
    {VALUES: f"ops.tanh({VALUES})"},
    {f"{VALUES} * ops.sigmoid({GATES})": f"ops.sigmoid({VALUES} * {GATES})"},
)
exercise.mistake(
    "gate-wiring",
    "w makes the values and g the gates. They have changed places.",
    {f"{VALUES} * ops.sigmoid({GATES})": f"{GATES} * ops.sigmoid({VALUES})"},
)
exercise.mistake(
    "gate-wiring",
    "Each of the k terms is gated on its own. Finish both sums first, and then gate once.",
    {
        "filters: Tensor,": "filters, g,",
        "earlier @ filters[j]": "earlier @ filters[j] * ops.sigmoid(earlier @ g[j])",
        f"{VALUES} * ops.sigmoid({GATES})": "convolve(x, w, g, dilation)",
    },
)
