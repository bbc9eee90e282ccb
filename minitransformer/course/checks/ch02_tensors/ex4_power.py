import numpy as np

from minitransformer.autograd import arithmetic
from minitransformer.course.checks.ch01_derivatives import same_in_float32, same_rule
from minitransformer.course.exercise import Exercise

exercise = Exercise(
    supplies=[arithmetic.power],
    hints=[
        "The exponent is a constant, so there is one gradient, and nothing is broadcast.",
        "The derivative of x ** n is n * x ** (n - 1). Work out what that gives at x = 0 when n "
        "is 0, and what it should give.",
        "Return (dy * exponent * x ** (exponent - 1),), except that an exponent of 0 gives (dy * "
        "0,).",
    ],
)


@exercise.check
def whole_and_fractional_exponents(power, rng):
    same_rule(power, arithmetic.power, np.array([2.0, -3.0]), exponent=3.0)
    for exponent in (2.0, 0.5, -1.0):
        same_rule(power, arithmetic.power, rng.uniform(0.5, 2, (2, 3)), exponent=exponent)
    same_in_float32(power, arithmetic.power, rng.uniform(0.5, 2, 3), exponent=-0.5)
    same_rule(power, arithmetic.power, np.array([-2.0, 1e-9]), exponent=-2.0)


@exercise.check
def the_slope_at_zero(power):
    for exponent in (2.0, 1.0):
        same_rule(power, arithmetic.power, np.array([0.0, 3.0]), exponent=exponent)


@exercise.check
def an_exponent_of_zero_gives_a_constant(power):
    same_rule(power, arithmetic.power, np.array([0.0, 3.0]), exponent=0.0)


exercise.mistake(
    "local-derivative",
    "The derivative of x ** n has two parts: n comes down in front, and the exponent drops by 1.",
    {"(exponent - 1)": "exponent"},
    {"dy * exponent *": "dy *"},
)
exercise.mistake(
    "local-derivative",
    "At x = 0 this gives NaN, though the true derivative is finite. A division by x does that, "
    "and so does x ** -1 when the exponent is 0.",
    {"x ** (exponent - 1)": "x**exponent / x"},
    {" if exponent else dy * 0": ""},
)
