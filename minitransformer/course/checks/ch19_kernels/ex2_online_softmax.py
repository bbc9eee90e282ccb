from collections.abc import Iterable

import numpy as np

from minitransformer.backend import Array
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, frozen, same


def running_totals(blocks: Iterable[Array]) -> tuple[Array, Array]:
    top, total = -np.inf, 0.0
    for block in blocks:
        new_top = np.maximum(top, block.max(axis=-1))
        total = total * np.exp(top - new_top) + np.exp(block - new_top[:, None]).sum(axis=-1)
        top = new_top
    return top, total


exercise = Exercise(
    supplies=[running_totals],
    hints=[
        "Keep two numbers for each row. What must happen to the sum when the maximum rises?",
        "exp(s - new) = exp(s - old) * exp(old - new), and the last factor is the same for every "
        "score so far. Start from a maximum of -inf and a sum of 0.",
        "For each block: new = maximum(top, the block's row maxima); multiply the sum by "
        "exp(top - new); add the row sums of exp(block - new[:, None]); and let top = new.",
    ],
)


def follows(running_totals, blocks):
    for count in range(1, len(blocks) + 1):
        seen = np.concatenate(blocks[:count], axis=-1)
        top = seen.max(axis=-1)
        want = top, np.exp(seen - top[:, None]).sum(axis=-1)
        got = running_totals(map(frozen, blocks[:count]))
        same(got, want, "(top, total)", given={"blocks": blocks[:count]})


@exercise.check
def a_maximum_that_rises_and_falls(running_totals, rng):
    follows(running_totals, [rng.normal(at, 1, (2, n)) for at, n in [(2, 3), (6, 4), (1, 1)]])


@exercise.check
def a_block_that_ties_with_the_maximum(running_totals):
    follows(running_totals, [np.array([[1.0, 3.0]]), np.array([[3.0, 2.0]])])


@exercise.check
def huge_scores_of_either_sign(running_totals, rng):
    follows(running_totals, [rng.normal(at, 1, (3, 2)) for at in (-2000, 2000, -2000)])


@exercise.check
def each_block_is_read_once(running_totals, rng):
    def blocks():
        buffer = np.empty((2, 3))
        for block in scores:
            buffer[:] = block  # as a kernel's fast memory is used again
            yield buffer

    scores = rng.normal(size=(4, 2, 3))
    follows(running_totals, list(scores))  # so that only the overwriting can fail below
    top, total = running_totals(blocks())
    expect(
        np.allclose(np.log(total) + top, np.log(np.exp(scores).sum(axis=(0, 2)))),
        "Here each block overwrites the one before. Keep the two totals, and not the blocks.",
        got=total,
    )


exercise.mistake(
    "online-rescale",
    "The old sum is relative to the old maximum. Multiply it by exp(old - new) before adding.",
    {"total * np.exp(top - new_top)": "total"},
    {"top - new_top)": "new_top - top)"},
)
exercise.mistake(
    "running-maximum",
    "The maximum is over all the scores so far, and starts at -inf, as scores may be negative.",
    {"np.maximum(top, block.max(axis=-1))": "block.max(axis=-1)"},
    {"-np.inf, 0.0": "0.0, 0.0"},
)
