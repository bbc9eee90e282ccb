import numpy as np

from minitransformer.course.checks.ch13_gpu import download, on_the_gpu, upload
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import keeps_float32, same, same_result
from minitransformer.optim import clip_norm as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "An `if` needs its answer on the host. Can both cases be one formula?",
        "Always multiply, by a factor that is 1 when the gradient is short enough. Python's min "
        "and max hide an `if`; xp.minimum and xp.maximum do not.",
        "Divide limit by the larger of the norm and limit. That is safe when the norm is 0, too.",
    ],
)
CASES = [([3.0, -4.0], 2.0), ([0.3, -0.4], 2.0), ([0.0, 0.0], 1.0), ([1.0, 2.0, -2.0], 0.5)]
CASES += [([3.0, 4.0], 5.0), ([-7.0], 3.0), ([3e-4, 4e-4], 1e-4), ([3e9, 4e9], 1.0)]


@exercise.check
def only_a_long_gradient_is_shortened(clip_norm):
    for gradient, limit in CASES:
        same_result(clip_norm, ours, np.array(gradient), limit)
        keeps_float32(clip_norm, np.array(gradient), limit)


@exercise.check
def the_host_never_waits(clip_norm):
    for values, limit in CASES:
        gradient = np.array(values, np.float32)
        with on_the_gpu():
            same(download(clip_norm(upload(gradient), limit)), ours(gradient, limit))


@exercise.check
def a_random_gradient(clip_norm, rng):
    same_result(clip_norm, ours, 3 + rng.random(5), float(rng.uniform(0.5, 2)))
