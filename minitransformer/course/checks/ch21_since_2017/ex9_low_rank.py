import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.backend import Array
from minitransformer.course.checks.ch21_since_2017 import tensors
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, keeps_float32, same, same_gradients, same_result


def lora_start(d_in: int, d_out: int, rank: int, rng: np.random.Generator) -> tuple[Array, Array]:
    return rng.normal(0, d_in**-0.5, (d_in, rank)), np.zeros((rank, d_out))


def lora_linear(x: Tensor, weight: Tensor, down: Tensor, up: Tensor, alpha: float) -> Tensor:
    return x @ weight + (x @ down) @ up * (alpha / down.shape[1])


def lora_merge(weight: Array, down: Array, up: Array, alpha: float) -> Array:
    return weight + alpha / len(up) * (down @ up)


exercise = Exercise(
    supplies=[lora_start, lora_linear, lora_merge],
    hints=[
        "At first down @ up must be zero, and yet one of the two must get a gradient. Each one's "
        "gradient is a product with the other.",
        "So `down` is random and `up` is zero. In lora_linear, multiply x by `down` first: the "
        "result is only (N, r). The rank is one of the sizes of `down`.",
        "`down` is rng.normal with deviation d_in ** -0.5. Add (x @ down) @ up, times alpha / r, "
        "to x @ weight. To merge, add the same multiple of down @ up to a copy of the weight.",
    ],
)
our_linear, our_merge = lora_linear, lora_merge
SHAPES = (5, 4), (5, 2), (2, 4)


@exercise.check
def it_starts_as_no_change_but_can_learn(lora_start, rng):
    down, up = map(np.asarray, lora_start(400, 30, 8, rng))
    same([list(down.shape), list(up.shape)], [[400, 8], [8, 30]], "The pair of shapes")
    expect(
        down.any() or up.any(),
        "Both matrices are zero. Each one's gradient is a product with the other, so neither "
        "will ever move.",
        mistake="lora-dead-start",
    )
    expect(
        not up.any(),
        "`up` should start at zero, so that training starts from the model as it is.",
        mistake="lora-start",
    )
    size = float(np.sqrt((down**2).mean()))
    expect(
        abs(size * 20 - 1) < 0.1 and abs(down.mean()) < 0.01,
        f"With d_in = 400, `down` should have mean 0 and deviation 0.05, but has {down.mean():.3f} "
        f"and {down.std():.3f}.",
        mistake="lora-start",
    )


@exercise.check
def the_change_is_scaled_by_alpha_over_the_rank(lora_linear, rng):
    same_result(lora_linear, our_linear, *tensors(rng, (3, 5), *SHAPES), 6.0)
    same_result(lora_linear, our_linear, *tensors(rng, (1, 2), (2, 3), (2, 1), (1, 3)), 0.5)
    keeps_float32(lora_linear, *tensors(rng, (3, 5), *SHAPES), 6.0)


@exercise.check
def gradients_pass_through_both_paths(lora_linear, rng):
    same_gradients(lora_linear, our_linear, *tensors(rng, (3, 5), *SHAPES), 6.0)


@exercise.check
def the_merged_weight_does_the_same(lora_merge, rng):
    for shapes in (SHAPES, [(4, 6), (4, 3), (3, 6)]):
        same_result(lora_merge, our_merge, *(rng.normal(size=s) for s in shapes), 6.0)
    keeps_float32(lora_merge, *(rng.normal(size=s) for s in SHAPES), 6.0)


exercise.mistake(
    "lora-scale",
    "The change is not divided by the rank.",
    {"alpha / down.shape[1]": "alpha"},
    {"alpha / len(up)": "alpha"},
)
exercise.mistake(
    "lora-scale",
    "The change is not scaled. Multiply it by alpha / r.",
    {"alpha / down.shape[1]": "1"},
    {"alpha / len(up)": "1"},
)
exercise.mistake(
    "lora-scale",
    "The change is divided by d_in. The rank is the other size of `down`.",
    {"down.shape[1]": "down.shape[0]"},
    {"len(up)": "len(down)"},
)
