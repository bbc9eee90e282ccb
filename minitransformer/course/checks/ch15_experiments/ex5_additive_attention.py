import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.checks.ch15_experiments import tensors
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_gradients, same_result


def additive_attention(
    state: Tensor, memory: Tensor, w: Tensor, u: Tensor, v: Tensor, real: np.ndarray
) -> Tensor:
    hidden = ops.tanh((state @ w)[:, None, :] + memory @ u)
    weights = ops.softmax(ops.mask_scores(hidden @ v, allowed=real))
    return (weights[:, :, None] * memory).sum(axis=1)


exercise = Exercise(
    supplies=[additive_attention],
    hints=[
        "Follow the shapes: the hidden layer is (B, S, A), the scores and the weights are (B, S), "
        "and the result is (B, E).",
        "state @ w is (B, A), and memory @ u is (B, S, A). Give the first an axis for S, so that "
        "each sentence's state is added to all of that sentence's positions.",
        "scores = ops.tanh((state @ w)[:, None, :] + memory @ u) @ v. Mask with real, take the "
        "softmax, and sum weights[:, :, None] * memory over axis 1.",
    ],
)
ours = additive_attention


def inputs(rng, *lengths):
    b, s = len(lengths), max(lengths)
    real = np.arange(s) < np.array(lengths)[:, None]
    return [*tensors(rng, (b, 4), (b, s, 5), (4, 6), (5, 6), (6,)), real]


@exercise.check
def one_sentence(additive_attention, rng):
    same_result(additive_attention, ours, *inputs(rng, 3))
    keeps_float32(additive_attention, *inputs(rng, 3))


@exercise.check
def each_state_reads_its_own_sentence(additive_attention, rng):
    same_result(additive_attention, ours, *inputs(rng, 3, 3, 3))


@exercise.check
def padding_gets_no_weight(additive_attention, rng):
    same_result(additive_attention, ours, *inputs(rng, 3, 2))
    state, memory, w, u, v, real = inputs(rng, 1, 3)
    same_result(additive_attention, ours, state, memory, w, u, v * 1e4, real)  # huge scores


@exercise.check
def gradients_reach_every_tensor(additive_attention, rng):
    same_gradients(additive_attention, ours, *inputs(rng, 2, 3))


QUERY, MASKED = "(state @ w)[:, None, :]", "ops.mask_scores(hidden @ v, allowed=real)"

exercise.mistake(
    "query-ignored",
    "The state has no effect on the weights. Outside a tanh of the sum, it adds the same number "
    "to every score, and the softmax ignores that.",
    {"ops.tanh": ""},
    {f"ops.tanh({QUERY} + memory @ u)": f"ops.tanh({QUERY}) + ops.tanh(memory @ u)"},
)
exercise.mistake(
    "wrong-axis",
    "The states are lined up with the positions, not with the sentences. Make them (B, 1, A).",
    {QUERY: "state @ w"},
)
exercise.mistake(
    "attention-scale",
    "Additive attention has no scale: v is learned, and sets the size of the scores itself.",
    {"hidden @ v": "hidden @ v / v.shape[0] ** 0.5"},
)
exercise.mistake("mask-application", "Padding is attended to like a word.", {MASKED: "hidden @ v"})
exercise.mistake(
    "mask-application",
    "The scores are multiplied by the mask. A score of 0 does not forbid a key: exp(0) is 1.",
    {MASKED: "hidden @ v * real"},
)
exercise.mistake(
    "mask-application",
    "The mask comes after the softmax, so the weights no longer sum to 1. Mask the scores.",
    {f"ops.softmax({MASKED})": "ops.softmax(hidden @ v) * real"},
)
exercise.mistake(
    "blend",
    "The weights should average the rows of memory itself. memory @ u only serves to score them.",
    {"* memory)": "* (memory @ u))"},
    {"* memory)": "* hidden)"},
)
exercise.mistake(
    "blend",
    "The weights already sum to 1, so add the weighted rows up. A mean divides again.",
    {".sum(axis=1)": ".mean(axis=1)"},
)
