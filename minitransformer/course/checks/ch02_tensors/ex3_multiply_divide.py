import numpy as np

from minitransformer.autograd import arithmetic
from minitransformer.course.checks.ch01_derivatives import same_in_float32, same_rule
from minitransformer.course.checks.ch02_tensors import SHAPE_PAIRS, operands
from minitransformer.course.exercise import Exercise

exercise = Exercise(
    supplies=[arithmetic.multiply, arithmetic.divide],
    hints=[
        "You wrote both for plain numbers in 1.2. What is left to do when the shapes differ?",
        "Each copy of a broadcast value met a different partner. So apply the local derivative "
        "first, at the output's shape, and sum down afterwards.",
        "For multiply, da = unbroadcast(dy * b, a.shape). For divide, unbroadcast dy / b and -dy "
        "* a / b ** 2.",
    ],
)


@exercise.check
def products(multiply, rng):
    for shapes in SHAPE_PAIRS:
        same_rule(multiply, arithmetic.multiply, *operands(rng, shapes))


@exercise.check
def quotients(divide, rng):
    for shapes in SHAPE_PAIRS:
        same_rule(divide, arithmetic.divide, *operands(rng, shapes))


@exercise.check
def zeros_and_float32(multiply, divide, rng):
    same_rule(multiply, arithmetic.multiply, np.array([0.0, 2.0]), np.array([3.0, 0.0]))
    same_rule(divide, arithmetic.divide, np.array([0.0, 2.0]), np.array([3.0, 5.0]))
    for shapes in SHAPE_PAIRS[-3:]:
        same_in_float32(multiply, arithmetic.multiply, *operands(rng, shapes))
        same_in_float32(divide, arithmetic.divide, *operands(rng, shapes))
    same_rule(divide, arithmetic.divide, np.array([3.0, 2.0]), np.array([1e-9, -1e-9]))


exercise.mistake(
    "local-derivative",
    "The factors are swapped. When a grows by 1, a * b grows by b.",
    {"dy * b, a.shape": "dy * a, a.shape"},
)
exercise.mistake(
    "local-derivative",
    "The derivative of a / b by b is -a / b ** 2: mind the sign and the square.",
    {"-dy * y / b": "dy * y / b"},
    {"-dy * y / b": "-dy * y"},
)
exercise.mistake(
    "unbroadcast",
    "dy is summed down before it is multiplied. Each copy met a different partner: multiply first.",
    {"unbroadcast(dy * a, b.shape)": "unbroadcast(dy, b.shape) * unbroadcast(a, b.shape)"},
)
