import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same
from minitransformer.nn.embedding import sinusoids


def shift_matrix(offset: int, width: int) -> np.ndarray:
    matrix = np.zeros((width, width))
    for column in range(0, width, 2):
        angle = offset / 10_000 ** (column / width)
        cos, sin = np.cos(angle), np.sin(angle)
        matrix[column : column + 2, column : column + 2] = [[cos, -sin], [sin, cos]]
    return matrix


exercise = Exercise(
    supplies=[shift_matrix],
    hints=[
        "Begin with width 2, where PE[pos] is (sin pos, cos pos). Which 2 by 2 matrix adds to pos?",
        "Each pair of columns turns by its own angle, b = offset / 10000^(2i / width), and no pair "
        "needs another. So M is zero but for 2 by 2 blocks on its diagonal.",
        "The row (sin a, cos a) times [[cos b, -sin b], [sin b, cos b]] is (sin(a + b), "
        "cos(a + b)). Put that block at rows and columns 2i and 2i + 1.",
    ],
)


def compare(shift_matrix, offset, width, positions):
    matrix, table = shift_matrix(offset, width), sinusoids(300, width)
    square = isinstance(matrix, np.ndarray) and matrix.shape == (width, width)
    expect(square, f"Return an array of shape {(width, width)}.")
    given = {"offset": offset, "pos": positions, "M": matrix}
    got, want = table[positions] @ matrix, table[positions + offset]
    same(got, want, "PE[pos] @ M", given=given, tolerance=1e-5)


@exercise.check
def one_pair_of_columns(shift_matrix):
    compare(shift_matrix, 1, 2, np.arange(3))


@exercise.check
def every_pair_at_its_own_speed(shift_matrix):
    compare(shift_matrix, 3, 4, np.arange(3))
    for offset in (0, -2, 17):
        compare(shift_matrix, offset, 16, np.arange(2, 250))


@exercise.check
def a_random_offset(shift_matrix, rng):
    compare(shift_matrix, int(rng.integers(18, 200)), 2 * int(rng.integers(3, 30)), np.arange(99))


exercise.mistake(
    "position-encoding",
    "This moves backwards: M is transposed. PE[pos] is a row, and stands on the left of M.",
    {"return matrix": "return matrix.T"},
)
exercise.mistake(
    "position-encoding",
    "The first pair is right, but the others turn at the wrong speed. Use the table's exponent.",
    {"(column / width)": "(2 * column / width)"},
    {"(column / width)": "(column / 2 / width)"},
    {"(column / width)": "0"},
)
