from minitransformer.autograd import Tensor
from minitransformer.course.checks.ch07_heads import randomized, scope_of
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_gradients, same_result
from minitransformer.nn import ModelConfig, MultiHeadAttention
from minitransformer.nn.attention import multi_head_attention as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "There are four linear layers and one call of attention. Which layer is given which rows?",
        "The queries come from x. The keys and the values both come from memory. "
        "The output layer comes last, and mixes what the heads have read.",
        "q is layer.query(x); k and v are layer.key and layer.value of memory. Return "
        "layer.output of attention(q, k, v, scope=scope, heads=layer.heads).",
    ],
)


def case(rng, queries, keys, causal=False, heads=2, **sizes):
    layer = randomized(MultiHeadAttention(ModelConfig(d_model=4, heads=heads, **sizes), rng), rng)
    x, memory = (Tensor(rng.normal(size=(sum(lengths), 4))) for lengths in (queries, keys))
    return layer, x, memory, scope_of(queries, keys, causal)


@exercise.check
def queries_come_from_x_and_keys_from_memory(multi_head_attention, rng):
    same_result(multi_head_attention, ours, *case(rng, [3], [3]))


@exercise.check
def other_lengths_heads_and_scopes(multi_head_attention, rng):
    same_result(multi_head_attention, ours, *case(rng, [2, 1], [3, 4], heads=3, d_k=2, d_v=5))
    same_result(multi_head_attention, ours, *case(rng, [2, 3], [2, 3], causal=True))


@exercise.check
def gradients_reach_both_inputs_and_all_weights(multi_head_attention, rng):
    layer, *rest = case(rng, [2, 1], [3, 4])
    same_gradients(multi_head_attention, ours, layer, *rest, weights=layer.parameters())


exercise.mistake(
    "block-wiring",
    "The inputs are mixed up. Queries come from x; keys and values both come from memory.",
    {"(memory)": "(x)"},
    {"value(memory)": "value(x)"},
    {"key(memory)": "key(x)"},
    {"query(x)": "query(memory)"},
    {"(memory)": "(x)", "query(x)": "query(memory)"},
)
exercise.mistake(
    "block-wiring",
    "The output projection, W^O, is missing, so the heads are never mixed.",
    {"layer.output(": "("},
)
exercise.mistake(
    "block-wiring",
    "Queries, keys and values each need their own projection, in that order.",
    {"layer.value(": "layer.key("},
    {"q, k, v = ": "q, v, k = "},
    {"layer.query(": "(", "layer.key(": "(", "layer.value(": "("},
)
exercise.mistake(
    "head-scramble",
    "All the features attend as one head. The layer says how many there are.",
    {"heads=layer.heads": "heads=1"},
)
