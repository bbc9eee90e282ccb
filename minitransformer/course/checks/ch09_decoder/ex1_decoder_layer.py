from minitransformer.autograd import Tensor
from minitransformer.course.checks.ch09_decoder import same_output, tiny_model
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_gradients
from minitransformer.nn import DecoderLayer, Layout, Noise, Scope
from minitransformer.randomness import Key

ours = DecoderLayer.__call__
exercise = Exercise(
    supplies=[ours],
    hints=[
        "It is the encoder layer with one more sub-layer in the middle. For each attention, where "
        "do the queries come from, where the keys and values, and which scope applies?",
        "The queries are the target's both times. The keys are first the target's, under prefix, "
        "then the memory's, under source. An around_... takes a function, so write a lambda.",
        "The middle line is x = layer.around_cross(x, lambda h: layer.cross_attention(h, memory, "
        "source), noise). layer.feed_forward is a function of one Tensor already.",
    ],
)


def case(rng, targets, sources, noise=None, **changes):
    target, source = Layout.of(targets), Layout.of(sources)
    x, memory = (Tensor(rng.normal(size=(sum(lengths), 8))) for lengths in (targets, sources))
    scopes = Scope(target, target, causal=True), Scope(target, source)
    return tiny_model(layers=1, **changes).decoder[0], x, memory, *scopes, noise or Noise()


@exercise.check
def one_pair_of_equal_lengths(decoder_layer, rng):
    same_output(decoder_layer, ours, *case(rng, [3], [3]))


@exercise.check
def pairs_of_unequal_lengths(decoder_layer, rng):
    same_output(decoder_layer, ours, *case(rng, [2, 4, 1], [5, 1, 3]))


@exercise.check
def with_the_norm_before_each_sub_layer(decoder_layer, rng):
    same_output(decoder_layer, ours, *case(rng, [3], [4], norm="pre"))


@exercise.check
def with_dropout(decoder_layer, rng):
    same_output(decoder_layer, ours, *case(rng, [3], [4], Noise(0.25, Key(0))))


@exercise.check
def gradients_reach_the_memory_and_every_weight(decoder_layer, rng):
    layer, *rest = case(rng, [2, 3], [4, 2])
    same_gradients(decoder_layer, ours, layer, *rest, weights=layer.parameters())


SELF = "x = layer.around_self(x, lambda x: layer.self_attention(x, x, prefix), noise)"
CROSS = "x = layer.around_cross(x, lambda x: layer.cross_attention(x, memory, source), noise)"

exercise.mistake(
    "block-wiring",
    "The inputs of cross-attention are swapped. Queries come from x; keys from memory.",
    {"(x, memory, source)": "(memory, x, source)"},
)
exercise.mistake(
    "block-wiring",
    "The memory is never read, so the translation cannot depend on the source.",
    {"(x, memory, source)": "(x, x, source)"},
    {"(x, memory, source)": "(x, x, prefix)"},
    {CROSS: "pass"},
)
exercise.mistake(
    "block-wiring",
    "The attentions are in the wrong order. A position attends to its prefix first.",
    {f"{SELF}\n    {CROSS}": f"{CROSS}\n    {SELF}"},
)
exercise.mistake(
    "block-wiring",
    "One part is used twice. Each sub-layer has its own weights, and its own norm around it.",
    {"layer.cross_attention": "layer.self_attention"},
    {"layer.around_cross": "layer.around_self"},
    {"layer.around_feed_forward": "layer.around_cross"},
)
exercise.mistake(
    "block-wiring",
    "The residual is added twice: around_... adds x itself.",
    {"x = layer.around": "x = x + layer.around", "return layer": "return x + layer"},
    {"lambda x: ": "lambda x: x + ", "layer.feed_forward,": "lambda x: x + layer.feed_forward(x),"},
)
exercise.mistake(
    "block-wiring",
    "A sub-layer has no residual and no norm around it.",
    {CROSS: "x = layer.cross_attention(x, memory, source)"},
    {"layer.around_feed_forward(x, layer.feed_forward, noise)": "layer.feed_forward(x)"},
)
exercise.mistake(
    "block-wiring",
    "A sub-layer ignores the argument that it is given. With norm=pre that is LayerNorm(x), not x.",
    {"lambda x:": "lambda _:"},
    {"lambda x: layer.self_attention(x, x": "lambda h: layer.self_attention(h, x"},
)
exercise.mistake(
    "mask-wiring",
    "A scope is in the wrong place. prefix hides the future, for self-attention; source shows the "
    "whole source, for cross-attention.",
    {"(x, x, prefix)": "(x, x, source)"},
    {"(x, memory, source)": "(x, memory, prefix)"},
    {"(x, x, prefix)": "(x, x, source)", "(x, memory, source)": "(x, memory, prefix)"},
)
exercise.mistake(
    "dropout-scale-or-mode",
    "Nothing is dropped. Pass on the noise that you are given.",
    {", noise)": ", Noise())"},
)
exercise.mistake(
    "block-wiring",
    "A connection is handed a sub-layer's result. It wants a function, which it will call itself: "
    "lambda h: ...",
    {"lambda x: ": ""},
)
