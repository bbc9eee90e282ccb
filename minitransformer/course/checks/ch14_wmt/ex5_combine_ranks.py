import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same


def combine_ranks(gradients: list[np.ndarray], tokens: list[int]) -> np.ndarray:
    total = np.zeros_like(gradients[0])
    for gradient, count in zip(gradients, tokens, strict=True):
        if count > 0:
            total += gradient * (count / sum(tokens))
    return total


exercise = Exercise(
    supplies=[combine_ranks],
    hints=[
        "One rank has 1 token and another has 99. How much should each count?",
        "A rank's mean times its count is its sum. The batch's mean is the sum of those sums, "
        "over all the tokens. And 0 * NaN is NaN.",
        "Start from np.zeros_like(gradients[0]). For each rank whose count is above 0, add "
        "gradient * (count / sum(tokens)).",
    ],
)


def agrees(yours, rng, tokens, dtype=np.float64, mistake=None):
    """Against the plain mean of every token's own gradient."""
    each = rng.normal(size=(sum(tokens), 5)).astype(dtype)
    shards = np.split(each, np.cumsum(tokens)[:-1])
    means = [shard.mean(0) if len(shard) else np.full(5, np.nan, dtype) for shard in shards]
    for mean in means:
        mean.flags.writeable = False
    got = yours(list(means), list(tokens))
    given = {"gradients": np.array(means), "tokens": tokens}
    widened = getattr(got, "dtype", dtype) != dtype
    same(got, each.mean(0), "The gradient", given=given, mistake=mistake if widened else None)


@exercise.check
def equal_shards(combine_ranks, rng):
    agrees(combine_ranks, rng, [4])
    agrees(combine_ranks, rng, [3, 3])


@exercise.check
def every_token_counts_the_same(combine_ranks, rng):
    agrees(combine_ranks, rng, [1, 9, 4])


@exercise.check
def a_rank_may_have_no_tokens(combine_ranks, rng):
    agrees(combine_ranks, rng, [0, 2, 0, 7])


@exercise.check
def float32_stays_float32(combine_ranks, rng):
    agrees(combine_ranks, rng, [2, 5], np.float32, "silent-float64")


SHARE = "(count / sum(tokens))"

exercise.mistake(
    "loss-accounting",
    "This is the mean of the ranks' means, in which a token on a small shard counts for more.",
    {SHARE: "(1 / len(tokens))"},
)
exercise.mistake(
    "loss-accounting",
    "This is a sum, which grows with the batch or the ranks. The shares must add up to 1.",
    {SHARE: "1"},
    {SHARE: "count"},
)
exercise.mistake(
    "loss-accounting",
    "The shares add up to 1 already. Do not divide by the number of ranks as well.",
    {"return total": "return total / len(tokens)"},
)
exercise.mistake(
    "empty-shard",
    "0 * NaN is NaN, so one idle rank spoils every weight. Leave that rank out.",
    {"count > 0": "count >= 0"},
)
