import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same
from minitransformer.nn.module import Module
from minitransformer.optim import Adam, adam_update

PAPER = {"beta1": 0.9, "beta2": 0.98, "eps": 1e-9}


class ModelAdam:
    def __init__(self, parameters: dict[str, Tensor]) -> None:
        self.weights = list(parameters.values())
        self.means = [np.zeros_like(w.data) for w in self.weights]
        self.squares = [np.zeros_like(w.data) for w in self.weights]
        self.steps = 0

    def step(self, rate: float) -> None:
        self.steps += 1  # once for the model, not once for each weight
        for w, mean, square in zip(self.weights, self.means, self.squares, strict=True):
            adam_update(w.data, w.grad, mean, square, step=self.steps, rate=rate, **PAPER)
            w.grad = None


exercise = Exercise(
    supplies=[ModelAdam],
    forbids=[Adam],
    hints=[
        "What must last from one step to the next? Which of it does each weight need its own of?",
        "Each weight has its own mean and its own square, both zero at first. There is one count "
        "of steps. And the gradients need what they needed in 4.4.",
        "In step: add 1 to the count, before the loop. For each weight, call adam_update on its "
        ".data, its .grad and its two averages, then set its .grad to None.",
    ],
)


class Bowl(Module):
    def __init__(self, starts):
        self.weights = [Tensor(start.copy(), True) for start in starts]

    def loss(self):
        return sum((weight * weight).sum() for weight in self.weights)


def compare(ModelAdam, rng, *shapes, beside=False):
    starts = [rng.normal(size=shape) for shape in shapes]
    yours, ours = Bowl(starts), Bowl(starts)
    your_adam, our_adam = ModelAdam(yours.parameters()), Adam(*ours.flatten(np, np.float64))
    if beside:
        ModelAdam(Bowl([np.ones(5) for _ in starts]).parameters())
    for step, rate in enumerate([0.5, 0.3, 0.4], 1):
        for model, adam in [(yours, your_adam), (ours, our_adam)]:
            model.loss().backward()
            adam.step(rate)
        same(yours.weights, ours.weights, f"After step {step}, the list of weights")


@exercise.check
def three_steps_on_one_weight(ModelAdam, rng):
    compare(ModelAdam, rng, 3)


@exercise.check
def three_steps_on_several_weights(ModelAdam, rng):
    compare(ModelAdam, rng, 3, 3)
    compare(ModelAdam, rng, (2, 3), 4, (1, 2))


@exercise.check
def a_second_optimizer_has_its_own_state(ModelAdam, rng):
    compare(ModelAdam, rng, 3, beside=True)


exercise.mistake(
    "optimiser-clock",
    "The count goes up once for each weight. It should go up once for each step.",
    {"self.steps += 1": "pass", "adam_update(w": "self.steps += 1; adam_update(w"},
    {"self.steps += 1": "pass", "self.steps = 0": "self.steps = 1"}
    | {"w.grad = None": "w.grad = None; self.steps += 1"},
)
exercise.mistake(
    "optimiser-clock",
    "The count must be 1 at the first step, 2 at the second, and so on.",
    {"self.steps = 0": "self.steps = -1"},
    {"self.steps = 0": "self.steps = 1"},
    {"self.steps += 1": "self.steps = 1"},
)
exercise.mistake(
    "stale-grad",
    "The gradients survive the step, and the next backward() adds to them. Clear them.",
    {"w.grad = None": "pass"},
)
exercise.mistake(
    "in-place-alias",
    "mean and square are one and the same array. Make a new array of zeros for each.",
    {"self.steps = 0": "self.steps, self.squares = 0, self.means"},
)
exercise.mistake(
    "update-lost",
    "The averages start from zero again at each step. Make them once, and keep them.",
    {"w.grad, mean, square": "w.grad, 0 * mean, 0 * square"},
)
