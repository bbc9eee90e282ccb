import math

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import Tensor
from minitransformer.backend import Array
from minitransformer.course.checks.ch15_experiments import tensors
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, keeps_float32, same_gradients, same_result
from minitransformer.nn.attention import scaled_dot_product_attention
from minitransformer.pieces import Table


def without_scale(table: Table) -> Table:
    name = "scaled_dot_product_attention"
    attention = table.get(name, pieces.REFERENCES[name])

    def unscaled(q: Tensor, k: Tensor, v: Tensor, allowed: Array) -> Tensor:
        return attention(q * math.sqrt(q.shape[-1]), k, v, allowed)

    return {**table, name: unscaled}


exercise = Exercise(
    supplies=[without_scale],
    hints=[
        "Define the new attention inside without_scale, and return a new dict that holds it.",
        "You need not write equation 1 again. What could you do to q beforehand, so that the "
        "division by sqrt(d_k) is undone?",
        "Call pieces.REFERENCES[name] with q * math.sqrt(q.shape[-1]) in place of q, and the other "
        "arguments as they came. Return {**table, name: your_function}.",
    ],
)
ours = without_scale
NAME = "scaled_dot_product_attention"


def attention_under(make_table, table):
    """Equation 1 as the model would call it, with the changed table in force."""

    def attention(q, k, v, allowed):
        with pieces.using(make_table(dict(table))):
            return scaled_dot_product_attention(q, k, v, allowed)

    return attention


def inputs(rng, d_k=4):
    real = np.arange(3) < np.array([3, 2])[:, None, None, None]
    return [*tensors(rng, (2, 7, 6, d_k), (2, 7, 3, d_k), (2, 7, 3, 5)), real]


@exercise.check
def only_the_attention_is_replaced(without_scale):
    before = {"softmax": pieces.REFERENCES["softmax"]}
    given = dict(before)
    table = without_scale(given)
    expect(
        isinstance(table, dict) and callable(table.get(NAME)),
        f"Return a dict with a function under the key {NAME!r}. The model looks for no other.",
    )
    expect(
        given == before,
        "The table that you were given has changed, so the base runs would be ablated too.",
        mistake="in-place-alias",
    )
    expect(
        {name: each for name, each in table.items() if name != NAME} == before,
        "The other pieces should stay as they were. An ablation changes one thing.",
        mistake="two-changes",
    )


@exercise.check
def the_scores_are_plain_dot_products(without_scale, rng):
    for table in ({}, {NAME: pieces.REFERENCES[NAME]}):
        yours = attention_under(without_scale, table)
        same_result(yours, attention_under(ours, table), *inputs(rng))
    same_result(yours, attention_under(ours, {}), *inputs(rng, 9))
    keeps_float32(yours, *inputs(rng))


@exercise.check
def gradients_reach_q_k_and_v(without_scale, rng):
    same_gradients(attention_under(without_scale, {}), attention_under(ours, {}), *inputs(rng))


SCALED = "q * math.sqrt(q.shape[-1])"

exercise.mistake(
    "no-change",
    "The scale is still there, so this ablation would find no difference at all.",
    {SCALED: "q"},
    {"{**table, name: unscaled}": "{name: unscaled, **table}"},
)
exercise.mistake(
    "attention-scale",
    "The scores are now divided by sqrt(d_k) twice. To undo a division, multiply.",
    {"q * math": "q / math"},
)
exercise.mistake(
    "attention-scale",
    "The scores come out sqrt(d_k) times too large. Undo the division once, on q or on k.",
    {SCALED: "q * q.shape[-1]"},
)
exercise.mistake(
    "attention-scale",
    "The factor comes from the wrong size. d_k is q's last axis.",
    {"q.shape[-1]": "q.shape[1]"},
    {"q.shape[-1]": "v.shape[-1]"},
)
exercise.mistake(
    "attention-scale",
    "The output is multiplied, which is too late: the scale acts before the softmax.",
    {f"{SCALED}, k, v,": "q, k, v * math.sqrt(q.shape[-1]),"},
)
exercise.mistake(
    "two-changes",
    "The mask is gone as well, so the decoder could read ahead. An ablation changes one thing.",
    {"k, v, allowed)": "k, v, allowed | True)"},
)
exercise.mistake(
    "piece-calls-itself",
    "While your overrides are in force, the name scaled_dot_product_attention leads back to your "
    "own function. The library's version is in pieces.REFERENCES.",
    {
        "    attention = table.get(name, pieces.REFERENCES[name])": "    from "
        "minitransformer.nn.attention import scaled_dot_product_attention as attention"
    },
)
