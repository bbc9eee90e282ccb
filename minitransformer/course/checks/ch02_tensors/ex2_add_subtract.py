from minitransformer.autograd import arithmetic
from minitransformer.course.checks.ch01_derivatives import same_in_float32, same_rule
from minitransformer.course.checks.ch02_tensors import SHAPE_PAIRS, operands
from minitransformer.course.exercise import Exercise

exercise = Exercise(
    supplies=[arithmetic.add, arithmetic.subtract],
    hints=[
        "Start with equal shapes: each element then follows the derivatives for plain numbers.",
        "Those give gradients of the output's shape. Either input may have been broadcast, so "
        "each gradient must be brought back to its own input's shape.",
        "The backward of add returns (unbroadcast(dy, a.shape), unbroadcast(dy, b.shape)). In "
        "subtract, b gets -dy.",
    ],
)


@exercise.check
def sums(add, rng):
    for shapes in SHAPE_PAIRS:
        same_rule(add, arithmetic.add, *operands(rng, shapes))


@exercise.check
def differences(subtract, rng):
    for shapes in SHAPE_PAIRS:
        same_rule(subtract, arithmetic.subtract, *operands(rng, shapes))


@exercise.check
def float32_stays_float32(add, subtract, rng):
    for shapes in SHAPE_PAIRS[-3:]:
        same_in_float32(add, arithmetic.add, *operands(rng, shapes))
        same_in_float32(subtract, arithmetic.subtract, *operands(rng, shapes))


exercise.mistake("local-derivative", "The sign is lost. Raising b lowers a - b.", {"-dy": "dy"})
