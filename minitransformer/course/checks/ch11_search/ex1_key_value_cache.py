import numpy as np

from minitransformer.course.checks.ch09_decoder import BOOKKEEPING
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_result
from minitransformer.search import cache

exercise = Exercise(
    supplies=[cache.extend_cache, cache.reorder_cache],
    hints=[
        "Name the five axes. Which one grows, and which two are chosen from?",
        "Time is the last axis but one. To reorder, index the first two axes with two integer "
        "arrays that broadcast to (B', K').",
        "Concatenate [cache, new] along axis -2, unless cache is None. sentences[:, None] is "
        "(B', 1), which broadcasts against parents.",
    ],
)


@exercise.check
def the_cache_grows_by_one_position(extend_cache, rng):
    for sizes, length in [((1, 1, 1), 2), ((2, 3, 4), 5)]:
        old, new = (rng.normal(size=(*sizes, steps, 3)) for steps in (length, 1))
        same_result(extend_cache, cache.extend_cache, old, new)
    same_result(extend_cache, cache.extend_cache, None, new)
    keeps_float32(extend_cache, old, new)


@exercise.check
def each_hypothesis_gets_its_parents_past(reorder_cache):
    past = np.arange(4.0).reshape(2, 2, 1, 1, 1)
    same_result(reorder_cache, cache.reorder_cache, past, np.arange(2), np.array([[1, 1], [1, 0]]))
    same_result(reorder_cache, cache.reorder_cache, past, np.array([1, 0]), np.array([[0], [1]]))


@exercise.check
def sentences_leave_and_the_beam_widens(reorder_cache, rng):
    for held, parents in [(3, [[2, 0, 0], [1, 2, 1]]), (1, [[0] * 4] * 2)]:
        arguments = rng.normal(size=(3, held, 2, 5, 4)), np.array([0, 2]), np.array(parents)
        same_result(reorder_cache, cache.reorder_cache, *arguments)
    keeps_float32(reorder_cache, *arguments)


REORDER = "cache[sentences[:, None], parents]"

exercise.mistake(
    BOOKKEEPING,
    "The cache must keep the past, and have the new position after it.",
    {"[cache, new]": "[new, cache]"},
    {"[cache, new]": "[new]"},
)
exercise.mistake(
    BOOKKEEPING,
    "The cache grows along the wrong axis. Time is the last but one.",
    {"axis=-2": "axis=-1"},
    {"axis=-2": "axis=2"},
)
exercise.mistake(
    BOOKKEEPING,
    "The cache is not reordered, so a hypothesis would go on from another one's past.",
    {REORDER: "cache[sentences]"},
)
exercise.mistake(
    BOOKKEEPING,
    "Parents are not paired with their own sentence. Row b of parents belongs to sentences[b].",
    {REORDER: "cache[sentences, parents]"},
    {REORDER: "cache[sentences][:, parents]"},
    {REORDER: "cache[sentences][:, parents[0]]"},
    {"sentences[:, None]": "[[row] for row in range(len(parents))]"},
)
