import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_result


def remove_head(
    w_o: np.ndarray, b_o: np.ndarray, heads: int, head: int, constant: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    d_v = len(w_o) // heads
    own = slice(head * d_v, (head + 1) * d_v)
    weight = w_o.copy()
    weight[own] = 0
    return weight, b_o + constant @ w_o[own]


exercise = Exercise(
    supplies=[remove_head],
    optional=["heads"],
    hints=[
        "Which entries of W_O are ever multiplied by this head's output?",
        "Its d_v rows. Set them to zero in a copy, and the head adds nothing. What the constant "
        "would have added through those rows is the same for every token, just like a bias.",
        "With own = slice(head * d_v, (head + 1) * d_v), the new bias is b_o + constant @ "
        "w_o[own], from the rows as they were before.",
    ],
)
ours = remove_head
# D, heads, d_v, the head. In the last, the heads together are not as wide as the model.
SIZES = [(4, 2, 2, 1), (6, 3, 2, 0), (3, 3, 1, 2), (5, 4, 3, 2)]


def weights(rng, d_model, heads, d_v):
    return rng.normal(size=(heads * d_v, d_model)), rng.normal(size=d_model)


@exercise.check
def a_head_is_replaced_by_zero(remove_head, rng):
    for d_model, heads, d_v, head in SIZES:
        w_o, b_o = weights(rng, d_model, heads, d_v)
        same_result(remove_head, ours, w_o, b_o, heads, head, np.zeros(d_v))


@exercise.check
def a_head_is_replaced_by_a_constant(remove_head, rng):
    for d_model, heads, d_v, head in SIZES:
        w_o, b_o = weights(rng, d_model, heads, d_v)
        same_result(remove_head, ours, w_o, b_o, heads, head, rng.normal(size=d_v))


@exercise.check
def float32_stays_float32(remove_head, rng):
    keeps_float32(remove_head, *weights(rng, 4, 2, 2), 2, 1, rng.normal(size=2))


exercise.mistake(
    "head-scramble",
    "This zeroes columns, which takes some features from every head. A head has rows of W_O.",
    {"weight[own] = 0": "weight[:, own] = 0"},
)
exercise.mistake(
    "head-scramble",
    "A head has d_v rows, one after another, starting at row head * d_v.",
    {"weight[own] = 0": "weight[head] = 0"},
    {"weight[own] = 0": "weight[head::heads] = 0"},
)
exercise.mistake(
    "head-scramble",
    "A head is not always d_model / heads wide. Take its width from the rows of W_O.",
    {"len(w_o)": "len(b_o)", "constant @ w_o[own]": "constant[:d_v] @ w_o[own]"},
)
exercise.mistake(
    "ablation",
    "The constant has had no effect. It must go through the head's rows before they are zeroed.",
    {"constant @ w_o[own]": "constant @ weight[own]"},
)
exercise.mistake(
    "ablation",
    "The bias belongs to the whole sub-layer, not to a head. Keep all of it.",
    {"b_o + constant": "constant"},
    {"b_o + constant": "b_o * (np.arange(len(b_o)) // d_v != head) + constant"},
)
exercise.mistake(
    "ablation",
    "The other heads have been scaled up, as in dropout. They must stay as they are.",
    {"w_o.copy()": "w_o * heads / (heads - 1)"},
)
