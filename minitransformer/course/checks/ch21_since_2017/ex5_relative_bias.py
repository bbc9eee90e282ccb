import math

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.backend import Array
from minitransformer.course.checks.ch21_since_2017 import tensors
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_gradients, same_result


def biased_attention(
    q: Tensor, k: Tensor, v: Tensor, biases: Tensor, bucket_ids: Array, allowed: Array
) -> Tensor:
    bias = biases[bucket_ids].transpose(0, 3, 1, 2)
    scores = q @ k.T / math.sqrt(q.shape[-1]) + bias
    return ops.softmax(ops.mask_scores(scores, allowed=allowed)) @ v


exercise = Exercise(
    supplies=[biased_attention],
    hints=[
        "This is equation 1 with one more term in the scores. Write down that term's shape.",
        "Look the biases up as you would embeddings. biases[bucket_ids] has the heads on its last "
        "axis, and the scores have them on axis 1.",
        "Transpose biases[bucket_ids] from (B, T, S, H) to (B, H, T, S). Add it to the scaled "
        "scores, and only then mask and take the softmax.",
    ],
)
ours = biased_attention


def inputs(rng, sentences, heads, queries, keys):
    front = sentences, heads
    qkv = tensors(rng, (*front, queries, 6), (*front, keys, 6), (*front, keys, 2))
    ids = rng.permutation(sentences * queries * keys).reshape(sentences, queries, keys) % 7
    return *qkv, *tensors(rng, (7, heads)), ids


@exercise.check
def the_bias_is_added_to_the_scaled_scores(biased_attention, rng):
    same_result(biased_attention, ours, *inputs(rng, 1, 1, 1, 3), np.ones(3, bool))


@exercise.check
def each_head_has_its_own_biases(biased_attention, rng):
    same_result(biased_attention, ours, *inputs(rng, 2, 3, 4, 5), np.ones(5, bool))
    keeps_float32(biased_attention, *inputs(rng, 2, 3, 4, 5), np.ones(5, bool))


@exercise.check
def masked_keys_get_no_weight(biased_attention, rng):
    same_result(biased_attention, ours, *inputs(rng, 2, 3, 4, 4), np.tri(4, dtype=bool))


@exercise.check
def the_biases_get_a_gradient(biased_attention, rng):
    same_gradients(biased_attention, ours, *inputs(rng, 2, 3, 4, 4), np.tri(4, dtype=bool))


exercise.mistake(
    "head-scramble",
    "The biases are reshaped, which mixes heads and positions. Moving an axis takes a transpose.",
    {".transpose(0, 3, 1, 2)": ".reshape(*q.shape[:3], -1)"},
)
exercise.mistake(
    "attention-scale",
    "The bias is scaled too. Add it after dividing by sqrt(d).",
    {"q @ k.T /": "(q @ k.T + bias) /", "]) + bias": "])"},
)
exercise.mistake("attention-scale", "The products are not scaled.", {"math.sqrt(q.shape[-1])": "1"})
exercise.mistake(
    "mask-application",
    "The mask is not applied. A bias is finite, so it does not forbid a key.",
    {"ops.mask_scores(scores, allowed=allowed)": "scores"},
)
