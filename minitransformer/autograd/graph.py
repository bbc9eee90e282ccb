"""The computation graph that a forward pass records, and backpropagation through it.

Nodes refer to their parents and never to tensors, so the graph has no cycle and keeps alive
only the arrays that a backward function needs, until that function has run.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias

from minitransformer.backend import Array
from minitransformer.pieces import piece

# From the gradient of an op's output to a tuple with the gradient of each input.
Backward: TypeAlias = Callable[[Array], tuple[Array, ...]]

_recording = ContextVar("recording", default=True)


@contextmanager
def no_grad() -> Iterator[None]:
    """Within this block, compute values and build no graph."""
    token = _recording.set(False)
    try:
        yield
    finally:
        _recording.reset(token)


def is_recording() -> bool:
    return _recording.get()


class GradientError(Exception):
    """A gradient is wrong, or the graph cannot compute it."""


@dataclass(eq=False, slots=True)
class Node:
    """One value in the computation graph. A leaf, such as a weight, has no parents."""

    name: str
    shape: tuple[int, ...]
    dtype: Any
    parents: Sequence["Node | None"] = ()  # None stands for an input that needs no gradient
    backward: Backward | None = None
    grad: Array | None = None

    def receive(self, gradient: Array) -> None:
        """Add to this node's gradient: a value used twice affects the loss along both paths."""
        if self.parents:
            # Not in place, because a backward function may give one array to several parents.
            self.grad = gradient if self.grad is None else self.grad + gradient
        elif self.grad is None:
            self.grad = gradient[...].copy()  # [...] makes an array even of a scalar
        else:
            self.grad += gradient  # a leaf owns its buffer

    def pass_back(self) -> list[tuple["Node", Array]]:
        """Compute the gradient for each parent, and free what the backward function kept."""
        if not self.parents:
            return []
        if self.backward is None:
            raise GradientError(f"{self.name} is freed by an earlier backward: run forward again")
        backward, gradient = self.backward, self.grad
        self.backward = self.grad = None
        if gradient is None:
            return []
        gradients = backward(gradient)
        self.check(gradients)
        shares = zip(self.parents, gradients, strict=True)
        return [(parent, share) for parent, share in shares if parent and share is not None]

    def check(self, gradients: Any) -> None:
        """Name the op whose backward is wrong now, before broadcasting can hide the mistake."""
        culprit = f"the backward of {self.name}"
        if not isinstance(gradients, tuple) or len(gradients) != len(self.parents):
            count = len(self.parents)
            raise GradientError(
                f"{culprit} must return a tuple of {count} gradient(s), one for each input"
            )
        for position, (parent, share) in enumerate(zip(self.parents, gradients, strict=True)):
            if parent is None or share is None:
                continue
            if not hasattr(share, "flags"):
                kind = type(share).__name__
                raise GradientError(f"{culprit} gave input {position} a {kind}, not an array")
            if share.shape != parent.shape or share.dtype != parent.dtype:
                raise GradientError(
                    f"{culprit} gave input {position} a {share.dtype} gradient "
                    f"of shape {share.shape}, but that input is {parent.dtype} {parent.shape}"
                )


@piece
def topological_order(root: Node) -> list[Node]:
    """Every node that root depends on, once, each after all its parents.

    A depth-first search with an explicit stack: recursion would overflow on a deep graph.
    """
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(root, False)]
    while stack:
        node, parents_done = stack.pop()
        if parents_done:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((parent, False) for parent in node.parents if parent is not None)
    return order


@piece
def backpropagate(root: Node, gradient: Array) -> None:
    """The chain rule: carry root's gradient back to every leaf.

    In reverse topological order, a node's gradient is complete before it is passed on.
    """
    root.receive(gradient)
    for node in reversed(topological_order(root)):
        for parent, share in node.pass_back():
            parent.receive(share)
