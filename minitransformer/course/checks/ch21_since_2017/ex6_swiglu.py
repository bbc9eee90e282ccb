from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.checks.ch21_since_2017 import tensors
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_gradients, same_result


def swiglu(x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
    return (ops.silu(x @ w_gate) * (x @ w_up)) @ w_down


def gated_width(d_ff: int, multiple: int) -> int:
    # Three matrices in place of two. Negating twice makes // round up.
    return -(-2 * d_ff // (3 * multiple)) * multiple


exercise = Exercise(
    supplies=[swiglu, gated_width],
    hints=[
        "Two projections of x have the same shape, (N, F). Only one goes through a nonlinearity.",
        "* and @ bind equally tightly, from left to right, so use brackets. For the width, set "
        "the weights of three (D, F) matrices equal to those of two (D, d_ff) matrices.",
        "Multiply ops.silu of the gate's projection by the other, element by element, and project "
        "down. The width is math.ceil(2 * d_ff / (3 * multiple)) multiples.",
    ],
)
our_layer, our_width = swiglu, gated_width


def inputs(rng):
    return tensors(rng, (2, 3), (3, 5), (3, 5), (5, 3))


@exercise.check
def one_projection_gates_the_other(swiglu, rng):
    same_result(swiglu, our_layer, *inputs(rng))
    keeps_float32(swiglu, *inputs(rng))


@exercise.check
def gradients_reach_all_three_matrices(swiglu, rng):
    same_gradients(swiglu, our_layer, *inputs(rng))


@exercise.check
def the_width_keeps_the_number_of_weights(gated_width):
    for d_ff, multiple in [(6, 1), (3072, 256)]:
        same_result(gated_width, our_width, d_ff, multiple)


@exercise.check
def the_width_is_rounded_up(gated_width):
    for d_ff, multiple in [(5, 1), (13, 8), (1, 8), (16384, 256)]:
        same_result(gated_width, our_width, d_ff, multiple)


@exercise.check
def a_random_width(gated_width, rng):
    same_result(gated_width, our_width, int(rng.integers(99, 10**5)), 8)


exercise.mistake(
    "gate-wiring",
    "The gate is a sigmoid, which makes a plain GLU. SiLU is z * sigmoid(z).",
    {"ops.silu": "ops.sigmoid"},
)
exercise.mistake(
    "gate-wiring",
    "SiLU is on the wrong projection. It belongs on the gate's.",
    {"(x @ w_gate) * (x @ w_up)": "(x @ w_up) * (x @ w_gate)"},
)
exercise.mistake(
    "gate-wiring",
    "SiLU is applied to the product. It belongs on the gate's projection alone.",
    {"(x @ w_gate) * (x @ w_up)": "((x @ w_gate) * (x @ w_up))"},
)
exercise.mistake(
    "width-rounding", "The width is rounded down. Round it up.", {"-(-2 * d_ff": "(2 * d_ff"}
)
