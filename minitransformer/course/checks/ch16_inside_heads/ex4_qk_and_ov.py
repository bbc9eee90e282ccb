import math

import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_result


def qk_matrix(w_q: np.ndarray, w_k: np.ndarray, heads: int, head: int) -> np.ndarray:
    d_k = w_q.shape[1] // heads
    own = slice(head * d_k, (head + 1) * d_k)
    return w_q[:, own] @ w_k[:, own].T / math.sqrt(d_k)


def ov_matrix(w_v: np.ndarray, w_o: np.ndarray, heads: int, head: int) -> np.ndarray:
    d_v = w_v.shape[1] // heads
    own = slice(head * d_v, (head + 1) * d_v)
    return w_v[:, own] @ w_o[own]


exercise = Exercise(
    supplies=[qk_matrix, ov_matrix],
    hints=[
        "Write one head's score for a query row x and a key row m in terms of its weights. What "
        "stands between x and m? And what is m multiplied by on its way to the output?",
        "Head h has columns h * d to (h + 1) * d of W_Q, W_K and W_V, where d is their width "
        "divided by the number of heads. W_O takes the heads in, so there it has those rows.",
        "With own = slice(head * d, (head + 1) * d), QK is w_q[:, own] @ w_k[:, own].T over "
        "math.sqrt(d). OV is the same columns of w_v times w_o[own], with no scale.",
    ],
)
our_qk, our_ov = qk_matrix, ov_matrix
# D, heads, a head's width, the head. In the last, the heads together are not as wide as the model.
SIZES = [(6, 2, 3, 1), (6, 3, 2, 0), (3, 1, 3, 0), (5, 4, 3, 2)]


@exercise.check
def qk_gives_the_heads_scores(qk_matrix, rng):
    for d_model, heads, width, head in SIZES:
        same_result(qk_matrix, our_qk, *rng.normal(size=(2, d_model, heads * width)), heads, head)


@exercise.check
def ov_gives_what_the_head_writes(ov_matrix, rng):
    for d_model, heads, width, head in SIZES:
        w_v, w_o = rng.normal(size=(2, d_model, heads * width))
        same_result(ov_matrix, our_ov, w_v, w_o.T, heads, head)


@exercise.check
def float32_stays_float32(qk_matrix, ov_matrix, rng):
    for function in (qk_matrix, ov_matrix):
        keeps_float32(function, *rng.normal(size=(2, 4, 4)), 2, 1)


exercise.mistake(
    "head-scramble",
    "A head's columns lie side by side. These are every H-th column.",
    {"slice(head * d_k, (head + 1) * d_k)": "slice(head, None, heads)"},
    {"slice(head * d_v, (head + 1) * d_v)": "slice(head, None, heads)"},
)
exercise.mistake(
    "head-scramble",
    "This uses all the columns, which gives the sum over the heads. Take this head's alone.",
    {"slice(head * d_k, (head + 1) * d_k)": "slice(None)"},
    {"slice(head * d_v, (head + 1) * d_v)": "slice(None)"},
)
exercise.mistake(
    "head-scramble",
    "These are columns of W_O, which are features of the output. A head has rows of W_O.",
    {"w_o[own]": "w_o[:, own].T"},
)
exercise.mistake(
    "head-scramble",
    "A head is not always d_model / heads wide. Take the width from the columns.",
    {"w_q.shape[1]": "w_q.shape[0]"},
    {"w_v.shape[1]": "w_v.shape[0]"},
)
exercise.mistake(
    "circuit-transposed",
    "This is the transpose, so a head that reads the previous token would seem to read the next. "
    "The query stands on the left.",
    {"w_q[:, own] @ w_k[:, own].T": "w_k[:, own] @ w_q[:, own].T"},
)
exercise.mistake(
    "circuit-transposed",
    "This is the transpose. Our vectors are rows, so W_V comes first and W_O second.",
    {"w_v[:, own] @ w_o[own]": "(w_v[:, own] @ w_o[own]).T"},
)
exercise.mistake(
    "circuit-transposed",
    "This multiplies over the model's width, and leaves a matrix as small as the head. It is the "
    "head's width that should disappear.",
    {"w_q[:, own] @ w_k[:, own].T": "w_q[:, own].T @ w_k[:, own]"},
    {"w_v[:, own] @ w_o[own]": "w_o[own] @ w_v[:, own]"},
)
exercise.mistake(
    "attention-scale",
    "The scores are divided by the square root of one head's width, and QK includes that.",
    {" / math.sqrt(d_k)": ""},
    {"math.sqrt(d_k)": "math.sqrt(w_q.shape[1])"},
)
exercise.mistake(
    "attention-scale",
    "Only the scores are scaled. The values are not.",
    {"@ w_o[own]": "@ w_o[own] / math.sqrt(d_v)"},
)
