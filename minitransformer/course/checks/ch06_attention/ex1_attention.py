import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import call, expect, keeps_float32, same_gradients, same_result
from minitransformer.nn.attention import attention_weights, scaled_dot_product_attention

exercise = Exercise(
    supplies=[scaled_dot_product_attention],
    helpers=[attention_weights],
    hints=[
        "Follow the shapes. Which product of q and k is (..., T, S), a score for each pair?",
        "There are five steps: compare, scale, mask, softmax, weighted average. d_k is the last "
        "axis of q.",
        "scores = q @ k.T / math.sqrt(q.shape[-1]). Mask those, take the softmax, and multiply the "
        "weights by v with @.",
    ],
)
ours = scaled_dot_product_attention


def inputs(rng, *leading):
    """T, S, d_k and d_v all differ, so that no wrong axis can pass."""
    return [Tensor(rng.normal(size=(*leading, *shape))) for shape in [(2, 4), (3, 4), (3, 5)]]


SOME = np.array([[True, False, True], [False, True, True]])


@exercise.check
def values_with_everything_allowed(scaled_dot_product_attention, rng):
    same_result(scaled_dot_product_attention, ours, *inputs(rng), np.ones((2, 3), bool))


@exercise.check
def forbidden_keys_get_no_weight(scaled_dot_product_attention, rng):
    q, k, _ = inputs(rng)
    # With the identity for values, the output is the weights themselves.
    same_result(scaled_dot_product_attention, ours, q, k, Tensor(np.eye(3)), SOME)
    y = call(scaled_dot_product_attention, *inputs(rng), np.zeros((2, 3), bool))
    claim = "A query with no key allowed gives NaN, which would spread to every weight."
    expect(np.isfinite(y.data).all(), claim, mistake="mask-application")
    q, k, v = inputs(rng)
    for size in (0, 300):  # all scores equal, and then scores that would overflow exp
        same_result(scaled_dot_product_attention, ours, q * size, k * size, v, SOME)


@exercise.check
def sentences_and_heads_are_leading_axes(scaled_dot_product_attention, rng):
    real = np.arange(3) < np.array([3, 1, 2, 3, 2, 1])[:, None, None, None]
    same_result(scaled_dot_product_attention, ours, *inputs(rng, 6, 7), real)
    q, k, v = (Tensor(rng.normal(size=(2, 9))) for _ in range(3))
    same_result(scaled_dot_product_attention, ours, q, k, v, np.ones(1, bool))
    keeps_float32(scaled_dot_product_attention, *inputs(rng), SOME)
    same_result(scaled_dot_product_attention, ours, q[:1], k[:1], v[:1], np.ones((1, 1), bool))


@exercise.check
def gradients_reach_q_k_and_v(scaled_dot_product_attention, rng):
    same_gradients(scaled_dot_product_attention, ours, *inputs(rng, 6), SOME)


SCALE = "math.sqrt(q.shape[-1])"
WEIGHTS = "ops.softmax(ops.mask_scores(scores, allowed=allowed))"

exercise.mistake(
    "attention-scale",
    "The weights are too sharp: the scores are not divided by sqrt(d_k). How does a dot product's "
    "variance grow with its length? (3.2.1)",
    {SCALE: "1"},
    {f"/ {SCALE}": f"* {SCALE}"},
)
exercise.mistake(
    "attention-scale",
    "The weights are too flat. This is what dividing by d_k gives. That is the scores' variance; "
    "what is their standard deviation? (3.2.1)",
    {SCALE: "q.shape[-1]"},
)
exercise.mistake(
    "attention-scale",
    "The scale comes from the wrong size. d_k is the width of one head's query: q's last axis.",
    {SCALE: "math.sqrt(q.shape[-2])"},
    {SCALE: "math.sqrt(k.shape[-2])"},
    {SCALE: "math.sqrt(q.shape[1])"},
    {SCALE: "math.sqrt(q.shape[-1] * (q.shape[1] if len(q.shape) == 4 else 1))"},
    {SCALE: "1", "attention_weights(q, k, ": "attention_weights(q / v.shape[-1] ** 0.5, k, "},
)
exercise.mistake(
    "attention-scale",
    "The scale comes after the softmax, too late to soften it. It belongs on the scores.",
    {SCALE: "1", WEIGHTS: f"{WEIGHTS} / {SCALE}"},
)
exercise.mistake(
    "mask-application",
    "The mask is not applied: forbidden keys are attended to like any others.",
    {WEIGHTS: "ops.softmax(scores)"},
)
exercise.mistake(
    "mask-application",
    "The mask is inverted. True means that the query may attend to the key.",
    {"allowed=allowed": "allowed=~allowed"},
)
exercise.mistake(
    "mask-application",
    "The scores are multiplied by the mask. A score of 0 does not forbid a key: exp(0) is 1.",
    {WEIGHTS: "ops.softmax(scores * allowed)"},
)
exercise.mistake(
    "mask-application",
    "The mask comes after the softmax, so the weights no longer sum to 1. Mask the scores.",
    {WEIGHTS: "ops.softmax(scores) * allowed"},
    {WEIGHTS: "ops.mask_scores(ops.softmax(scores), allowed=allowed)"},
)
exercise.mistake(
    "softmax-axis-or-jacobian",
    "The softmax runs over the queries. Each query's weights over the keys should sum to 1.",
    {WEIGHTS: "ops.softmax(ops.mask_scores(scores, allowed=allowed).T).T"},
)
