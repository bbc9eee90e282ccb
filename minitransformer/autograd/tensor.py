"""Tensor: an array that records how it was computed."""

import functools
import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from minitransformer.autograd import arithmetic, axes, habits, operands
from minitransformer.autograd.graph import (
    Backward,
    GradientError,
    Node,
    backpropagate,
    is_recording,
)
from minitransformer.backend import Array, array_module

# Arrays in, (output, backward) out. Keyword-only arguments are constants.
Rule: TypeAlias = Callable[..., tuple[Array, Backward]]
Operand: TypeAlias = "Tensor | Array | float"


def apply(rule: Rule, *inputs: "Tensor", **constants: Any) -> "Tensor":
    """Run a rule on the tensors' arrays, and add its backward function to the graph."""
    arrays, parents = [x.data for x in inputs], [x.node for x in inputs]
    output, backward = rule(*arrays, **constants)
    y = Tensor(output)
    if any(parents) and is_recording():
        dtype = y.data.dtype
        for parent in parents:
            if parent and parent.dtype != dtype:
                backward = operands.undoing_promotion(backward, parents, arrays, y.data)
                break
        y.node = Node(rule.__name__, y.data.shape, dtype, parents, backward)
    return y


def op(rule: Rule) -> Callable[..., "Tensor"]:
    """Turn a rule on arrays into a differentiable function of tensors. Use it as a decorator.

    The rule returns (output, backward), and backward(dy) a tuple with the gradient of each
    positional argument. Keyword arguments are constants.
    """

    @functools.wraps(rule)
    def on_tensors(*inputs: Any, **constants: Any) -> Tensor:
        if operands.are_plain(inputs, constants):
            return apply(rule, *inputs, **constants)
        given, constants = operands.inputs_and_constants(rule, inputs, constants)
        return apply(rule, *as_tensors(given), **constants)

    return on_tensors


def as_tensors(values: Sequence[Operand]) -> list["Tensor"]:
    """Numbers and arrays become constants, with the dtype and device of the first tensor."""
    first = next((x for x in values if isinstance(x, Tensor)), None)
    return [Tensor(x) if first is None else first._like(x) for x in values]


