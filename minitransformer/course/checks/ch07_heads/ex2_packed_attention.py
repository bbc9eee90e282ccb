from minitransformer.autograd import Tensor
from minitransformer.course.checks.ch07_heads import scope_of
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_gradients, same_result
from minitransformer.nn.attention import attention as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "Write down the shapes: (N, H * d), (B, T, H * d), (B, H, T, d), and all the way back.",
        "x[layout.rows] pads. q has the queries' layout; k, v and the padding mask have the keys'. "
        "The causal mask is needed as well as the padding mask, and only if scope.causal.",
        "q = split_heads(q[scope.queries.rows], heads), and likewise k and v. After attending and "
        "merging, reshape the grid to (B * T, H * d_v) and index it with scope.queries.cells.",
    ],
)


def inputs(rng, queries, keys, d_v=4):
    shapes = [(sum(queries), 4), (sum(keys), 4), (sum(keys), d_v)]
    return [Tensor(rng.normal(size=shape)) for shape in shapes]


def compare(attention, rng, queries, keys, causal=False, d_v=4, heads=2):
    scope = scope_of(queries, keys, causal)
    same_result(attention, ours, *inputs(rng, queries, keys, d_v), scope=scope, heads=heads)


@exercise.check
def one_sentence_in_two_heads(attention, rng):
    compare(attention, rng, [3], [3])


@exercise.check
def padding_is_neither_read_nor_returned(attention, rng):
    compare(attention, rng, [2, 3], [2, 3])


@exercise.check
def keys_have_a_layout_of_their_own(attention, rng):
    compare(attention, rng, [2, 3], [3, 2])
    compare(attention, rng, [2, 2], [2, 3])
    compare(attention, rng, [1, 4, 2], [5, 2, 3], d_v=12, heads=4)


@exercise.check
def a_causal_scope_hides_the_future(attention, rng):
    for lengths in ([3], [2, 4, 1]):
        compare(attention, rng, lengths, lengths, causal=True)


@exercise.check
def gradients_reach_q_k_and_v(attention, rng):
    arguments, scope = inputs(rng, [2, 3], [4, 2]), scope_of([2, 3], [4, 2])
    same_gradients(attention, ours, *arguments, scope=scope, heads=2)
    keeps_float32(attention, *arguments, scope=scope, heads=2)


@exercise.check
def one_head_and_sentences_of_one_token(attention, rng):
    compare(attention, rng, [1, 1], [1, 1], causal=True)
    compare(attention, rng, [1], [3], heads=1)


exercise.mistake(
    "head-scramble",
    "All the features attend as one head. Split them, so that each head has its own softmax.",
    {", heads)": ", 1)"},
)
exercise.mistake(
    "mask-wiring",
    "The padding is attended to, so a short sentence's last key counts more than once.",
    {"scope.keys.real)": "scope.keys.real | True)"},
)
exercise.mistake(
    "mask-wiring",
    "The mask hides the queries' padding. It is the keys' padding that must not be attended to.",
    {"scope.keys.real": "scope.queries.real"},
)
exercise.mistake(
    "mask-wiring",
    "The future leaks: scope.causal is True, and a query still attends to later keys.",
    {"if scope.causal": "if False"},
    {"allowed & causal": "allowed | causal"},
)
exercise.mistake(
    "mask-wiring",
    "The causal mask is used although scope.causal is False.",
    {"if scope.causal": "if True"},
)
exercise.mistake(
    "packing-layout",
    "The layouts are mixed up. q and the result have the queries'; k and v have the keys'.",
    {"scope.keys.rows": "scope.queries.rows"},
    {"v[scope.keys.rows]": "v[scope.queries.rows]"},
    {"scope.queries.cells": "scope.keys.cells"},
)
exercise.mistake(
    "packing-layout",
    "The result still holds the padding. Flatten the grid, and keep the real cells only.",
    {"[scope.queries.cells]": ""},
    {".reshape(-1, grid.shape[-1])[scope.queries.cells]": ""},
)
exercise.mistake(
    "packing-layout",
    "cells counts through the flattened grid. Reshape to (B * T, H * d_v) before you index.",
    {".reshape(-1, grid.shape[-1])[": "["},
)
