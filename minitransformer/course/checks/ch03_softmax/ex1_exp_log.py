import numpy as np

from minitransformer import ops
from minitransformer.course.checks.ch01_derivatives import same_in_float32, same_rule
from minitransformer.course.exercise import Exercise

exercise = Exercise(
    supplies=[ops.exp, ops.log],
    hints=[
        "Both work element by element, so each backward is dy times a derivative from first-year "
        "calculus.",
        "exp is its own derivative, so the backward can reuse the output. The derivative of log "
        "at x is 1 / x.",
        "For exp, keep y = xp.exp(x) and return (dy * y,). For log, return (dy / x,).",
    ],
)


@exercise.check
def the_exponential(exp, rng):
    same_rule(exp, ops.exp, np.array([0.0, 1.0, -2.0]))
    same_in_float32(exp, ops.exp, rng.normal(size=(2, 3)))
    same_rule(exp, ops.exp, np.array([-700.0, 700.0]))


@exercise.check
def the_logarithm(log, rng):
    same_rule(log, ops.log, np.array([0.5, 2.0, 3.0]))
    same_rule(log, ops.log, np.array([1e-12, 1.0]))
    same_in_float32(log, ops.log, rng.uniform(0.1, 3, (2, 3)))
    same_rule(log, ops.log, np.array([1e-100, 1e100]))


exercise.mistake(
    "local-derivative",
    "Input and output are mixed up. The derivative of exp is its output; that of log is 1 over "
    "its input.",
    {"dy * y": "dy * x"},
    {"dy / x": "dy / array_module(x).log(x)"},
)
