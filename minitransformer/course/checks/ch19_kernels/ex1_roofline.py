from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same


def product_cost(n: int, k: int, m: int, itemsize: int) -> tuple[int, int]:
    return 2 * n * k * m, itemsize * (n * k + k * m + n * m)


def least_seconds(flops: float, moved: float, flop_rate: float, bandwidth: float) -> float:
    return max(flops / flop_rate, moved / bandwidth)


exercise = Exercise(
    supplies=[product_cost, least_seconds],
    hints=[
        "Count the work for one element of the result, and list the arrays that are moved.",
        "Each of the n m results takes k multiplications and k additions. Three arrays are moved. "
        "Arithmetic and memory work at the same time.",
        "The bytes are itemsize times the sizes of (n, k), (k, m) and (n, m) together. The time is "
        "the larger of flops / flop_rate and moved / bandwidth.",
    ],
)


@exercise.check
def the_cost_of_a_product(product_cost):
    for case, want in [((2, 3, 5, 4), (60, 124)), ((1, 512, 2048, 2), (2_097_152, 2_102_272))]:
        given = dict(zip(["n", "k", "m", "itemsize"], case, strict=True))
        same(product_cost(*case), want, "(flops, bytes)", given=given)


@exercise.check
def the_slower_of_the_two_sets_the_time(least_seconds):
    for case, want in [((600, 70, 100, 20), 6.0), ((150, 90, 100, 20), 4.5)]:
        given = dict(zip(["flops", "moved", "flop_rate", "bandwidth"], case, strict=True))
        same(float(least_seconds(*case)), want, "The time", given=given)


@exercise.check
def random_sizes_and_rates(product_cost, least_seconds, rng):
    n, k, m = rng.integers(2, 999, 3).tolist()
    want = 2 * n * k * m, 4 * (n * k + k * m + n * m)
    same(product_cost(n, k, m, 4), want, "(flops, bytes)", given={"n": n, "k": k, "m": m})
    flops, moved = rng.uniform(100, 900, 2).tolist()
    given = {"flops": flops, "moved": moved, "flop_rate": 30, "bandwidth": 20}
    same(
        float(least_seconds(*given.values())), max(flops / 30, moved / 20), "The time", given=given
    )


exercise.mistake(
    "flop-count", "A multiplication and an addition are two operations.", {"2 * n * k": "n * k"}
)
exercise.mistake(
    "traffic-count", "The result has to be written to memory, too.", {" + n * m)": ")"}
)
exercise.mistake(
    "roofline",
    "The chip computes while it waits for memory, so the time is the longer of the two.",
    {"max(flops / flop_rate, moved / bandwidth)": "flops / flop_rate + moved / bandwidth"},
    {"max(": "min("},
)
