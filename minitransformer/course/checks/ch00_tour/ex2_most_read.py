import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import call, expect, same


def most_read(weights: np.ndarray, source: list[str]) -> list[str]:
    return [source[column] for column in weights.argmax(axis=1)]


exercise = Exercise(
    supplies=[most_read],
    hints=[
        "Print weights.shape and the shape of what argmax returns. How many answers should there "
        "be?",
        "The axis that you name is the one that is searched, and it disappears from the result. "
        "You want one answer for each row, found among its columns.",
        "Change axis=0 to axis=1.",
    ],
)
ours = most_read


def compare(most_read, weights, source):
    got = call(most_read, weights, list(source))
    expect(isinstance(got, list), f"Return a list of tokens, not {type(got).__name__}.")
    same(got, ours(weights, source), given={"weights": weights, "source": source})


@exercise.check
def as_many_rows_as_columns(most_read):
    weights = np.array([[0.1, 0.7, 0.2], [0.3, 0.1, 0.6], [0.8, 0.15, 0.05]])
    compare(most_read, weights, ["a", "dog", "runs"])


@exercise.check
def a_translation_of_another_length(most_read, rng):
    for rows in (2, 7):
        compare(most_read, rng.dirichlet(np.ones(4), rows), ["two", "cats", "sleep", "."])


@exercise.check
def a_tie_gives_one_of_the_tied_tokens(most_read):
    got = call(most_read, np.array([[0.4, 0.2, 0.4]]), ["a", "dog", "runs"])
    expect(got in (["a"], ["runs"]), f"Weights of 0.4, 0.2, 0.4 give {got}: choose one largest.")
    compare(most_read, np.ones((2, 1)), ["yes"])


exercise.mistake(
    "wrong-axis",
    "This finds the largest weight in each column. Each row should choose among the columns.",
    {"axis=1": "axis=0"},
)
