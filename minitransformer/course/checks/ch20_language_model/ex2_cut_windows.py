import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result
from minitransformer.language.windows import cut_windows as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "How many whole windows fit into the tokens that are left after the offset?",
        "Slice out exactly that many windows' tokens. A reshape then makes each row a window.",
        "count = (len(tokens) - offset) // length. Take count * length tokens from the offset "
        "on, and reshape them to (count, length).",
    ],
)


def text(rng, count):
    return rng.permutation(90)[:count].astype(np.int32)


@exercise.check
def a_text_that_divides_evenly(cut_windows, rng):
    same_result(cut_windows, ours, text(rng, 12), 4, 0)


@exercise.check
def an_offset_and_a_remainder(cut_windows, rng):
    same_result(cut_windows, ours, text(rng, 11), 3, 1)


@exercise.check
def an_offset_that_costs_a_window(cut_windows, rng):
    same_result(cut_windows, ours, text(rng, 12), 4, 3)
    same_result(cut_windows, ours, text(rng, 7), 5, 2)
    same_result(cut_windows, ours, text(rng, 5), 5, 0)


exercise.mistake(
    "text-windows",
    "The offset is not used. The first window begins at tokens[offset].",
    {"tokens[offset : offset + count * length]": "tokens[: count * length]"},
    {"    count = ": "    offset = 0\n    count = "},
)
exercise.mistake(
    "text-windows",
    "The last window is missing. A window that ends on the last token is whole.",
    {"len(tokens) - offset": "len(tokens) - offset - 1"},
    """
    def cut_windows(tokens, length, offset):
        starts = range(offset, len(tokens) - length, length)
        return np.stack([tokens[i : i + length] for i in starts])
    """,
)
exercise.mistake(
    "text-windows",
    "A window's tokens are not neighbours in the text. Reshape to (count, length), with no "
    "transpose.",
    {"reshape(count, length)": "reshape(length, count).T"},
)
exercise.mistake(
    "text-windows",
    "The windows were counted before the offset was skipped, so the last one is not whole.",
    {"(len(tokens) - offset) // length": "len(tokens) // length"},
)
