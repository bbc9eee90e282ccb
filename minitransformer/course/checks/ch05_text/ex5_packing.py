import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import call, expect, same
from minitransformer.nn.layout import pack_layout as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "Begin with `real`: cell (b, t) is real if t is less than what? Most of the rest follows.",
        "Compare np.arange(T) with the column lengths[:, None]. The cells are the flat indices at "
        "which real is True, and cell b * T + t holds position t.",
        "starts = np.cumsum(lengths) - lengths; cells = np.flatnonzero(real); positions = cells % "
        "T. For rows, add each sentence's start to np.minimum(t, its length - 1).",
    ],
)
FIELDS = ["lengths", "starts", "positions", "cells", "rows", "real"]


def compare(pack_layout, lengths):
    got, want = call(pack_layout, np.array(lengths)), ours(np.array(lengths))
    six = isinstance(got, tuple | list) and len(got) == 6
    expect(six, f"Return six arrays: {', '.join(FIELDS)}.")
    for name, yours, expected in zip(FIELDS, got, want, strict=True):
        same(yours, expected, f"`{name}`", given={"lengths": lengths})


@exercise.check
def sentences_of_unequal_length(pack_layout):
    for lengths in ([2, 4, 1], [5, 1, 1, 3]):
        compare(pack_layout, lengths)


@exercise.check
def no_padding_at_all(pack_layout):
    for lengths in ([3], [1], [2, 2, 2]):
        compare(pack_layout, lengths)


@exercise.check
def random_lengths(pack_layout, rng):
    compare(pack_layout, rng.integers(1, 9, 7).tolist())


exercise.mistake(
    "packing-layout",
    "Those are the sentences' ends. The first sentence starts at row 0.",
    {"np.cumsum(lengths) - lengths": "np.cumsum(lengths)"},
)
exercise.mistake(
    "position-encoding",
    "The positions run on through the batch. Each sentence counts from 0 again.",
    {"cells % len(places)": "np.arange(len(cells))"},
)
exercise.mistake(
    "packing-layout",
    "A padding cell should repeat the last row of its own sentence.",
    {"np.minimum(places, lengths[:, None] - 1)": "places"},
    {"lengths[:, None] - 1": "lengths[:, None]"},
    {"cells, rows, real": "cells, rows * real, real"},
)
exercise.mistake(
    "mask-application",
    "`real` is inverted. True marks a token, and False marks padding.",
    {"rows, real": "rows, ~real"},
)
