"""The base of an optimizer that treats each weight on its own."""

from collections.abc import Iterable, Mapping

from minitransformer.autograd import Tensor
from minitransformer.backend import Array

State = dict[str, Array]


class Optimizer:
    """Define `update`, and `new_state` if it needs to remember anything between steps.

    `weights` maps names to weights, as Module.parameters() does. `steps` counts from 1.
    """

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        if not isinstance(weights, Mapping):
            raise TypeError(f"{type(self).__name__} takes weights by name: model.parameters()")
        self.weights, self.steps = dict(weights), 0
        self.states = {name: self.new_state(name, w.data) for name, w in weights.items()}

    def new_state(self, name: str, weight: Array) -> State:
        """The arrays to keep for one weight. A run saves them, and restores them to resume."""
        return {}

    def update(self, name: str, weight: Array, gradient: Array, state: State, rate: float) -> None:
        """Change one weight in place, as in `weight -= ...`, and bring its state up to date."""
        raise NotImplementedError(f"{type(self).__name__} needs an `update` method")

    def step(self, rate: float) -> None:
        """Update the weights, and clear the gradients, which backward() only ever adds to."""
        self.steps += 1
        self.update_each(self.weights, rate)

    def zero_grad(self) -> None:
        """Clear the gradients without an update."""
        for weight in self.weights.values():
            if weight.grad is not None:
                weight.grad.fill(0)

    def update_each(self, names: Iterable[str], rate: float) -> None:
        for name in names:
            weight = self.weights[name]
            if weight.grad is not None:
                self.update(name, weight.data, weight.grad, self.states[name], rate)
                weight.grad.fill(0)
