import math

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import Array
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import call, expect, keeps_float32, same
from minitransformer.nn.attention import attention_weights


def attention_backward(
    q: Array, k: Array, v: Array, weights: Array, dy: Array
) -> tuple[Array, Array, Array]:
    dv = weights.swapaxes(-1, -2) @ dy
    dweights = dy @ v.swapaxes(-1, -2)
    # A masked weight is 0, so its score gets no gradient, and the mask needs no step of its own.
    dscores = weights * (dweights - (dweights * weights).sum(axis=-1, keepdims=True))
    dproducts = dscores / math.sqrt(q.shape[-1])
    return dproducts @ k, dproducts.swapaxes(-1, -2) @ q, dv


exercise = Exercise(
    supplies=[attention_backward],
    forbids=[Tensor.backward],
    hints=[
        "Undo the forward's three lines, last first. Each is a backward that you have written "
        "before.",
        "For C = A B, dA = dC B^T and dB = A^T dC. For y = softmax(x), dx = y * (dy - sum(dy * y)) "
        "along each row. A constant factor in the forward is the same factor in the backward.",
        "dv = weights^T dy and dweights = dy v^T. The softmax's backward makes dscores of that. "
        "Then dq = dscores k / sqrt(d_k), and dk is the same with dscores^T and q.",
    ],
)


def case(rng, queries, keys, *leading, masked=False, d_k=4):
    """The five arguments, and the gradients that the autograd finds."""
    shapes = [(queries, d_k), (keys, d_k), (keys, 5)]
    q, k, v = (Tensor(rng.normal(size=(*leading, *shape)), True) for shape in shapes)
    weights = attention_weights(q, k, np.tri(queries, keys, 0 if masked else keys, bool))
    dy = rng.normal(size=(*leading, queries, 5))
    (weights @ v).backward(dy)
    given = {"q": q.data, "k": k.data, "v": v.data, "weights": weights.data, "dy": dy}
    return given, (q.grad, k.grad, v.grad)


def compare(attention_backward, given, want):
    got = call(attention_backward, *given.values())
    expect(isinstance(got, tuple) and len(got) == 3, "Return three arrays: dq, dk, dv.")
    for position, name in [(2, "dv"), (0, "dq"), (1, "dk")]:
        same(got[position], want[position], name, given=given)


@exercise.check
def as_many_queries_as_keys(attention_backward, rng):
    compare(attention_backward, *case(rng, 2, 2))


@exercise.check
def more_keys_than_queries_and_a_mask(attention_backward, rng):
    compare(attention_backward, *case(rng, 2, 3, masked=True))


@exercise.check
def sentences_and_heads_are_leading_axes(attention_backward, rng):
    given, want = case(rng, 2, 3, 6, 7)
    compare(attention_backward, given, want)
    keeps_float32(attention_backward, *given.values())


@exercise.check
def one_query_or_one_key_and_other_widths(attention_backward, rng):
    compare(attention_backward, *case(rng, 1, 3, d_k=7))
    compare(attention_backward, *case(rng, 3, 1, d_k=1))


exercise.mistake(
    "attention-scale",
    "dq or dk is sqrt(d_k) times too large. The forward's scale is in the backward of both.",
    {" / math.sqrt(q.shape[-1])": ""},
    {"dproducts.swapaxes": "dscores.swapaxes"},
)
exercise.mistake(
    "softmax-axis-or-jacobian",
    "The softmax's terms off the diagonal are missing. Raising one score also lowers every other "
    "weight.",
    {"(dweights - (dweights * weights).sum(axis=-1, keepdims=True))": "(1 - weights) * dweights"},
    {" - (dweights * weights).sum(axis=-1, keepdims=True)": ""},
)
exercise.mistake(
    "softmax-axis-or-jacobian",
    "The softmax's correction is summed over the queries. It belongs to each row of keys.",
    {"sum(axis=-1": "sum(axis=-2"},
)
exercise.mistake(
    "matmul-grad",
    "A transpose is missing. With as many queries as keys, the shapes do not give that away.",
    {"weights.swapaxes(-1, -2) @ dy": "weights @ dy"},
    {"dproducts.swapaxes(-1, -2)": "dproducts"},
)
exercise.mistake(
    "matmul-grad",
    "On a NumPy array, .T reverses all the axes. Swap only the last two: .swapaxes(-1, -2).",
    {".swapaxes(-1, -2)": ".T"},
)
exercise.mistake(
    "matmul-grad",
    "This is the gradient by k^T, which is what q was multiplied by. Transpose it to get dk.",
    {"dproducts.swapaxes(-1, -2) @ q": "q.swapaxes(-1, -2) @ dproducts"},
)
