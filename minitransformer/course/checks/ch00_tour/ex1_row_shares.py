import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result


def row_shares(amounts: np.ndarray) -> np.ndarray:
    return amounts / amounts.sum(axis=1, keepdims=True)


exercise = Exercise(
    supplies=[row_shares],
    hints=[
        "Each row needs a total of its own. Which axis of `amounts` do you add along to get it?",
        "amounts.sum(axis=1) has shape (R,), which NumPy lines up with the columns. To line up "
        "with the rows, the totals need the shape (R, 1).",
        "Divide amounts by amounts.sum(axis=1, keepdims=True), and return the result.",
    ],
)
ours = row_shares


@exercise.check
def a_square_table(row_shares):
    same_result(row_shares, ours, np.array([[1.0, 3.0], [4.0, 6.0]]))


@exercise.check
def tables_of_other_shapes(row_shares, rng):
    for shape in [(2, 3), (4, 1), (1, 5)]:
        same_result(row_shares, ours, rng.uniform(0.01, 2, shape))
    same_result(row_shares, ours, np.array([[1e-12, 3e-12], [5.0, 5.0]]))


exercise.mistake(
    "wrong-axis",
    "Everything is divided by one grand total, so the whole table sums to 1. Each row needs its "
    "own total: give sum an axis.",
    {"axis=1, keepdims=True": ""},
)
exercise.mistake(
    "wrong-axis",
    "The columns sum to 1, and the rows should. axis=0 adds down the columns.",
    {"axis=1": "axis=0"},
)
exercise.mistake(
    "wrong-axis",
    "The totals are right, but NumPy lines a plain vector up with the columns, so column 0 is "
    "divided by the total of row 0. See what keepdims=True does to the totals' shape.",
    {", keepdims=True": ""},
)
