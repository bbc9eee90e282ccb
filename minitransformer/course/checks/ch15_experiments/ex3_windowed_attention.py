import math
import tracemalloc

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.checks.ch15_experiments import tensors
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, keeps_float32, same_gradients, same_result
from minitransformer.experiments.layers import attention


def windowed_attention(q: Tensor, k: Tensor, v: Tensor, reach: int) -> Tensor:
    length, d_k = q.shape
    places = np.arange(length)[:, None] + np.arange(-reach, reach + 1)
    inside = (places >= 0) & (places < length)
    rows = np.clip(places, 0, length - 1)
    scores = (q[:, None, :] * k[rows]).sum(axis=-1) / math.sqrt(d_k)
    weights = ops.softmax(ops.mask_scores(scores, allowed=inside))
    return (weights[:, :, None] * v[rows]).sum(axis=1)


exercise = Exercise(
    supplies=[windowed_attention],
    forbids=[attention.windowed_attention],
    hints=[
        "Give each query a short list of keys of its own. With r = 2 * reach + 1, the scores are "
        "then (T, r), not (T, T).",
        "Make a (T, r) array of the positions that each query reads, so that k[rows] is "
        "(T, r, d_k). Clip the positions that fall outside the sentence, and mask their scores.",
        "places = np.arange(T)[:, None] + np.arange(-reach, reach + 1). The scores are "
        "(q[:, None, :] * k[rows]).sum(axis=-1), scaled. Mask, take the softmax, and sum "
        "weights[:, :, None] * v[rows] over axis 1.",
    ],
)
ours = windowed_attention


def inputs(rng, length):
    return tensors(rng, (length, 2), (length, 2), (length, 4))


@exercise.check
def it_is_attention_to_the_neighbours(windowed_attention, rng):
    for length, reach in [(5, 1), (9, 3)]:
        same_result(windowed_attention, ours, *inputs(rng, length), reach)
    keeps_float32(windowed_attention, *inputs(rng, 5), 1)


@exercise.check
def the_window_may_be_wider_than_the_sentence(windowed_attention, rng):
    same_result(windowed_attention, ours, *inputs(rng, 3), 5)
    same_result(windowed_attention, ours, *inputs(rng, 1), 1)


@exercise.check
def gradients_reach_q_k_and_v(windowed_attention, rng):
    same_gradients(windowed_attention, ours, *inputs(rng, 7), 2)


def peak_bytes(function, *args):
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@exercise.check
def memory_grows_only_as_the_length(windowed_attention, rng):
    windowed_attention(*inputs(rng, 5), 1)  # what a first call imports is not counted
    short, long = (peak_bytes(windowed_attention, *inputs(rng, n), 1) for n in (300, 1200))
    expect(
        long < 6 * short,
        f"A sentence 4 times as long takes {long / short:.0f} times the memory. Some array is "
        "(T, T): masking scores after computing them all saves nothing.",
        mistake="quadratic-cost",
    )


@exercise.check
def another_width_and_scores_of_any_size(windowed_attention, rng):
    q, k, v = tensors(rng, (4, 5), (4, 5), (4, 3))
    for size in (1, 0, 8):
        same_result(windowed_attention, ours, q * size, k * size, v, 1)


MASKED, SCALE = "ops.mask_scores(scores, allowed=inside)", "math.sqrt(d_k)"
CLIPPED = "np.clip(places, 0, length - 1)"

exercise.mistake(
    "edge-repeats",
    "Near an end, the first or last key is read several times. Mask the places that were clipped.",
    {MASKED: "scores"},
)
exercise.mistake(
    "edge-wraps",
    "Near the start, a query reads the end of the sentence, as a negative index does. Mask the "
    "places outside the sentence.",
    {MASKED: "scores", CLIPPED: "places % length"},
    {"(places >= 0) & ": "", CLIPPED: "places % length"},
)
exercise.mistake(
    "window-size",
    "The window is too small. It holds every position from t - reach to t + reach, with both ends.",
    {"reach + 1)": "reach)"},
    {"-reach, reach + 1": "1 - reach, reach"},
    {"reach + 1)": "1)"},
)
exercise.mistake(
    "window-size", "Row 0 is inside the sentence, but is masked.", {"places >= 0": "places > 0"}
)
exercise.mistake(
    "window-size",
    "This is attention to the whole sentence, with no window.",
    {"-reach, reach + 1": "-length, length"},
)
exercise.mistake(
    "mask-application",
    "Places outside the sentence get a score of 0, and so a share of the weight: exp(0) is 1.",
    {MASKED: "scores * inside"},
    {MASKED: "scores * inside", "* v[rows]": "* v[rows] * inside[:, :, None]"},
)
exercise.mistake(
    "mask-application",
    "The mask comes after the softmax, so near the ends the weights no longer sum to 1.",
    {f"ops.softmax({MASKED})": "ops.softmax(scores) * inside"},
)
exercise.mistake(
    "attention-scale",
    "The scale is missing or comes from another size. It is still 1 / sqrt(d_k), q's last axis.",
    {SCALE: "1"},
    {SCALE: "d_k"},
    {SCALE: "math.sqrt(2 * reach + 1)"},
    {SCALE: "math.sqrt(length)"},
)
