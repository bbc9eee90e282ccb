import numpy as np

from minitransformer import ops
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import (
    expect,
    frozen,
    keeps_float32,
    run_rule,
    same,
    same_backward,
    same_forward,
)
from minitransformer.randomness import Key

exercise = Exercise(
    supplies=[ops.dropout],
    hints=[
        "Deal with evaluation first. Then ask: if a quarter is dropped, what becomes of the mean?",
        "Once the mask is drawn, dropout multiplies x by a constant array. So the backward "
        "multiplies dy by that same array.",
        "If key is None, return x and a backward that gives (dy,). Otherwise draw keep once. The "
        "output is x * keep / (1 - rate), and the gradient is the same with dy for x.",
    ],
)
NAME = "dropout-scale-or-mode"
SHAPE = (80, 100)


def factors(dropout, rate, key):
    """What each element was multiplied by, and the backward. Any fair mask will do."""
    x = np.random.default_rng(2).normal(size=SHAPE)
    y, backward = run_rule(dropout, x, rate=rate, key=key)
    expect(np.shape(y) == SHAPE, f"The output has shape {np.shape(y)}, but should have {SHAPE}.")
    return y / x, backward


@exercise.check
def a_share_is_dropped_and_the_rest_scaled_up(dropout):
    for rate in (0.25, 0.6):
        factor, _ = factors(dropout, rate, Key(1))
        dropped, kept = factor == 0, factor[factor != 0]
        claim = f"With a rate of {rate}, {dropped.mean():.0%} of the elements are dropped."
        expect(abs(dropped.mean() - rate) < 0.04, claim, mistake=NAME)
        claim = "Whole rows or columns are dropped. Each element needs a draw of its own."
        expect(not dropped.all(0).any() and not dropped.all(1).any(), claim, mistake=NAME)
        claim = (
            f"With a rate of {rate}, the survivors are multiplied by {kept.mean():.3g}, so the "
            f"expected output is {kept.mean() * (1 - rate):.3g} times the input. It should be 1."
        )
        expect(np.allclose(kept, 1 / (1 - rate)), claim, mistake=NAME)


@exercise.check
def evaluation_changes_nothing(dropout, rng):
    x = rng.normal(size=(2, 3))
    try:
        y, _ = run_rule(dropout, x, rate=0.25, key=None)
    except TypeError:
        y = None
    same(y, x, "In evaluation (key=None) nothing is dropped or scaled. The output", mistake=NAME)
    for rate, key in [(0.25, None), (0.0, Key(1))]:
        same_forward(dropout, ops.dropout, x, rate=rate, key=key)
        same_backward(dropout, ops.dropout, x, rate=rate, key=key)


@exercise.check
def the_backward_has_the_forwards_zeros_and_scale(dropout, rng):
    factor, backward = factors(dropout, 0.25, Key(1))
    factors(dropout, 0.25, Key(2))  # another layer's forward comes between
    dy = rng.normal(size=SHAPE)
    got = backward(frozen(dy))
    expect(isinstance(got, tuple) and len(got) == 1, "backward must return (dx,), with the comma.")
    expect(np.shape(got[0]) == SHAPE, "The gradient should have the shape of x.")
    claim = "The gradient's zeros are not the output's. Use the forward's mask in the backward."
    expect(np.array_equal(got[0] == 0, factor == 0), claim, mistake=NAME)
    same(got[0], dy * factor, "The gradient", given={"dy": dy})
    y, _ = run_rule(dropout, dy.astype(np.float32), rate=0.25, key=Key(1))
    claim = (
        "float32 went in and float64 came out, which doubles the memory. Booleans divided by a "
        "number are float64, so multiply x by the mask first, and scale afterwards."
    )
    expect(y.dtype != np.float64, claim, mistake="silent-float64")
    keeps_float32(dropout, dy, rate=0.25, key=Key(1))


@exercise.check
def the_key_decides_the_mask(dropout):
    keys = [Key(1), Key(1), Key(1, site=1), Key(1, step=1)]
    first, again, *others = (factors(dropout, 0.25, key)[0] == 0 for key in keys)
    claim = "One key must always give one mask, and another key another. Use keep_mask."
    expect((first == again).all() and all((first != other).any() for other in others), claim)


@exercise.check
def an_input_of_zero_that_is_kept_has_a_gradient(dropout):
    factor, _ = factors(dropout, 0.25, Key(1))
    _, backward = run_rule(dropout, np.zeros(SHAPE), rate=0.25, key=Key(1))
    same(backward(frozen(np.ones(SHAPE))), [factor], "Where x is exactly 0, the gradient")


exercise.mistake(
    NAME,
    "The forward scales the survivors up, and the backward does not.",
    {"dy * keep / (1 - rate)": "dy * keep"},
)
exercise.mistake(
    "upstream-ignored",
    "That is the local derivative alone. The chain rule multiplies it by dy.",
    {"dy * keep / (1 - rate)": "keep / (1 - rate)"},
)
