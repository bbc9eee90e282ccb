from minitransformer.backend import Array
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_result


def cache_bytes(tokens: int, layers: int, groups: int, d: int, itemsize: int) -> int:
    return 2 * tokens * layers * groups * d * itemsize


def pool_heads(weight: Array, heads: int, groups: int) -> Array:
    front = weight.shape[:-1]
    by_group = weight.reshape(*front, groups, heads // groups, -1)
    return by_group.mean(axis=-2).reshape(*front, -1)


exercise = Exercise(
    supplies=[cache_bytes, pool_heads],
    hints=[
        "List what one token leaves in one layer's cache. For the pooling, recall that a head is "
        "d neighbouring columns.",
        "A token leaves two vectors for each group. The H * d columns are G groups, each of "
        "H // G heads, each of d columns, in that order.",
        "Reshape the last axis to (groups, heads // groups, d), take the mean over the middle one "
        "of the three, and join the other two. weight.shape[:-1] gives the axes to keep.",
    ],
)
our_bytes, our_pool = cache_bytes, pool_heads


@exercise.check
def the_cache_holds_keys_and_values(cache_bytes):
    for sizes in [(1, 1, 1, 1, 1), (7, 5, 3, 11, 4), (4096, 80, 8, 128, 2), (0, 2, 2, 8, 4)]:
        same_result(cache_bytes, our_bytes, *sizes)


@exercise.check
def a_group_is_the_mean_of_its_heads(pool_heads, rng):
    for heads, groups, d in [(2, 1, 3), (6, 2, 4), (3, 3, 2)]:
        same_result(pool_heads, our_pool, rng.normal(size=(5, heads * d)), heads, groups)
    keeps_float32(pool_heads, rng.normal(size=(5, 8)), 4, 2)


@exercise.check
def a_bias_is_pooled_too(pool_heads, rng):
    same_result(pool_heads, our_pool, rng.normal(size=12), 4, 2)


@exercise.check
def a_cache_of_random_sizes(cache_bytes, rng):
    same_result(cache_bytes, our_bytes, *rng.integers(2, 99, 4).tolist(), 2)


exercise.mistake(
    "cache-size", "This is half the cache. It holds values as well as keys.", {"2 * tok": "tok"}
)
exercise.mistake("cache-size", "Every layer has a cache of its own.", {"* layers ": ""})
exercise.mistake(
    "group-order",
    "The heads are dealt to the groups in turn. Neighbouring heads should share a group.",
    {"groups, heads // groups": "heads // groups, groups", "axis=-2": "axis=-3"},
)
exercise.mistake(
    "head-scramble",
    "Neighbouring columns are averaged, and those belong to one head. Average the same column of "
    "neighbouring heads.",
    {"groups, heads // groups, -1": "-1, heads // groups", "axis=-2": "axis=-1"},
)
exercise.mistake("pool-scale", "The heads are summed. Take their mean.", {".mean(": ".sum("})
