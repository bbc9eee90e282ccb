from minitransformer.course.checks.ch07_heads import randomized
from minitransformer.course.checks.ch08_encoder import small
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_gradients, same_result
from minitransformer.language import LanguageModel, batch_of
from minitransformer.language.model import causal_stack as ours
from minitransformer.nn import Noise
from minitransformer.randomness import Key

exercise = Exercise(
    supplies=[ours],
    hints=[
        "Start from your encoder of chapter 8. What may a position see here?",
        "Embed with the layout's positions, and pass x through each layer in turn. One layout "
        "serves for queries and keys, and the mask is causal.",
        "The scope is Scope(prefix.layout, prefix.layout, causal=True). In a loop over "
        "model.layers, x = layer(x, scope, noise). End with model.norm, if there is one.",
    ],
)
ONE, SEVERAL = [[4, 7, 3]], [[5, 2], [8, 2, 2, 6], [3]]


def case(rng, windows, **options):
    return randomized(LanguageModel(small(**options)), rng), batch_of(windows).prefix


@exercise.check
def one_window_through_every_layer(causal_stack, rng):
    for layers in (2, 3):
        same_result(causal_stack, ours, *case(rng, ONE, layers=layers), Noise())


@exercise.check
def packed_windows_and_dropout(causal_stack, rng):
    same_result(causal_stack, ours, *case(rng, SEVERAL), Noise())
    same_result(causal_stack, ours, *case(rng, ONE), Noise(0.25, Key(1)))


@exercise.check
def a_pre_norm_model_ends_with_a_norm(causal_stack, rng):
    same_result(causal_stack, ours, *case(rng, ONE, norm="pre"), Noise())


@exercise.check
def gradients_reach_every_layer_and_the_embedding(causal_stack, rng):
    model, prefix = case(rng, SEVERAL)
    same_gradients(causal_stack, ours, model, prefix, Noise(), weights=model.parameters())


exercise.mistake(
    "mask-wiring",
    "The scope is not causal, so a position sees the next input: the very token to predict.",
    {"causal=True": "causal=False"},
)
exercise.mistake(
    "block-wiring",
    "The layers are not chained. Each one works on the result of the one before.",
    {"in model.layers:": "in model.layers[-1:]:"},
    {"in model.layers:": "in model.layers[:1]:"},
)
exercise.mistake(
    "position-encoding",
    "The positions are not the layout's. Each window counts from 0: prefix.layout.positions.",
    {"prefix.layout.positions": "list(range(len(prefix.ids)))"},
)
exercise.mistake(
    "dropout-scale-or-mode",
    "Some dropout is missing. Hand `noise` on to the embedding and to every layer.",
    {"positions, noise)": "positions, Noise())"},
    {"scope, noise)": "scope, Noise())"},
)
exercise.mistake(
    "block-wiring",
    "A pre-norm stack ends on a sum that is not normalized. Apply model.norm, if there is one.",
    {"model.norm(x) if": "x if"},
)
