import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same
from minitransformer.nn.embedding import sinusoids as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "The formula's i counts pairs of columns. What is 2i for columns 0, 1, 2, 3, 4 and 5?",
        "It is 0, 0, 2, 2, 4, 4: a sine and its cosine share an angle. A column of positions "
        "divided by a row of divisors gives all the angles, by broadcasting.",
        "With c = np.arange(width), the angles are np.arange(length)[:, None] / 10000 ** (2 * "
        "(c // 2) / width). Take the sine where c is even, and the cosine elsewhere.",
    ],
)


def compare(sinusoids, length, width):
    got = sinusoids(length, width)
    expect(isinstance(got, np.ndarray), f"Return a NumPy array, not {type(got).__name__}.")
    given = {"length": length, "width": width}
    # float32 will do, since that is what the model makes of it.
    same(got.astype(float), ours(length, width), "The table", given=given, tolerance=1e-4)


@exercise.check
def a_small_table(sinusoids):
    compare(sinusoids, 5, 6)


@exercise.check
def a_large_table_and_an_odd_width(sinusoids):
    for length, width in [(256, 128), (1, 2), (4, 5)]:
        compare(sinusoids, length, width)
    compare(sinusoids, 2, 1)


@exercise.check
def a_random_size(sinusoids, rng):
    compare(sinusoids, int(rng.integers(6, 200)), 2 * int(rng.integers(4, 60)))


EXPONENT, TABLE = "2 * (columns // 2)", "np.where(columns % 2 == 0, np.sin(angles), np.cos(angles))"

exercise.mistake(
    "position-encoding",
    "The exponent is wrong. For columns 0, 1, 2, 3, 4, 5 its 2i is 0, 0, 2, 2, 4, 4.",
    {EXPONENT: "columns"},
    {EXPONENT: "2 * columns"},
    {EXPONENT: "(columns // 2)"},
    {EXPONENT: "4 * (columns // 2)"},
    {"/ width)": "// width)"},
)
exercise.mistake(
    "position-encoding",
    "The angle is the position divided by a power of 10,000.",
    {"/ 10_000": "* 10_000"},
    {"10_000": "1000"},
)
exercise.mistake(
    "position-encoding",
    "Sines go in the even columns and cosines in the odd ones, in turn.",
    {"% 2 == 0": "% 2 == 1"},
    {TABLE: "np.hstack([np.sin(angles[:, ::2]), np.cos(angles[:, 1::2])])"},
)
exercise.mistake(
    "position-encoding", "Positions count from 0.", {"arange(length)": "arange(1, length + 1)"}
)
