from functools import cache

from minitransformer import pieces
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same
from minitransformer.nn import Batch, ModelConfig, Transformer


def training_flops(config: ModelConfig, source_length: int, target_length: int) -> int:
    d = config.d_model

    def attention(queries: int, keys: int) -> int:
        projections = 2 * queries * d * d + 2 * keys * d * d
        return projections + 2 * queries * keys * d

    s, t = source_length, target_length
    feed_forward = 2 * d * config.d_ff
    encoder = attention(s, s) + s * feed_forward
    decoder = attention(t, t) + attention(t, s) + t * feed_forward
    output = t * d * config.vocab_size
    multiply_adds = config.layers * (encoder + decoder) + output
    return 3 * 2 * multiply_adds


exercise = Exercise(
    supplies=[training_flops],
    hints=[
        "List every matrix product of the forward pass with its shapes. (n, a) @ (a, b) is "
        "n * a * b multiply-adds.",
        "Write one helper for an attention with q queries and k keys. W_Q and W_O act on the q "
        "rows, W_K and W_V on the k rows, and then come Q K^T and the weights times V.",
        "An attention is 2*q*d*d + 2*k*d*d + 2*q*k*d multiply-adds, used with (S, S), (T, T) and "
        "(T, S). A feed-forward is 2*d*d_ff a token, and the output T*d*V, once. Then times 6.",
    ],
)


@cache
def counted(config, source_length, target_length):
    """The FLOPs of the products that the real model's forward pass makes."""
    flops = []

    def matmul(a, b):
        y, backward = pieces.REFERENCES["matmul"](a, b)
        flops.append(2 * y.size * a.shape[-1])
        return y, backward

    with pieces.using({"matmul": matmul}):
        Transformer(config).logits(Batch.of([[2] * source_length], [[2] * target_length]))
    return sum(flops)


def agrees(yours, source_length, target_length, **sizes):
    config = ModelConfig(**sizes)
    given = sizes | {"source_length": source_length, "target_length": target_length}
    want = 3.0 * counted(config, source_length, target_length)
    same(yours(config, source_length, target_length), want, "The count", given=given)


@exercise.check
def it_matches_a_count_of_one_layers_products(training_flops):
    agrees(training_flops, 3, 5, layers=1, d_model=4, d_ff=7, heads=2, vocab_size=11)


@exercise.check
def it_matches_for_a_deeper_model(training_flops):
    agrees(training_flops, 7, 2, layers=3, d_model=12, d_ff=10, heads=3, vocab_size=29)


@exercise.check
def it_matches_for_random_sizes(training_flops, rng):
    source, target, d_ff, vocab_size = rng.integers(5, 40, 4).tolist()
    sizes = {"layers": 1, "d_model": 4, "d_ff": d_ff, "heads": 2, "vocab_size": vocab_size}
    agrees(training_flops, source, target, **sizes)


exercise.mistake(
    "flop-count",
    "This is the forward pass alone. The backward pass costs twice as much again.",
    {"3 * 2 *": "2 *"},
)
exercise.mistake("flop-count", "These are multiply-adds. Each is two FLOPs.", {"3 * 2 *": "3 *"})
exercise.mistake(
    "flop-count",
    "The backward pass makes two products for each forward one, so the whole is three times it.",
    {"3 * 2 *": "2 * 2 *"},
)
exercise.mistake(
    "flop-count",
    "The output's product with the embedding matrix is missing. Reading a row is free, but "
    "scoring every row is not.",
    {") + output": ")"},
)
exercise.mistake(
    "flop-count",
    "Looking up an embedding multiplies nothing. Only the output uses the whole matrix.",
    {"output = t *": "output = (s + 2 * t) *"},
    {"output = t *": "output = (s + t) *"},
)
exercise.mistake(
    "flop-count",
    "The output is computed once, after the last layer.",
    {"decoder) + output": "decoder + output)"},
)
exercise.mistake(
    "flop-count",
    "Attention has two products without weights: Q K^T, and the result times V.",
    {" + 2 * queries * keys * d": ""},
    {"2 * queries * keys * d": "queries * keys * d"},
)
exercise.mistake(
    "flop-count",
    "The heads share d_model between them, so their number does not change the count.",
    {"2 * queries * keys * d": "2 * queries * keys * d * config.heads"},
)
exercise.mistake(
    "flop-count", "The decoder's attention to the source is missing.", {" + attention(t, s)": ""}
)
exercise.mistake(
    "flop-count",
    "In attention to the source, W_K and W_V act on the source's rows, not the target's.",
    {"2 * keys * d * d": "2 * queries * d * d"},
)
exercise.mistake(
    "flop-count",
    "The feed-forward network has two matrices.",
    {"2 * d * config.d_ff": "d * config.d_ff"},
)
