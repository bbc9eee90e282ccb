from collections.abc import Callable

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result


def influence(
    layer: Callable[[Tensor], Tensor], x: np.ndarray, position: int, dy: np.ndarray
) -> np.ndarray:
    inputs = Tensor(x, requires_grad=True)
    layer(inputs)[position].backward(dy)
    return np.linalg.norm(inputs.grad, axis=1)


exercise = Exercise(
    supplies=[influence],
    hints=[
        "Until now you have asked for the gradients of weights. An input can have one too.",
        "Wrap x in a Tensor that requires a gradient, run the layer, pick out one row of the "
        "output, and go backward from that row alone, starting with dy.",
        "After layer(inputs)[position].backward(dy), inputs.grad is (T, D). Take np.linalg.norm "
        "of it over the features.",
    ],
)
ours = influence


class Layer:
    """Each row mixes itself with the row before. T, D and E all differ."""

    def __init__(self, rng, normalized=False):
        self.mixing = np.eye(5) + 0.5 * np.eye(5, k=-1)
        self.weight, self.normalized = Tensor(rng.normal(size=(3, 4))), normalized

    def __call__(self, x):
        y = ops.tanh(self.mixing @ x @ self.weight)
        return ops.layer_norm(y, Tensor(np.ones(4)), Tensor(np.zeros(4))) if self.normalized else y

    def __repr__(self):
        return "a layer that reads each position and the one before"


@exercise.check
def only_the_inputs_that_are_read_have_influence(influence, rng):
    for position in (2, 4, 0):
        x, dy = rng.normal(size=(5, 3)), rng.normal(size=4)
        same_result(influence, ours, Layer(rng), x, position, dy)


@exercise.check
def it_sees_through_a_layer_norm(influence, rng):
    x, dy = rng.normal(size=(5, 3)), rng.normal(size=4)
    same_result(influence, ours, Layer(rng, normalized=True), x, 3, dy)


BACKWARD, NORM = "[position].backward(dy)", "np.linalg.norm(inputs.grad, axis=1)"

exercise.mistake(
    "upstream-ignored",
    "This is the gradient of the row's plain sum, without dy. After a layer norm that sum is "
    "constant, so every input would seem to have no influence.",
    {BACKWARD: "[position].sum().backward()"},
)
exercise.mistake(
    "which-output",
    "The gradient comes from every output. Go backward from the row at `position` alone.",
    {f"layer(inputs){BACKWARD}": "(layer(inputs) * dy).sum().backward()"},
    {BACKWARD: ".sum().backward()"},
)
exercise.mistake(
    "which-output",
    "The gradient comes from the last output, whatever `position` is.",
    {"[position]": "[-1]"},
)
exercise.mistake(
    "gradient-size",
    "A row's entries are added with their signs, so they can cancel. Take the row's norm.",
    {NORM: "inputs.grad.sum(axis=1)"},
    {NORM: "inputs.grad.mean(axis=1)"},
    {NORM: "abs(inputs.grad.sum(axis=1))"},
)
exercise.mistake(
    "gradient-size",
    "That is another measure of a row's size. The norm is the square root of the sum of squares.",
    {NORM: "(inputs.grad**2).sum(axis=1)"},
    {NORM: "abs(inputs.grad).sum(axis=1)"},
    {NORM: "abs(inputs.grad).max(axis=1)"},
)
exercise.mistake(
    "gradient-size",
    "There should be one norm for each position: take it over the features, axis 1.",
    {"axis=1": "axis=0"},
    {", axis=1": ""},
)
exercise.mistake(
    "graph-cut",
    "The input's Tensor needs requires_grad=True, or no graph is kept.",
    {", requires_grad=True": ""},
)
