from minitransformer.autograd import Tensor
from minitransformer.course.checks.ch09_decoder import same_output, tiny_model
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_gradients
from minitransformer.nn import Layout, Noise, Tokens
from minitransformer.nn.layout import START
from minitransformer.nn.transformer import decode as ours
from minitransformer.randomness import Key

exercise = Exercise(
    supplies=[ours],
    hints=[
        "Embed the prefix, then go through the layers. They all use the same two scopes.",
        "The queries are the prefix's in both scopes. The keys are the prefix's in one, and the "
        "source's in the other. Only one of them has a future to hide.",
        "The scopes are Scope(prefix.layout, prefix.layout, causal=True) and Scope(prefix.layout, "
        "source). Each layer gets the last one's x, and the same memory. End with decoder_norm.",
    ],
)


def case(rng, targets, sources, noise=None, **changes):
    prefix = Tokens.of([[START, *rng.integers(2, 11, length - 1)] for length in targets])
    memory = Tensor(rng.normal(size=(sum(sources), 8)))
    return tiny_model(**changes), prefix, memory, Layout.of(sources), noise or Noise()


@exercise.check
def one_pair_of_equal_lengths(decode, rng):
    same_output(decode, ours, *case(rng, [3], [3]))


@exercise.check
def pairs_of_unequal_lengths(decode, rng):
    same_output(decode, ours, *case(rng, [2, 4, 1], [5, 1, 3], layers=3))
    same_output(decode, ours, *case(rng, [3], [4], layers=1, decoder_layers=2))


@exercise.check
def with_a_last_norm(decode, rng):
    same_output(decode, ours, *case(rng, [3], [4], norm="pre"))


@exercise.check
def with_dropout(decode, rng):
    same_output(decode, ours, *case(rng, [3], [4], Noise(0.25, Key(0))))


@exercise.check
def gradients_reach_the_memory_and_every_weight(decode, rng):
    model, *rest = case(rng, [2, 3], [4, 2], layers=1)
    same_gradients(decode, ours, model, *rest, weights=model.parameters())


exercise.mistake(
    "mask-wiring",
    "The future leaks: each position reads the token that it has to predict. Self-attention's "
    "scope needs causal=True.",
    {", causal=True": ""},
    {"on_prefix, on_source, noise": "on_source, on_prefix, noise"},
)
exercise.mistake(
    "mask-wiring",
    "Part of the source is hidden. All of it is known from the start, so its scope is not causal.",
    {"Scope(prefix.layout, source)": "Scope(prefix.layout, source, causal=True)"},
)
exercise.mistake(
    "mask-wiring",
    "Cross-attention has the wrong layouts. Its queries are the prefix's; its keys, the source's.",
    {"Scope(prefix.layout, source)": "Scope(source, prefix.layout)"},
    {"Scope(prefix.layout, source)": "Scope(source, source)"},
    {"Scope(prefix.layout, source)": "Scope(prefix.layout, prefix.layout)"},
)
exercise.mistake(
    "position-encoding",
    "The positions are not the prefix's own, which start again from 0 in each sentence.",
    {"prefix.layout.positions": "list(range(len(prefix.ids)))"},
    {"prefix.layout.positions": "source.positions"},
)
exercise.mistake(
    "block-wiring",
    "Not every layer reaches the output. Each one takes the output of the one before.",
    {"in model.decoder:": "in model.decoder[-1:]:"},
    {"in model.decoder:": "in model.decoder[:1]:"},
)
exercise.mistake(
    "block-wiring",
    "The last norm is missing. A pre-norm model has one, as model.decoder_norm.",
    {"model.decoder_norm(x) if model.decoder_norm else x": "x"},
    {"decoder_norm": "encoder_norm"},
)
exercise.mistake(
    "dropout-scale-or-mode",
    "Some dropout is missing. Pass the noise to the embedding and to every layer.",
    {"positions, noise)": "positions, Noise())"},
    {"on_source, noise)": "on_source, Noise())"},
    {", noise)": ", Noise())"},
)
