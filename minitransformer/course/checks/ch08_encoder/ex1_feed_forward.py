from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Exercise, bare_piece
from minitransformer.course.expect import keeps_float32, same_gradients, same_result
from minitransformer.nn.layers import FeedForward, linear


@bare_piece
def feed_forward(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    """max(0, x W1 + b1) W2 + b2 (equation 2). x: (N, D) -> (N, D)"""
    return linear(ops.relu(linear(x, w1, b1)), w2, b2)


ours = feed_forward
exercise = Exercise(
    supplies=[ours],
    forbids=[FeedForward.__call__],
    hints=[
        "Read the equation from the inside out.",
        "There is one ReLU, between two linear layers, and nothing comes after the second.",
        "hidden = ops.relu(linear(x, w1, b1)). Return the second linear layer of that.",
    ],
)


def inputs(rng, rows=4):
    return [Tensor(rng.normal(size=shape)) for shape in [(rows, 3), (3, 5), (5,), (5, 3), (3,)]]


@exercise.check
def values(feed_forward, rng):
    for rows in (2, 40):  # enough for outputs of both signs
        same_result(feed_forward, ours, *inputs(rng, rows))
    keeps_float32(feed_forward, *inputs(rng))


@exercise.check
def gradients_reach_the_input_and_the_weights(feed_forward, rng):
    same_gradients(feed_forward, ours, *inputs(rng))


exercise.mistake(
    "block-wiring",
    "There is no ReLU between the layers, so the two amount to one.",
    {"ops.relu(": "("},
    {"ops.relu(": "(", "return linear": "return ops.relu(linear", "w2, b2)\n": "w2, b2))\n"},
)
exercise.mistake(
    "block-wiring",
    "A second ReLU follows the output, which could then never lower a feature.",
    {"return linear": "return ops.relu(linear", "w2, b2)\n": "w2, b2))\n"},
)
exercise.mistake(
    "block-wiring",
    "The first bias is missing or misplaced. It belongs inside the ReLU, where it sets each "
    "unit's threshold.",
    {"ops.relu(linear(x, w1, b1))": "ops.relu(x @ w1) + b1"},
    {"ops.relu(linear(x, w1, b1))": "ops.relu(x @ w1)"},
)
exercise.mistake(
    "block-wiring",
    "x is added to the result. That is the job of Add & Norm, which would add it again.",
    {"return linear": "return x + linear"},
)
