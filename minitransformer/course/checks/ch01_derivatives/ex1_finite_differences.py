import numpy as np

from minitransformer import autograd
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same

exercise = Exercise(
    supplies=[autograd.numerical_gradient],
    hints=[
        "Each element of the gradient is an experiment of its own, in which only that element of "
        "x moves.",
        "For each index, make an array of zeros with `step` in that one place. Evaluate f on "
        "both sides of x. How far apart are the two points?",
        "In a loop over np.ndindex(x.shape): nudge = np.zeros_like(x); nudge[index] = step; then "
        "gradient[index] is f(x + nudge) - f(x - nudge), divided by 2 * step.",
    ],
)


def compare(numerical_gradient, f, formula, x, **step):
    # Not read-only: nudging x itself is fine, if each nudge is taken back.
    lent = x.copy(order="K")
    got = numerical_gradient(f, lent, **step)
    claim = "x is changed after the call. Nudge a copy, or take each nudge back."
    expect(np.allclose(lent, x, 0, 1e-12), claim, mistake="in-place-alias")
    want = autograd.numerical_gradient(f, x, **step)
    same(got, want, "The gradient", given={"f(x)": formula, "x": x, **step})


@exercise.check
def one_input_and_a_large_step(numerical_gradient):
    compare(numerical_gradient, lambda x: x[0] ** 3, "x[0] ** 3", np.array([2.0]), step=0.5)


@exercise.check
def each_input_is_nudged_alone(numerical_gradient):
    compare(numerical_gradient, np.prod, "x.prod()", np.array([2.0, 3.0, 5.0]), step=0.5)


@exercise.check
def any_shape_and_the_default_step(numerical_gradient, rng):
    for shape in [(2, 3), (2, 1, 4)]:
        compare(
            numerical_gradient, lambda x: np.sin(x).sum(), "sin(x).sum()", rng.normal(size=shape)
        )
    compare(numerical_gradient, lambda x: np.exp(x).sum(), "exp(x).sum()", np.array([0.0, 1, 1]))


@exercise.check
def a_transposed_array_which_ravel_would_copy(numerical_gradient, rng):
    compare(numerical_gradient, lambda x: (x**2).sum(), "(x ** 2).sum()", rng.normal(size=(2, 3)).T)


DIFFERENCE = "(f(x + nudge) - f(x - nudge)) / (2 * step)"
exercise.mistake(
    "finite-difference",
    "This steps to one side only, which is far less accurate. Step to both sides of x.",
    {DIFFERENCE: "(f(x + nudge) - f(x)) / step"},
    {DIFFERENCE: "(f(x) - f(x - nudge)) / step"},
)
exercise.mistake(
    "finite-difference",
    "The divisor is wrong. The two points are (2 * step) apart, and the brackets matter.",
    {"/ (2 * step)": "/ step"},
    {"/ (2 * step)": "/ 2 * step"},
)
exercise.mistake(
    "finite-difference",
    "More than one element moves at a time. Each experiment must start again from x.",
    {"nudge[index] = step": "nudge[...] = step"},
    {"nudge[index] = step": "nudge[: index[0] + 1] = step"},
)
exercise.mistake(
    "finite-difference",
    "The derivative is 0, as when f sees the same point twice. `a = x` is a second name for x, so "
    "a change to one changes both. x.copy() makes a second array.",
    {"f(x - nudge)": "f(x + nudge)"},
)
