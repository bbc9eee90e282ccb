import math

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_gradients, same_result
from minitransformer.nn.attention import attention_weights


def read_list(question: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    scores = question @ keys.T / math.sqrt(keys.shape[-1])
    weights = ops.softmax(scores)  # on the Tensor, so that the graph has a way back to the scores
    return weights @ values


ours = read_list
exercise = Exercise(
    supplies=[read_list],
    forbids=[attention_weights],
    hints=[
        "The output is right, so look at the backward. Which inputs get a gradient, and which not?",
        "Print the type of each intermediate value. The graph records only what Tensors do.",
        "The softmax is computed on a bare array. ops.softmax takes the Tensor, and is stable.",
    ],
)


def case(rng, size=1.0):
    return [Tensor(size * rng.normal(size=shape)) for shape in [(2, 1, 4), (2, 3, 4), (2, 3, 5)]]


@exercise.check
def the_output_is_still_right(read_list, rng):
    same_result(read_list, ours, *case(rng))
    same_result(read_list, ours, *case(rng, 50))
    same_result(read_list, ours, *(x[..., :3] for x in case(rng)))
    keeps_float32(read_list, *case(rng))


@exercise.check
def every_input_learns(read_list, rng):
    same_gradients(read_list, ours, *case(rng))


SHIFTED = "ops.exp(scores - scores.data.max(axis=-1, keepdims=True))"
exercise.mistake(
    "graph-cut",
    "A gradient arrives, but not all of it. The sum that the weights are divided by depends on "
    "the scores too, and it is still outside the graph.",
    {"ops.softmax(scores)": f"(e := {SHIFTED}) / e.data.sum(axis=-1, keepdims=True)"},
)
exercise.mistake(
    "unstable-softmax",
    "The shift by the row's maximum was not the bug. Without it, large scores overflow.",
    {"ops.softmax(scores)": "ops.exp(scores) / ops.exp(scores).sum(axis=-1, keepdims=True)"},
)
