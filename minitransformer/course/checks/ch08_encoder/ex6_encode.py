from minitransformer.course.checks.ch07_heads import randomized
from minitransformer.course.checks.ch08_encoder import small
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_gradients, same_result
from minitransformer.nn import Noise, Tokens, Transformer
from minitransformer.nn.transformer import encode as ours
from minitransformer.randomness import Key

exercise = Exercise(
    supplies=[ours],
    hints=[
        "Follow the left of Figure 1 from the bottom up.",
        "Embed, with the layout's positions. Then pass x through each layer in turn. The source "
        "attends to itself, in both directions, so one layout serves for queries and keys.",
        "The scope is Scope(source.layout, source.layout). In a loop over model.encoder, x = "
        "encoder_layer(layer, x, scope, noise). End with model.encoder_norm, if there is one.",
    ],
)
ONE, SEVERAL = [[4, 7, 1]], [[5, 1], [8, 2, 2, 1], [1]]


def case(rng, sentences, **options):
    return randomized(Transformer(small(**options)), rng), Tokens.of(sentences)


@exercise.check
def one_sentence_through_every_layer(encode, rng):
    for layers in (2, 3):
        same_result(encode, ours, *case(rng, ONE, layers=layers), Noise())


@exercise.check
def packed_sentences_and_dropout(encode, rng):
    same_result(encode, ours, *case(rng, SEVERAL), Noise())
    same_result(encode, ours, *case(rng, ONE), Noise(0.25, Key(1)))


@exercise.check
def a_pre_norm_model_ends_with_a_norm(encode, rng):
    same_result(encode, ours, *case(rng, ONE, norm="pre"), Noise())


@exercise.check
def gradients_reach_every_layer_and_the_embedding(encode, rng):
    model, source = case(rng, SEVERAL)
    same_gradients(encode, ours, model, source, Noise(), weights=model.parameters())


exercise.mistake(
    "mask-wiring",
    "The scope is causal. The whole source is known, so each token may attend in both directions.",
    {"source.layout)": "source.layout, True)"},
)
exercise.mistake(
    "block-wiring",
    "Not every layer reaches the output. Each one works on the result of the one before.",
    {"in model.encoder:": "in model.encoder[-1:]:"},
    {"in model.encoder:": "in model.encoder[:1]:"},
    {"in model.encoder:": "in []:"},
)
exercise.mistake(
    "shared-layers",
    "The first layer is used again and again. Each layer has weights of its own.",
    {"x = layer(": "x = model.encoder[0]("},
)
exercise.mistake(
    "position-encoding",
    "The positions are not the layout's. Each sentence counts from 0: source.layout.positions.",
    {"source.layout.positions": "list(range(len(source.ids)))"},
    {"source.layout.positions": "source.layout.cells"},
)
exercise.mistake(
    "dropout-scale-or-mode",
    "Some dropout is missing. Hand `noise` on to the embedding and to every layer.",
    {", noise)": ", Noise())"},
    {"positions, noise)": "positions, Noise())"},
    {"layout), noise)": "layout), Noise())"},
)
exercise.mistake(
    "block-wiring",
    "A pre-norm stack ends on a sum that is not normalized. Apply model.encoder_norm to it, if "
    "there is one.",
    {"model.encoder_norm(x) if": "x if"},
)
