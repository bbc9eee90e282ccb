"""Adding to a gradient where it lies, which a product can do at no cost.

A backward function that has done so returns None for that input.
"""

from weakref import WeakValueDictionary

from minitransformer.autograd import Node, Tensor
from minitransformer.backend import Array
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.launcher import FLOAT32
from minitransformer.kernels.cuda.products import product

# By the id of a node: an array that a kernel made for that node alone.
_unshared: WeakValueDictionary[int, Array] = WeakValueDictionary()


def gradient_buffer(weight: Tensor) -> Array:
    """Where a weight's gradient adds up, in float32. A frozen weight's is thrown away."""
    gradient = card().xp.zeros(weight.shape, FLOAT32) if weight.grad is None else weight.grad
    if weight.node is not None:
        weight.grad = gradient
    return gradient


def unshared(node: Node | None, gradient: Array) -> Array:
    """Note that this gradient goes to one node only, so that later shares may be added to it."""
    _unshared[id(node)] = gradient
    return gradient


def input_gradient(node: Node | None, dy: Array, weight: Array) -> Array | None:
    """dy @ weight.T, added to what the residual connection has already brought, if it has."""
    if node is None:
        return None
    if node.grad is not None and _unshared.get(id(node)) is node.grad:
        product(dy, weight, "b", out=node.grad, add=True)
        return None
    return unshared(node, product(dy, weight, "b"))


def add_weight_gradient(weight: Tensor, x: Array, dy: Array) -> None:
    if weight.node is not None:
        product(x, dy, "a", out=gradient_buffer(weight), add=True)
