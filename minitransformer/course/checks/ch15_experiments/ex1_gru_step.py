from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.checks.ch15_experiments import tensors
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_gradients, same_result
from minitransformer.experiments.baselines.gru import gru_update


def gru_step(x: Tensor, h: Tensor, w: Tensor, u: Tensor) -> Tensor:
    reset = ops.sigmoid(x @ w[0] + h @ u[0])
    keep = ops.sigmoid(x @ w[1] + h @ u[1])
    candidate = ops.tanh(x @ w[2] + reset * (h @ u[2]))
    return keep * h + (1 - keep) * candidate


exercise = Exercise(
    supplies=[gru_step],
    forbids=[gru_update],
    hints=[
        "There are four equations, and each is one line. Every result has the shape of h.",
        "Products with a weight are @. Products with a gate are *, feature by feature. The reset "
        "gate acts on h @ u[2], after that product is made.",
        "r = ops.sigmoid(x @ w[0] + h @ u[0]), and z likewise with index 1. Then c = ops.tanh("
        "x @ w[2] + r * (h @ u[2])). Where z is 1 the result is h, and where it is 0, c.",
    ],
)
ours = gru_step


def inputs(rng, sentences=2, d=3, width=4):
    return tensors(rng, (sentences, d), (sentences, width), (3, d, width), (3, width, width))


@exercise.check
def the_new_state(gru_step, rng):
    same_result(gru_step, ours, *inputs(rng))
    same_result(gru_step, ours, *inputs(rng, 1, 5, 2))
    keeps_float32(gru_step, *inputs(rng))


@exercise.check
def gradients_reach_the_old_state_and_the_weights(gru_step, rng):
    same_gradients(gru_step, ours, *inputs(rng))


BLEND, RECALLED = "keep * h + (1 - keep) * candidate", "reset * (h @ u[2])"

exercise.mistake(
    "gate-wiring",
    "z and 1 - z have changed places. Some texts write it so, but here z is the share of the old "
    "state that is kept.",
    {BLEND: "(1 - keep) * h + keep * candidate"},
)
exercise.mistake(
    "gate-wiring",
    "The two shares must sum to 1, or the state can grow at every step.",
    {BLEND: "keep * h + candidate"},
    {BLEND: "h + (1 - keep) * candidate"},
)
exercise.mistake(
    "gate-wiring",
    "The reset gate acts on h before the product with U_c. That is the GRU as first published; "
    "ours gates the product.",
    {RECALLED: "(reset * h) @ u[2]"},
)
exercise.mistake(
    "gate-wiring", "The reset gate is not applied to the state's term.", {RECALLED: "h @ u[2]"}
)
exercise.mistake(
    "gate-wiring",
    "The reset gate scales the input's term too. It should scale only the state's.",
    {f"x @ w[2] + {RECALLED}": "reset * (x @ w[2] + h @ u[2])"},
)
exercise.mistake(
    "gate-wiring",
    "The two gates have each other's weights. Index 0 is for r, and index 1 for z.",
    {"reset = ": "other = ", "keep = ": "reset = ", "other = ": "keep = "},
)
exercise.mistake(
    "gate-function",
    "The candidate needs a tanh, which lets it take either sign and keeps it between -1 and 1.",
    {"ops.tanh": "ops.sigmoid"},
    {"ops.tanh": ""},
)
exercise.mistake(
    "gate-function",
    "A gate is a share, between 0 and 1, so it needs a sigmoid.",
    {"ops.sigmoid": "ops.tanh"},
    {"ops.sigmoid": ""},
)
exercise.mistake(
    "graph-cut",
    "The values are right, but a gate or the candidate has left the graph. Use ops.sigmoid and "
    "ops.tanh on Tensors, not NumPy on .data.",
    {"* candidate": "* candidate.data"},
    {BLEND: "h * keep.data + candidate * (1 - keep.data)", "reset * (": "reset.data * ("},
)
