import numpy as np

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same_backward, same_forward


def rotary(x: Array, *, positions: Array, base: float = 10_000.0) -> tuple[Array, Backward]:
    xp, half = array_module(x), x.shape[-1] // 2
    angles = positions[:, None, None] * base ** (-xp.arange(half) / half)
    cos, sin = xp.cos(angles).astype(x.dtype), xp.sin(angles).astype(x.dtype)

    def turn(z: Array, sin: Array) -> Array:
        a, b = z[..., :half], z[..., half:]
        return xp.concatenate([a * cos - b * sin, a * sin + b * cos], axis=-1)

    # A rotation's transpose is the rotation by the opposite angle.
    return turn(x, sin), lambda dy: (turn(dy, -sin),)


exercise = Exercise(
    supplies=[rotary],
    hints=[
        "There is one angle for each token and pair, the same in every head: shape (N, 1, d / 2).",
        "The first half of the last axis holds every pair's a, and the second half its b. The op "
        "is linear in x, so its backward applies the transpose. What is a rotation's transpose?",
        "Write turn(z, sin), which joins a * cos - b * sin and a * sin + b * cos on the last axis. "
        "The backward turns dy with -sin. Cast cos and sin to x.dtype.",
    ],
)
ours = rotary
PACKED = np.array([0, 1, 2, 0, 1])  # two sentences


@exercise.check
def one_pair_turns_by_its_position(rotary, rng):
    same_forward(rotary, ours, rng.normal(size=(3, 1, 2)), positions=np.arange(3))


@exercise.check
def each_pair_has_its_own_frequency(rotary, rng):
    same_forward(rotary, ours, rng.normal(size=(3, 2, 8)), positions=np.arange(3))
    same_forward(rotary, ours, rng.normal(size=(2, 3, 4)), positions=np.arange(2), base=50.0)


@exercise.check
def a_rows_position_is_not_its_index(rotary, rng):
    same_forward(rotary, ours, rng.normal(size=(5, 2, 6)), positions=PACKED)
    same_forward(rotary, ours, rng.normal(size=(1, 2, 6)), positions=np.array([700]))


@exercise.check
def the_gradient_turns_back(rotary, rng):
    same_backward(rotary, ours, rng.normal(size=(5, 2, 6)), positions=PACKED, base=50.0)
    keeps_float32(rotary, rng.normal(size=(5, 2, 6)), positions=PACKED)


exercise.mistake(
    "rotary-pairs",
    "Neighbouring features are paired. That is a valid rotary encoding, but Llama's weights as "
    "we load them pair feature i with i + d / 2.",
    {
        "z[..., :half], z[..., half:]": "z[..., ::2], z[..., 1::2]",
        "xp.concatenate(": "xp.stack(",
        "axis=-1)": "axis=-1).reshape(z.shape)",
    },
)
exercise.mistake(
    "position-encoding",
    "The exponent is half what it should be. Pair i has frequency base ** (-2 * i / d).",
    {"(half) / half": "(half) / (2 * half)"},
)
exercise.mistake(
    "position-encoding",
    "The angle comes from the row's index. Use `positions`: they start again in each sentence.",
    {"positions[:, None, None]": "xp.arange(len(x))[:, None, None]"},
)
exercise.mistake(
    "rotary-direction",
    "The pairs turn clockwise. (1, 0) should go to (cos, sin).",
    {"xp.sin(angles)": "xp.sin(-angles)"},
)
exercise.mistake(
    "rotary-direction",
    "The backward turns the same way as the forward. It needs the transpose.",
    {"turn(dy, -sin)": "turn(dy, sin)"},
)
