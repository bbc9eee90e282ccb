import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result


def measured_variance(q: np.ndarray, k: np.ndarray) -> float:
    return float((q * k).sum(axis=-1).var())


def predicted_variance(d_k: int, q_variance: float, k_variance: float) -> float:
    # Each product has variance q_variance * k_variance, and independent variances add.
    return d_k * q_variance * k_variance


exercise = Exercise(
    supplies=[measured_variance, predicted_variance],
    hints=[
        "A dot product is a sum of d_k products. Begin with the variance of one product.",
        "With means of 0, Var(ab) = E[a^2 b^2] = E[a^2] E[b^2]. What do the variances of "
        "independent terms do when the terms are added?",
        "The N scores are (q * k).sum(axis=-1). The formula is d_k times one product's variance.",
    ],
)
our_measurement, our_prediction = measured_variance, predicted_variance


@exercise.check
def the_measurement(measured_variance, rng):
    for shape in [(3, 2), (40, 7)]:
        same_result(measured_variance, our_measurement, *rng.normal(size=(2, *shape)))


@exercise.check
def the_formula(predicted_variance):
    for case in [(16, 1.0, 1.0), (9, 2.0, 5.0), (64, 0.25, 3.0)]:
        same_result(predicted_variance, our_prediction, *case)


@exercise.check
def the_formula_on_random_numbers(predicted_variance, rng):
    d_k, variances = int(rng.integers(2, 99)), rng.uniform(0.5, 4, 2).tolist()
    same_result(predicted_variance, our_prediction, d_k, *variances)


exercise.mistake(
    "attention-scale",
    "That is the standard deviation. The variance is its square.",
    {".var()": ".std()"},
    {"return d_k *": "return d_k**0.5 *"},
    {"return d_k * q_variance * k_variance": "return (d_k * q_variance * k_variance) ** 0.5"},
)
exercise.mistake(
    "attention-scale",
    "The variance would grow with d_k squared only if all the products rose and fell together.",
    {"return d_k *": "return d_k**2 *"},
)
