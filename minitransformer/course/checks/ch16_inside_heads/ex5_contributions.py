import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result


def contributions(patterns: np.ndarray, memory: np.ndarray, ovs: np.ndarray) -> np.ndarray:
    written = memory @ ovs
    return (patterns[..., None] * written[:, None]).sum(axis=0)


exercise = Exercise(
    supplies=[contributions],
    hints=[
        "Write the output of query t as a double sum, over heads h and keys s. Which of the two "
        "sums is wanted here?",
        "Through head h, key s offers the vector memory[s] @ ovs[h], and query t takes "
        "patterns[h, t, s] of it. Sum over the heads, and keep the keys apart.",
        "memory @ ovs is (H, S, D). Give it an axis for the queries and the patterns an axis for "
        "the features, multiply to (H, T, S, D), and sum over the first axis.",
    ],
)
ours = contributions


def compare(yours, rng, heads, queries, keys, width):
    patterns = rng.dirichlet(np.ones(keys), (heads, queries))
    memory, ovs = rng.normal(size=(keys, width)), rng.normal(size=(heads, width, width))
    same_result(yours, ours, patterns, memory, ovs)


@exercise.check
def one_head(contributions, rng):
    compare(contributions, rng, 1, 2, 3, 4)
    compare(contributions, rng, 1, 1, 1, 4)


@exercise.check
def several_heads(contributions, rng):
    compare(contributions, rng, 3, 4, 2, 5)
    compare(contributions, rng, 2, 3, 3, 3)


exercise.mistake(
    "wrong-axis",
    "The keys have been summed, which gives the output itself. Keep each key's term apart.",
    {".sum(axis=0)": ".sum(axis=(0, 2))"},
    {".sum(axis=0)": ".sum(axis=2)"},
)
exercise.mistake(
    "circuit-transposed",
    "OV is transposed. A row of memory stands on its left.",
    {"memory @ ovs": "memory @ ovs.swapaxes(1, 2)"},
)
exercise.mistake(
    "heads-mixed",
    "The heads' terms are added, not averaged.",
    {".sum(axis=0)": ".mean(axis=0)"},
)
exercise.mistake(
    "heads-mixed",
    "The patterns are combined before they meet the matrices. Each head's pattern goes with its "
    "own OV, which is why a map averaged over the heads explains so little.",
    {"patterns[..., None]": "patterns.mean(axis=0)[..., None]"},
    {"patterns[..., None]": "patterns.sum(axis=0)[..., None]"},
)
