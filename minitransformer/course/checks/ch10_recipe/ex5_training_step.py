import numpy as np

from minitransformer.course.checks.ch09_decoder import tiny_model
from minitransformer.course.checks.ch10_recipe import TOKENS, micro_batches
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same
from minitransformer.nn import Batch, Noise, Transformer
from minitransformer.optim import Adam, adam_update, learning_rate
from minitransformer.training.step import accumulate_gradients


def training_step(
    model: Transformer, adam: Adam, parts: list[tuple[Batch, Noise]], warmup: int, smoothing: float
) -> float:
    tokens = sum(len(batch.labels) for batch, _ in parts)
    loss = accumulate_gradients(model, parts, tokens, smoothing)
    adam.steps += 1
    rate = learning_rate(adam.steps, model.config.d_model, warmup)
    arrays = adam.weights, adam.gradients, adam.mean, adam.square
    adam_update(*arrays, step=adam.steps, rate=rate, beta1=0.9, beta2=0.98, eps=1e-9)
    adam.gradients.fill(0)
    return float(loss)


exercise = Exercise(
    supplies=[training_step],
    forbids=[Adam.step],
    hints=[
        "List what must be different after a step, and what must be as it was before.",
        "Count the target tokens, accumulate, count the step, find the rate, update, and clear "
        "the gradients. The schedule and Adam's correction both count from 1.",
        "tokens is the sum of len(batch.labels). Do adam.steps += 1 before you use it. Clear with "
        "adam.gradients.fill(0): a new array would not be the one that the model writes into.",
    ],
)


def compare(training_step, steps, warmup, dropout=0.0, smoothing=0.0):
    model, twin = tiny_model(layers=1), tiny_model(layers=1)
    adam, ours = (Adam(*each.flatten(dtype=np.float64)) for each in (model, twin))
    weights = adam.weights
    for step in range(1, steps + 1):
        loss = training_step(model, adam, micro_batches(dropout), warmup, smoothing)
        want = accumulate_gradients(twin, micro_batches(dropout), TOKENS, smoothing)
        ours.step(learning_rate(step, 8, warmup))
        claim = f"After step {step}, adam.steps is {adam.steps}. It counts updates, one a step."
        expect(adam.steps == step, claim, mistake="optimiser-clock")
        same(loss, float(want), f"The loss of step {step}")
        same(adam.mean, ours.mean, f"After step {step}, Adam's mean of the gradients")
        same(weights, ours.weights, f"After step {step}, the array of weights")


@exercise.check
def the_first_step(training_step):
    compare(training_step, 1, warmup=10)


@exercise.check
def three_steps_past_the_warm_up(training_step):
    compare(training_step, 3, warmup=2)


@exercise.check
def with_smoothing_and_dropout(training_step):
    compare(training_step, 1, warmup=5, dropout=0.25, smoothing=0.2)


@exercise.check
def a_random_warm_up_and_smoothing(training_step, rng):
    compare(training_step, 1, int(rng.integers(3, 30)), smoothing=float(rng.uniform(0.05, 0.3)))


CLEAR = "    adam.gradients.fill(0)\n"
REPLACE = "    adam.gradients = 0 * adam.gradients\n"

exercise.mistake(
    "stale-grad",
    "The last step's gradient is still there, and this step's is added to it. Clear it.",
    {CLEAR: ""},
)
exercise.mistake(
    "stale-grad",
    "Adam is given zeros, not the model's gradient. Clear adam.gradients in place, as the model "
    "writes into that very array, and never between the backward and the update.",
    {CLEAR: REPLACE},
    {"    adam.steps += 1\n": f"{CLEAR}    adam.steps += 1\n"},
)
exercise.mistake(
    "optimiser-clock",
    "The step count is 0 on the first step. Advance it before the schedule and Adam use it.",
    {"learning_rate(adam.steps,": "learning_rate(adam.steps - 1,"},
    {"step=adam.steps,": "step=adam.steps - 1,"},
)
exercise.mistake(
    "optimiser-clock",
    "The schedule or Adam's correction is at the wrong step. Both use this step's number.",
    {"learning_rate(adam.steps,": "learning_rate(adam.steps + 1,"},
    {"learning_rate(adam.steps,": "learning_rate(1,"},
    {"step=adam.steps,": "step=adam.steps + 1,"},
    {"step=adam.steps,": "step=1,"},
)
exercise.mistake(
    "loss-accounting",
    "The divisor is wrong. It is the number of target tokens in all the parts together.",
    {"len(batch.labels)": "len(batch.source.ids)"},
    {"len(batch.labels)": "len(batch.prefix.layout.lengths)"},
    {"len(batch.labels)": "batch.prefix.layout.real.size"},
    {"len(batch.labels)": "1"},
)
exercise.mistake(
    "adam-settings",
    "beta2 is 0.999, Adam's usual value. The paper uses 0.98. (5.3)",
    {"beta2=0.98": "beta2=0.999"},
)
exercise.mistake(
    "update-rule",
    "This is the usual eps of 1e-8. The paper's is 1e-9.",
    {"eps=1e-9": "eps=1e-8"},
)
