from minitransformer.autograd import Tensor
from minitransformer.course.checks.ch07_heads import randomized, scope_of
from minitransformer.course.checks.ch08_encoder import small
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_gradients, same_result
from minitransformer.nn import EncoderLayer, Noise
from minitransformer.randomness import Key

ours = EncoderLayer.__call__
exercise = Exercise(
    supplies=[ours],
    hints=[
        "Two lines, one for each sub-layer. The second works on the result of the first.",
        "layer.feed_forward is a function of one Tensor already. Attention takes three arguments, "
        "so wrap it in a lambda. In self-attention, queries, keys and values come from the same "
        "rows.",
        "x = layer.around_self(x, lambda h: layer.self_attention(h, h, source), noise). Then do "
        "the same with around_feed_forward.",
    ],
)


def case(rng, lengths, norm="post"):
    layer = randomized(EncoderLayer(small(norm), rng), rng)
    return layer, Tensor(rng.normal(size=(sum(lengths), 4))), scope_of(lengths, lengths)


@exercise.check
def attention_and_then_feed_forward(encoder_layer, rng):
    for lengths in ([3], [2, 4, 1]):
        same_result(encoder_layer, ours, *case(rng, lengths), Noise())


@exercise.check
def with_dropout(encoder_layer, rng):
    same_result(encoder_layer, ours, *case(rng, [3]), Noise(0.5, Key(1)))


@exercise.check
def in_a_pre_norm_model(encoder_layer, rng):
    same_result(encoder_layer, ours, *case(rng, [3], "pre"), Noise())


@exercise.check
def gradients_reach_the_input_and_all_weights(encoder_layer, rng):
    layer, *rest = case(rng, [2, 3])
    same_gradients(encoder_layer, ours, layer, *rest, Noise(), weights=layer.parameters())


FIRST = "layer.around_self(x, lambda x: layer.self_attention(x, x, source), noise)"
SECOND = "layer.around_feed_forward(x, layer.feed_forward, noise)"

exercise.mistake(
    "shared-layers",
    "One connection serves both sub-layers, so they share a norm. Each has its own.",
    {"around_feed_forward": "around_self"},
    {"around_self": "around_feed_forward"},
)
exercise.mistake(
    "block-wiring",
    "The sub-layers are out of order, or one is missing. Attention comes first, and the "
    "feed-forward network works on its result.",
    {f"x = {FIRST}": f"x = {SECOND}", f"return {SECOND}": f"return {FIRST}"},
    {f"x = {FIRST}": FIRST},
    {SECOND: "x"},
)
exercise.mistake(
    "block-wiring",
    "A sub-layer is called without its residual connection.",
    {FIRST: "layer.self_attention(x, x, source)"},
    {SECOND: "layer.feed_forward(x)"},
    {FIRST: "layer.self_attention(x, x, source)", SECOND: "layer.feed_forward(x)"},
)
exercise.mistake(
    "block-wiring",
    "x is added twice. The connection adds it for you.",
    {FIRST: f"x + {FIRST}", SECOND: f"x + {SECOND}"},
    {
        "x: layer.self": "x: x + layer.self",
        " layer.feed_forward,": " lambda x: x + layer.feed_forward(x),",
    },
)
exercise.mistake(
    "block-wiring",
    "A sub-layer uses the outer x, and not the Tensor that the connection hands it. With pre-norm "
    "the two differ.",
    {"lambda x:": "lambda _:"},
    {"lambda x: layer.self_attention(x,": "lambda h: layer.self_attention(h,"},
    {" layer.feed_forward,": " lambda _: layer.feed_forward(x),"},
    {"lambda x:": "lambda _:", " layer.feed_forward,": " lambda _: layer.feed_forward(x),"},
)
exercise.mistake(
    "dropout-scale-or-mode",
    "Nothing is dropped in training. Hand `noise` on to both connections.",
    {", noise)": ", Noise())"},
)
exercise.mistake(
    "block-wiring",
    "A connection is handed a sub-layer's result. It wants a function, which it will call itself: "
    "lambda h: ...",
    {"lambda x: ": ""},
)