class Tensor(habits.Habits):
    """An array, `data`, and its node in the graph if a gradient must flow through it."""

    __slots__ = ()

    def __init__(self, data: Array, requires_grad: bool = False) -> None:
        self.data = array_module(data).asarray(data)
        if requires_grad and self.dtype.kind != "f":
            raise TypeError(f"only floats have gradients, and this array is {self.dtype}")
        self.node = Node("leaf", self.shape, self.dtype) if requires_grad else None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def dtype(self) -> Any:
        return self.data.dtype

    @property
    def ndim(self) -> int:
        return self.data.ndim

    @property
    def requires_grad(self) -> bool:
        """Whether a gradient flows to this tensor. Set a weight's to False to freeze it."""
        return self.node is not None

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if wanted != self.requires_grad:
            self.node = Tensor(self.data, wanted).node

    @property
    def grad(self) -> Array:
        """A leaf's gradient, summed over every backward() since it was last reset."""
        return self.node.grad if self.node else None

    @grad.setter
    def grad(self, gradient: Array) -> None:
        if self.node or gradient is not None:
            self._node().grad = self._as_gradient(gradient)

    def backward(self, gradient: Array | None = None) -> None:
        """Backpropagate: add each leaf's gradient to its `grad`, and free the graph."""
        xp = array_module(self.data)
        if gradient is None:
            if self.data.size != 1:
                raise GradientError(f"backward() from shape {self.shape} needs a gradient")
            gradient = xp.ones_like(self.data)
        gradient = xp.asarray(self._values(gradient), self.dtype)
        if gradient.shape != self.shape:
            raise GradientError(f"a gradient of shape {gradient.shape} cannot be {self.shape}'s")
        backpropagate(self._node(), gradient)

    def detach(self) -> "Tensor":
        """The same array as a constant, through which no gradient flows."""
        return Tensor(self.data)

    def item(self) -> float:
        """The value of a tensor of one element, as a Python number."""
        return self.data.item()

    def _node(self) -> Node:
        if self.node is None:
            raise GradientError("this tensor depends on nothing with requires_grad=True")
        return self.node

    def _like(self, other: Operand) -> "Tensor":
        """A number or array as a constant of our dtype, so that float32 stays float32."""
        if isinstance(other, Tensor):
            return other
        dtype = None if self.data.dtype.kind in "biu" else self.data.dtype
        return Tensor(array_module(self.data).asarray(other, dtype))

    def __add__(self, other: Operand) -> "Tensor":
        return apply(arithmetic.add, self, self._like(other))

    def __sub__(self, other: Operand) -> "Tensor":
        return apply(arithmetic.subtract, self, self._like(other))

    def __mul__(self, other: Operand) -> "Tensor":
        return apply(arithmetic.multiply, self, self._like(other))

    def __truediv__(self, other: Operand) -> "Tensor":
        return apply(arithmetic.divide, self, self._like(other))

    def __matmul__(self, other: Operand) -> "Tensor":
        a, b = self, self._like(other)
        # As in NumPy, a vector is a matrix of one column on the right, or one row on the left.
        if b.data.ndim == 1:
            return (a @ b[:, None])[..., 0]
        if a.data.ndim == 1:
            return (a[None, :] @ b)[..., 0, :]
        return apply(arithmetic.matmul, a, b)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Operand) -> "Tensor":
        return self._like(other) - self

    def __rtruediv__(self, other: Operand) -> "Tensor":
        return self._like(other) / self

    def __rmatmul__(self, other: Operand) -> "Tensor":
        return self._like(other) @ self

    def __neg__(self) -> "Tensor":
        return self * -1

    def __pow__(self, exponent: Operand) -> "Tensor":
        if isinstance(exponent, numbers.Real):
            return apply(arithmetic.power, self, exponent=float(exponent))
        return apply(arithmetic.exponentiate, self, self._like(exponent))

    def __rpow__(self, base: Operand) -> "Tensor":
        return self._like(base) ** self

    # Comparisons have no gradient, so they give arrays of booleans, as masks are.
    def __lt__(self, other: Operand) -> Array:
        return self.data < self._like(other).data

    def __le__(self, other: Operand) -> Array:
        return self.data <= self._like(other).data

    def __gt__(self, other: Operand) -> Array:
        return self.data > self._like(other).data

    def __ge__(self, other: Operand) -> Array:
        return self.data >= self._like(other).data

    def __eq__(self, other: Any) -> Any:
        return self.data == self._values(other) if operands.is_numeric(other) else NotImplemented

    def __ne__(self, other: Any) -> Any:
        return (self == other) ^ True

    __hash__ = object.__hash__  # as a key, a tensor stands for itself and not for its values

    def __abs__(self) -> "Tensor":
        return self * array_module(self.data).sign(self.data)

    def __getitem__(self, index: Any) -> "Tensor":
        return apply(axes.gather, self, index=operands.constant(index, "an index"))

    @habits.with_dim
    def sum(self, axis: axes.Axis = None, keepdims: bool = False) -> "Tensor":
        axis = habits.reduced_axes(axis, self.data.ndim)
        return apply(axes.reduce_sum, self, axis=axis, keepdims=keepdims)

    @habits.with_dim
    def mean(self, axis: axes.Axis = None, keepdims: bool = False) -> "Tensor":
        total = self.sum(axis, keepdims)
        return total / (self.data.size // total.data.size) if total.data.size else total

    @habits.with_dim
    def max(self, axis: axes.Axis = None, keepdims: bool = False) -> "Tensor":
        """The largest values. Those that tie share the gradient equally."""
        axis = habits.reduced_axes(axis, self.data.ndim)
        return apply(axes.reduce_max, self, axis=axis, keepdims=keepdims)

    def reshape(self, *shape: Any) -> "Tensor":
        return apply(axes.reshape, self, shape=habits.unpacked(shape))

    def transpose(self, *order: Any) -> "Tensor":
        """The axes in this order, or all reversed. Given two of three or more, it swaps them."""
        return apply(axes.transpose, self, axes=habits.axis_order(order, self.data.ndim))

    @property
    def T(self) -> "Tensor":
        """The last two axes swapped: the transpose of each matrix in a stack."""
        return self.transpose((*range(self.ndim - 2), -1, -2)) if self.ndim > 1 else self

    def __repr__(self) -> str:
        return f"Tensor({self.data}{f', from {self.node.name}' if self.node else ''})"
