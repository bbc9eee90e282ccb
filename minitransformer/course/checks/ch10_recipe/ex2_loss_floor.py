import math

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same
from minitransformer.ops.loss import smoothed_targets


def loss_floor(vocabulary: int, smoothing: float) -> float:
    if smoothing == 0:
        return 0.0
    other = smoothing / vocabulary
    right = 1 - smoothing + other
    return -right * math.log(right) - (vocabulary - 1) * other * math.log(other)


exercise = Exercise(
    supplies=[loss_floor],
    hints=[
        "The gradient by the logits is p - q. Which prediction p makes it zero?",
        "Put p = q into the loss, -sum(q * log(p)). q has only two different values.",
        "One term has q = 1 - smoothing + smoothing / V, and V - 1 terms have q = smoothing / V. "
        "With no smoothing, 0 * log(0) counts as 0.",
    ],
)


def compare(loss_floor, size, share):
    labels = np.array([0])
    perfect = Tensor(np.log(smoothed_targets(np.zeros((1, size)), labels, share)))
    want = float(ops.cross_entropy(perfect, labels=labels, smoothing=share).data)
    same(loss_floor(size, share), want, given={"vocabulary": size, "smoothing": share})


@exercise.check
def the_loss_of_a_perfect_prediction(loss_floor):
    for size, share in [(3, 0.3), (1000, 0.1), (37_000, 0.2), (2, 1.0)]:
        compare(loss_floor, size, share)


@exercise.check
def without_smoothing_the_floor_is_zero(loss_floor):
    same(loss_floor(50, 0.0), 0.0, given={"vocabulary": 50, "smoothing": 0.0})


@exercise.check
def a_random_vocabulary_and_smoothing(loss_floor, rng):
    compare(loss_floor, int(rng.integers(4, 900)), float(rng.uniform(0.05, 0.5)))


exercise.mistake(
    "loss-accounting",
    "These targets do not sum to 1. One token has 1 - smoothing + smoothing / V, and V - 1 others "
    "have smoothing / V.",
    {"1 - smoothing + other": "1 - smoothing"},
    {"(vocabulary - 1)": "vocabulary"},
    {"1 - smoothing + other": "1 - smoothing", "(vocabulary - 1)": "vocabulary"},
    {"(vocabulary - 1) * ": ""},
)
exercise.mistake(
    "loss-accounting",
    "That is the right token's part alone. The smoothed loss has a term for every token.",
    {" - (vocabulary - 1) * other * math.log(other)": ""},
    {"-right * math.log(right) - (vocabulary - 1) * other * math.log(other)": "-math.log(right)"},
)
exercise.mistake(
    "loss-accounting",
    "That is in bits. The loss uses the natural logarithm.",
    {"math.log(": "math.log2("},
)
