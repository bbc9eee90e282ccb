import math

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_gradients, same_result
from minitransformer.nn.attention import merge_heads as our_merge
from minitransformer.nn.attention import split_heads as our_split

exercise = Exercise(
    supplies=[our_split, our_merge],
    hints=[
        "A reshape never changes the order of the elements. Does that order have to change?",
        "It takes two steps. A reshape cuts the last axis in two, giving (B, T, H, d), and a "
        "transpose moves the heads. To merge, undo the two steps, last first.",
        "Split with x.reshape(B, T, heads, -1).transpose(0, 2, 1, 3). To merge, do the same "
        "transpose first, and then reshape.",
    ],
)


def labelled(*shape):
    """Every element differs. A round trip would not do, since two scrambles can cancel."""
    return Tensor(np.arange(math.prod(shape), dtype=float).reshape(shape))


@exercise.check
def each_head_gets_its_part_of_every_token(split_heads):
    for shape, heads in [((1, 3, 4), 2), ((2, 5, 12), 3), ((2, 1, 6), 1)]:
        same_result(split_heads, our_split, labelled(*shape), heads)


@exercise.check
def each_token_gets_its_own_heads_back(merge_heads):
    for shape in [(1, 2, 3, 2), (2, 3, 5, 4), (2, 1, 1, 6)]:
        same_result(merge_heads, our_merge, labelled(*shape))


@exercise.check
def gradients_pass_through(split_heads, merge_heads):
    same_gradients(split_heads, our_split, labelled(2, 5, 12), 3)
    same_gradients(merge_heads, our_merge, labelled(2, 3, 5, 4))
    keeps_float32(split_heads, labelled(2, 5, 12), 3)
    keeps_float32(merge_heads, labelled(2, 3, 5, 4))


@exercise.check
def random_values(split_heads, merge_heads, rng):
    same_result(split_heads, our_split, Tensor(rng.normal(size=(2, 5, 12))), 3)
    same_result(merge_heads, our_merge, Tensor(rng.normal(size=(2, 3, 5, 4))))


SPLIT = "length, heads, width // heads).transpose(0, 2, 1, 3)"

exercise.mistake(
    "head-scramble",
    "The shape is right, but a head holds parts of the wrong tokens. A reshape alone cannot move "
    "the heads' axis past the tokens': that takes a transpose.",
    {SPLIT: "heads, length, width // heads)"},
    {"x.transpose(0, 2, 1, 3).reshape": "x.reshape"},
)
exercise.mistake(
    "head-scramble",
    "Each head gets every H-th feature. A head's d features should be neighbours.",
    {SPLIT: "length, width // heads, heads).transpose(0, 3, 1, 2)"},
    {"x.transpose(0, 2, 1, 3).reshape": "x.transpose(0, 2, 3, 1).reshape"},
)
exercise.mistake(
    "head-scramble",
    "The heads must come before the tokens, since attention works on the last two axes.",
    {SPLIT: "length, heads, width // heads)"},
)
