import numpy as np

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module
from minitransformer.course.checks.ch13_gpu import download, on_the_gpu, upload
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import (
    incoming,
    keeps_float32,
    same,
    same_backward,
    same_forward,
)


def running_mean(x: Array) -> tuple[Array, Backward]:
    xp = array_module(x)
    counts = xp.arange(1, len(x) + 1, dtype=x.dtype)[:, None]  # on x's device, and of its dtype

    def backward(dy: Array) -> tuple[Array]:
        # Row s is part of every mean from s on, so the sum runs from the end.
        return ((dy / counts)[::-1].cumsum(axis=0)[::-1],)

    return x.cumsum(axis=0) / counts, backward


ours = running_mean
exercise = Exercise(
    supplies=[running_mean],
    hints=[
        "Get it right in NumPy first. Then look at each array that you make from nothing: where "
        "does it live, and what is its dtype?",
        "The forward is a running sum, divided by a column of counts 1 .. T. Row s of x is in the "
        "outputs s, s + 1, ..., so its gradient is the sum of dy[t] / (t + 1) over t >= s.",
        "Make the counts with xp.arange(..., dtype=x.dtype). In the backward, divide dy by them, "
        "reverse the rows with [::-1], take the cumsum, and reverse again.",
    ],
)


@exercise.check
def the_forward(running_mean, rng):
    for shape in [(3, 3), (1, 2), (5, 2)]:
        same_forward(running_mean, ours, rng.normal(size=shape))


@exercise.check
def the_backward(running_mean, rng):
    for shape in [(3, 2), (1, 2), (5, 4)]:
        same_backward(running_mean, ours, rng.normal(size=shape))


@exercise.check
def float32_stays_float32(running_mean, rng):
    keeps_float32(running_mean, rng.normal(size=(3, 2)))


@exercise.check
def it_runs_on_a_gpu(running_mean, rng):
    x = rng.normal(size=(4, 3)).astype(np.float32)
    want, our_backward = ours(x)
    with on_the_gpu():
        y, backward = running_mean(upload(x))
        (dx,) = backward(upload(incoming(want)))
        same(download(y, "The output"), want, "On the GPU, the output")
        same([download(dx, "The gradient")], our_backward(incoming(want)), "On the GPU, dx")


BACKWARD = "(dy / counts)[::-1].cumsum(axis=0)[::-1]"
exercise.mistake(
    "reduction-grad",
    "Row s is part of its own mean and of every later one: the sum runs from the end.",
    {BACKWARD: "(dy / counts).cumsum(axis=0)"},
    {BACKWARD: "dy / counts"},
)
exercise.mistake(
    "reduction-grad",
    "Each dy[t] has to be divided by its own count, t + 1, before the sum.",
    {BACKWARD: "dy[::-1].cumsum(axis=0)[::-1]"},
    {BACKWARD: "dy[::-1].cumsum(axis=0)[::-1] / counts"},
)
