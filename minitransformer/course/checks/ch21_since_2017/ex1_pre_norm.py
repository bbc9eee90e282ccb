from collections.abc import Callable

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.course.checks.ch21_since_2017 import tensors
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_gradients, same_result

Layer = Callable[[Tensor], Tensor]


def pre_norm_step(x: Tensor, sublayer: Layer, norm: Layer) -> Tensor:
    return x + sublayer(norm(x))


def pre_norm_stack(x: Tensor, sublayers: list[Layer], norms: list[Layer]) -> Tensor:
    for i, sublayer in enumerate(sublayers):
        x = pre_norm_step(x, sublayer, norms[i])
    return norms[-1](x)


exercise = Exercise(
    supplies=[pre_norm_step, pre_norm_stack],
    hints=[
        "Follow x from the bottom of the stack to the top. What may be done to it on the way?",
        "Only the sub-layer reads the normalized x. Its output is added to x as it was. The "
        "sum grows with each step, so it is normalized once, at the top.",
        "A step adds sublayer(norm(x)) to x. The stack takes a step with sublayers[i] and "
        "norms[i] for each i, and returns norms[-1] of the result.",
    ],
)
our_step, our_stack = pre_norm_step, pre_norm_stack


def a_sublayer(rng):
    weight = rng.normal(size=(4, 4))
    return lambda x: ops.tanh(x @ weight)


def a_norm(rng):
    gain, bias = tensors(rng, 4, 4)
    return lambda x: ops.layer_norm(x, gain, bias)


def stack(rng, depth):
    sublayers = [a_sublayer(rng) for _ in range(depth)]
    return *tensors(rng, (3, 4)), sublayers, [a_norm(rng) for _ in range(depth + 1)]


@exercise.check
def only_the_sublayer_reads_the_norm(pre_norm_step, rng):
    inputs = *tensors(rng, (3, 4)), a_sublayer(rng), a_norm(rng)
    same_result(pre_norm_step, our_step, *inputs)
    same_gradients(pre_norm_step, our_step, *inputs)


@exercise.check
def each_sublayer_has_its_norm_and_one_more_ends_the_stack(pre_norm_stack, rng):
    for depth in (1, 3, 0):
        same_result(pre_norm_stack, our_stack, *stack(rng, depth))
    same_gradients(pre_norm_stack, our_stack, *stack(rng, 2))


STEP = "x + sublayer(norm(x))"

exercise.mistake(
    "block-wiring", "This is the paper's post-norm step.", {STEP: "norm(x + sublayer(x))"}
)
exercise.mistake(
    "block-wiring",
    "The update is added to the normalized x. Add it to x as it came in.",
    {STEP: "norm(x) + sublayer(norm(x))"},
)
exercise.mistake(
    "block-wiring",
    "The norm is applied to the sub-layer's output. It belongs on its input.",
    {STEP: "x + norm(sublayer(x))"},
)
exercise.mistake("block-wiring", "The residual sum is missing.", {STEP: "sublayer(norm(x))"})
exercise.mistake(
    "final-norm", "The last norm is never applied.", {"return norms[-1](x)": "return x"}
)
