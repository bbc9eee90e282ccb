"""Reverse-mode automatic differentiation. Read graph.py, tensor.py, then the rules.

habits.py and operands.py accept or refuse unusual calls, and hold no mathematics.
"""

from minitransformer.autograd.check import check_gradients, numerical_gradient
from minitransformer.autograd.graph import Backward, GradientError, Node, backpropagate, no_grad
from minitransformer.autograd.tensor import Tensor, op

__all__ = [
    "Backward",
    "GradientError",
    "Node",
    "Tensor",
    "backpropagate",
    "check_gradients",
    "no_grad",
    "numerical_gradient",
    "op",
]
