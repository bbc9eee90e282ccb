import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result


def fit_power_law(sizes: np.ndarray, losses: np.ndarray) -> tuple[float, float, float]:
    x, y = np.log(sizes), np.log(losses)
    spread = ((x - x.mean()) ** 2).sum()
    slope = ((x - x.mean()) * (y - y.mean())).sum() / spread
    intercept = y.mean() - slope * x.mean()
    residuals = y - (intercept + slope * x)
    error = np.sqrt((residuals**2).sum() / (len(x) - 2) / spread)
    return float(np.exp(intercept)), float(-slope), float(error)


ours = fit_power_law
exercise = Exercise(
    supplies=[fit_power_law],
    hints=[
        "Take the logarithm of both sides of the law. What are the line's slope and intercept?",
        "log(loss) = log(a) - alpha * log(size). The residuals are the points' distances from "
        "that line, in the logarithms.",
        "Return exp(intercept), -slope, and the square root of sum(residuals ** 2) / (n - 2) / "
        "sum((x - x.mean()) ** 2).",
    ],
)


@exercise.check
def points_near_a_law(fit_power_law, rng):
    sizes = np.array([100, 300, 2000, 5000, 40_000])
    same_result(fit_power_law, ours, sizes, 9 * sizes**-0.2 * rng.lognormal(0, 0.1, 5))


@exercise.check
def repeated_sizes_in_any_order(fit_power_law, rng):
    same_result(fit_power_law, ours, np.array([80, 10, 80, 20, 10, 80]), rng.uniform(1, 3, 6))


@exercise.check
def three_points_and_a_loss_that_rises(fit_power_law):
    same_result(fit_power_law, ours, np.array([1, 2, 8]), np.array([1.0, 1.5, 2.0]))


exercise.mistake(
    "power-law",
    "alpha has the wrong sign. A loss that falls has a negative slope, and a positive alpha.",
    {"float(-slope)": "float(slope)"},
)
exercise.mistake(
    "power-law",
    "The intercept is log(a). Return a itself.",
    {"np.exp(intercept)": "intercept"},
)
exercise.mistake(
    "power-law",
    "The error is too small. The fit chose two numbers to suit the points, so divide by n - 2.",
    {"(len(x) - 2)": "len(x)"},
    {"(len(x) - 2)": "(len(x) - 1)"},
)
exercise.mistake(
    "power-law",
    "A power law is a straight line only when both axes are logarithms.",
    {"np.log(losses)": "losses"},
)
