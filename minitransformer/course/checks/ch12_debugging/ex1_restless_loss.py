from collections.abc import Callable

from minitransformer.autograd import Tensor
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same


def descend(
    weights: list[Tensor], loss_of: Callable[[], Tensor], rate: float, steps: int
) -> list[float]:
    losses = []
    for _ in range(steps):
        loss = loss_of()
        losses.append(float(loss.data))
        loss.backward()
        for weight in weights:
            weight.data -= rate * weight.grad
            weight.grad = None  # backward() only ever adds, so each weight has to forget
    return losses


exercise = Exercise(
    supplies=[descend],
    hints=[
        "The first step is right and the second is not. What does a step leave behind?",
        "backward() adds to .grad. Print each weight's .grad at the start of the second step.",
        "The line that clears a gradient runs once, after the loop over the weights has ended.",
    ],
)


def compare(descend, starts, steps):
    """On the sum of squares, a step of rate 0.1 takes every weight to 0.8 of itself."""
    weights = [Tensor(start.copy(), requires_grad=True) for start in starts]
    losses = descend(weights, lambda: sum((w * w).sum() for w in weights), 0.1, steps)
    want = [start * 0.8**steps for start in starts]
    same(weights, want, f"After {steps} step(s), a weight", given={"start": starts})
    first = sum((start**2).sum() for start in starts)
    same(losses, [first * 0.64**step for step in range(steps)], "The list of losses")


@exercise.check
def one_step(descend, rng):
    compare(descend, [rng.normal(size=2), rng.normal(size=1)], 1)


@exercise.check
def each_step_follows_its_own_gradient(descend, rng):
    compare(descend, [rng.normal(size=2), rng.normal(size=1)], 2)
    compare(descend, [rng.normal(size=shape) for shape in [(2, 3), (3,), (1,), (4,)]], 5)


CLEAR = "            weight.grad = None"
exercise.mistake(
    "stale-grad",
    "The symptom is still there: the second step is too long for some weights.",
    {CLEAR: "        weights[-1].grad = None"},
    {CLEAR: "        weights[0].grad = None"},
)
exercise.mistake(
    "stale-grad",
    "Now nothing is cleared. The gradients to clear are those of the weights, after each use.",
    {CLEAR: "            pass"},
)
