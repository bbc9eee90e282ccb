import math

import numpy as np

from minitransformer.backend import Array, array_module
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result


def relative_buckets(offsets: Array, buckets: int, far: int, causal: bool) -> Array:
    xp = array_module(offsets)
    if causal:
        first, distance = 0, xp.maximum(-offsets, 0)
    else:
        buckets //= 2
        first, distance = buckets * (offsets > 0), abs(offsets)
    exact = buckets // 2
    share = xp.log(xp.maximum(distance, exact) / exact) / math.log(far / exact)
    shared = xp.minimum(exact + (share * (buckets - exact)).astype(int), buckets - 1)
    return first + xp.where(distance < exact, distance, shared)


exercise = Exercise(
    supplies=[relative_buckets],
    hints=[
        "First turn each offset into a distance and the first bucket of its side. From there on "
        "the two cases are the same.",
        "Compute the logarithmic bucket for every distance, and choose with np.where. Raise the "
        "distances to at least `exact` before the logarithm, so that it never sees 0.",
        "If causal, the distance is maximum(-offsets, 0). If not, halve `buckets`, take "
        "abs(offsets), and add buckets * (offsets > 0) at the end, after the cap at buckets - 1.",
    ],
)
ours = relative_buckets

# In no case does the formula give a whole number below the cap, where rounding would decide.


@exercise.check
def near_keys_have_a_bucket_each(relative_buckets):
    same_result(relative_buckets, ours, np.arange(-3, 1), 8, 21, True)
    same_result(relative_buckets, ours, np.arange(-3, 4), 16, 21, False)


@exercise.check
def far_keys_share_buckets(relative_buckets):
    same_result(relative_buckets, ours, -np.arange(4, 20), 8, 21, True)
    same_result(relative_buckets, ours, np.arange(-19, 20, 2), 12, 23, False)
    same_result(relative_buckets, ours, np.arange(-19, 20, 2), 14, 23, False)


@exercise.check
def all_beyond_far_share_the_last_of_their_side(relative_buckets):
    same_result(relative_buckets, ours, np.array([-5000, -40, -21]), 8, 21, True)
    same_result(relative_buckets, ours, np.array([-5000, -21, 21, 5000]), 8, 21, False)


@exercise.check
def any_shape_and_later_keys_in_a_decoder(relative_buckets, rng):
    for causal in (True, False):
        same_result(relative_buckets, ours, rng.integers(-30, 30, (2, 3, 4)), 12, 23, causal)


exercise.mistake(
    "bucket-side",
    "The sides are swapped. The upper half is for later keys, whose offsets are positive.",
    {"(offsets > 0)": "(offsets < 0)"},
)
exercise.mistake(
    "bucket-side", "Offset 0 belongs in bucket 0.", {"(offsets > 0)": "(offsets >= 0)"}
)
exercise.mistake(
    "bucket-side",
    "When causal, later keys all go in bucket 0.",
    {"xp.maximum(-offsets, 0)": "abs(offsets)"},
)
exercise.mistake(
    "bucket-range",
    "Far keys run past the last bucket of their side. Cap them.",
    {"buckets - 1)": "10**9)"},
    {"buckets - 1)": "buckets)"},
)
exercise.mistake(
    "bucket-rounding",
    "The logarithmic bucket is rounded to the nearest. Round it down.",
    {").astype(int)": ").round().astype(int)"},
)
