from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Exercise, bare_piece
from minitransformer.course.expect import keeps_float32, same_gradients, same_result
from minitransformer.nn.layers import Residual
from minitransformer.randomness import Key


@bare_piece
def add_and_norm(
    x: Tensor, update: Tensor, gain: Tensor, bias: Tensor, *, rate: float, key: Key | None
) -> Tensor:
    """LayerNorm(x + Dropout(update)): "Add & Norm" in Figure 1. x, update: (N, D) -> (N, D)"""
    return ops.layer_norm(x + ops.dropout(update, rate=rate, key=key), gain, bias)


ours = add_and_norm
exercise = Exercise(
    supplies=[ours],
    forbids=[Residual.add_and_norm],
    hints=[
        "There are three operations. Which of the two inputs must get through undamaged?",
        "Dropout acts on the update alone, before the sum. The norm acts on the sum.",
        "Add ops.dropout(update, rate=rate, key=key) to x, and hand that to ops.layer_norm.",
    ],
)


def inputs(rng):
    return [Tensor(rng.normal(size=shape)) for shape in [(3, 4), (3, 4), (4,), (4,)]]


@exercise.check
def the_sum_is_normalized(add_and_norm, rng):
    same_result(add_and_norm, ours, *inputs(rng), rate=0.0, key=None)


@exercise.check
def only_the_update_is_dropped_out(add_and_norm, rng):
    for key in (Key(1), None):
        same_result(add_and_norm, ours, *inputs(rng), rate=0.5, key=key)


@exercise.check
def gradients_take_both_paths(add_and_norm, rng):
    same_gradients(add_and_norm, ours, *inputs(rng), rate=0.25, key=Key(1))
    keeps_float32(add_and_norm, *inputs(rng), rate=0.25, key=Key(1))


DROPPED = "ops.dropout(update, rate=rate, key=key)"
WHOLE = f"ops.layer_norm(x + {DROPPED}, gain, bias)"

exercise.mistake(
    "block-wiring",
    "The residual is missing: x itself must be added to the update.",
    {f"x + {DROPPED}": DROPPED},
)
exercise.mistake(
    "block-wiring",
    "The norm is missing or misplaced. In the paper it comes last, and acts on the sum. (3.1)",
    {WHOLE: f"x + ops.layer_norm({DROPPED}, gain, bias)"},
    {WHOLE: f"ops.layer_norm(x, gain, bias) + {DROPPED}"},
    {WHOLE: f"x + {DROPPED}"},
)
exercise.mistake(
    "block-wiring",
    "The dropout cuts the residual path. It should act on the update alone, before the sum. (5.4)",
    {f"x + {DROPPED}": "ops.dropout(x + update, rate=rate, key=key)"},
    {f"x + {DROPPED}": "ops.dropout(x, rate=rate, key=key) + update"},
    {WHOLE: "ops.dropout(ops.layer_norm(x + update, gain, bias), rate=rate, key=key)"},
)
exercise.mistake("dropout-scale-or-mode", "Nothing is dropped in training.", {DROPPED: "update"})
