import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import Array
from minitransformer.course.checks.ch21_since_2017 import tensors
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_gradients, same_result
from minitransformer.nn.attention import scaled_dot_product_attention


def grouped_attention(q: Tensor, k: Tensor, v: Tensor, allowed: Array) -> Tensor:
    sentences, heads, length, d = q.shape
    # A new axis for the heads of a group. k and v broadcast along it, and are not copied.
    q = q.reshape(sentences, k.shape[1], -1, length, d)
    out = scaled_dot_product_attention(q, k[:, :, None], v[:, :, None], allowed[:, :, None])
    return out.reshape(sentences, heads, length, -1)


exercise = Exercise(
    supplies=[grouped_attention],
    hints=[
        "With 6 heads and 2 groups, which group does each head read? Write out the six numbers.",
        "Either index k and v with those numbers, which copies them, or split q's head axis into "
        "(G, H // G) and let k and v broadcast along the new axis.",
        "Reshape q to (B, G, H // G, T, d). Give k, v and allowed an axis of size 1 in third "
        "place, attend, and reshape the result to (B, H, T, d_v).",
    ],
)
ours = grouped_attention


def inputs(rng, heads, groups, queries=4):
    qkv = tensors(rng, (2, heads, queries, 7), (2, groups, 5, 7), (2, groups, 5, 3))
    lengths = np.array([5, 3])[:, None, None, None]
    return *qkv, (np.arange(5) < lengths) & np.tri(queries, 5, 5 - queries, dtype=bool)


@exercise.check
def a_group_for_each_head_is_ordinary_attention(grouped_attention, rng):
    same_result(grouped_attention, ours, *inputs(rng, 3, 3))


@exercise.check
def one_group_may_serve_all_heads(grouped_attention, rng):
    same_result(grouped_attention, ours, *inputs(rng, 3, 1))


@exercise.check
def neighbouring_heads_share_a_group(grouped_attention, rng):
    same_result(grouped_attention, ours, *inputs(rng, 6, 2))
    same_result(grouped_attention, ours, *inputs(rng, 6, 3, queries=1))
    keeps_float32(grouped_attention, *inputs(rng, 6, 2))


@exercise.check
def a_group_gets_the_gradients_of_all_its_heads(grouped_attention, rng):
    same_gradients(grouped_attention, ours, *inputs(rng, 6, 2))


exercise.mistake(
    "group-order",
    "The heads take the groups in turn: 0, 1, 0, 1. Neighbours should share one: 0, 0, 1, 1.",
    """
    def grouped_attention(q, k, v, allowed):
        group = np.arange(q.shape[1]) % k.shape[1]
        return scaled_dot_product_attention(q, k[:, group], v[:, group], allowed)

    import numpy as np
    """,
)
exercise.mistake("mask-application", "The mask is not applied.", {"allowed[:, :, None]": "True"})
exercise.mistake(
    "group-order",
    "Every head reads group 0.",
    {"k[:, :, None], v[:, :, None]": "k[:, :1, None], v[:, :1, None]"},
)
