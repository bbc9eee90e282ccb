import math

from minitransformer.autograd import Backward
from minitransformer.course.checks.ch01_derivatives import same_rule
from minitransformer.course.exercise import Exercise


def times(a: float, b: float) -> tuple[float, Backward]:
    return a * b, lambda dy: (dy * b, dy * a)


def over(a: float, b: float) -> tuple[float, Backward]:
    return a / b, lambda dy: (dy / b, -dy * a / b**2)


def sine(x: float) -> tuple[float, Backward]:
    return math.sin(x), lambda dy: (dy * math.cos(x),)


exercise = Exercise(
    supplies=[times, over, sine],
    hints=[
        "On paper, differentiate the output by each input, holding the other one fixed.",
        "Each gradient is dy times that local derivative. For a / b by b, think of a * b ** -1.",
        "times gives (dy * b, dy * a). The local derivatives of over are 1 / b and -a / b ** 2, "
        "and that of sine is cos(x). A tuple of one needs its comma.",
    ],
)
our_times, our_over, our_sine = times, over, sine


@exercise.check
def a_product(times):
    for a, b in [(3.0, 5.0), (0.0, -2.0)]:
        same_rule(times, our_times, a, b)


@exercise.check
def a_quotient(over):
    for a, b in [(3.0, 5.0), (0.0, -2.0), (-7.0, -0.5)]:
        same_rule(over, our_over, a, b)
    same_rule(over, our_over, 3.0, 1e-9)


@exercise.check
def a_sine(sine):
    for x in (1.0, 0.0, -2.5):
        same_rule(sine, our_sine, x)


@exercise.check
def random_numbers(times, over, sine, rng):
    a, b = rng.uniform(0.5, 4, 2).tolist()
    same_rule(times, our_times, a, -b)
    same_rule(over, our_over, -a, b)
    same_rule(sine, our_sine, a)


exercise.mistake(
    "local-derivative",
    "The two gradients are swapped. When a grows by 1, a * b grows by b.",
    {"(dy * b, dy * a)": "(dy * a, dy * b)"},
)
exercise.mistake(
    "local-derivative",
    "The sign is wrong. A larger divisor makes a positive quotient smaller.",
    {"-dy * a": "dy * a"},
)
exercise.mistake(
    "local-derivative",
    "The cosine is taken in the wrong place. The derivative is that at the input, x; dy "
    "multiplies it.",
    {"dy * math.cos(x)": "math.cos(dy)"},
    {"math.cos(x)": "math.cos(math.sin(x))"},
)
