"""What a user of PyTorch or NumPy types: each habit works, or is refused with our spelling.

There is no mathematics here, and a first reading can skip this file.
"""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np

from minitransformer.autograd.graph import Node, is_recording
from minitransformer.backend import Array, array_module, to_host
from minitransformer.pieces import F

C = TypeVar("C", bound=type)

# From PyTorch's names to what to write here.
TENSOR_SPELLINGS = {
    "size": "x.shape or x.shape[axis]; x.data.size counts the elements",
    "numel nelement": "x.data.size",
    "dim ndimension": "x.ndim",
    "view view_as reshape_as flatten unflatten ravel squeeze": "x.reshape(...)",
    "unsqueeze": "x[None], x[:, None] and so on",
    "permute swapaxes movedim": "x.transpose(...), with the new order of all the axes",
    "t mT": "x.T",
    "contiguous": "x itself: reshape copies when it must",
    "expand expand_as repeat repeat_interleave": "broadcasting, or x[indices]",
    "chunk split unbind narrow index_select gather": "indexing, as in x[:, :half] or x[rows, ids]",
    "clone copy": "x * 1, or Tensor(x.data.copy()) for a constant",
    "numpy cpu": "x.data, or backend.to_host(x.data) from a GPU",
    "tolist argmax argmin argsort any all": "x.data.{name}()",
    "topk sort": "x.data.argsort(), and index x with the result",
    "to cuda device type astype float double half long int bool": (
        "Tensor(x.data.astype(...)) for a constant, and model.flatten(xp, dtype) for weights"
    ),
    "exp log sqrt tanh sigmoid relu abs softmax log_softmax": "ops.{name}(x)",
    "add sub mul div neg pow square rsqrt matmul mm bmm dot": "the operators + - * / ** @",
    "eq ne lt le gt ge": "the operators == != < <= > >=",
    "amax": "x.max(axis)",
    "min amin": "-(-x).max(axis)",
    "values indices": "x.max(axis) for the values, and x.data.argmax(axis) for their indices",
    "var std norm": "sums, as in ((x - x.mean()) ** 2).mean() or ops.sqrt((x * x).sum())",
    "masked_fill masked_fill_ where clamp clamp_ clip tril triu": "ops.where(mask, value, x)",
    "add_ sub_ mul_ div_ addcmul_ addcdiv_ lerp_": "weight -= change, within no_grad()",
    "zero_ fill_ copy_ normal_ uniform_": "weight.data[...] = values",
    "requires_grad_": "x.requires_grad = True",
    "detach_": "x = x.detach()",
    "grad_fn is_leaf": "x.node, whose `parents` are empty for a leaf",
    "retain_grad register_hook": "an op of your own, whose backward sees the gradient",
}
CUT = "would cut the graph: use ops, such as ops.stack for a list of Tensors, or pass tensor.data"


class Refusal:
    """An attribute that is missing, with advice. A `__getattr__` would slow every look-up."""

    def __init__(self, message: str) -> None:
        self.message = message

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        raise AttributeError(self.message)


def refusing(noun: str, spellings: dict[str, str]) -> Callable[[C], C]:
    """A class decorator: asking an instance for one of these names says what to use."""

    def decorate(kind: C) -> C:
        for names, ours in spellings.items():
            for name in names.split():
                advice = f"{noun} has no `{name}`. Use {ours.format(name=name)}."
                setattr(kind, name, Refusal(advice))
        return kind

    return decorate


def with_dim(function: F) -> F:
    """Accept PyTorch's `dim=` and `keepdim=` for `axis=` and `keepdims=`."""

    @functools.wraps(function)
    def either_spelling(*args: Any, **keywords: Any) -> Any:
        if "keepdim" in keywords:
            return either_spelling(*args, keepdims=keywords.pop("keepdim"), **keywords)
        if "dim" not in keywords:
            return function(*args, **keywords)
        if function.__name__ in ("max", "reduce_max"):
            raise TypeError(
                "max has no `dim`, with which PyTorch returns values and indices. Use "
                "x.max(axis) for the values, and x.data.argmax(axis) for the indices."
            )
        return function(*args, axis=keywords.pop("dim"), **keywords)

    return cast(F, either_spelling)


def reduced_axes(axis: Any, ndim: int) -> Any:
    """As a rule takes them: a list as a tuple, and a scalar's axis 0 or -1 as None."""
    if ndim == 0 and axis in (0, -1):
        return None
    return tuple(axis) if isinstance(axis, list) else axis


def unpacked(numbers: tuple[Any, ...]) -> tuple[int, ...]:
    """As in NumPy, reshape((2, 3)) means reshape(2, 3)."""
    return tuple(numbers[0]) if numbers and isinstance(numbers[0], tuple | list) else numbers


def axis_order(given: tuple[Any, ...], ndim: int) -> tuple[int, ...]:
    """The arguments of transpose as an order of all the axes. Two of more axes are swapped."""
    if len(given) != 2:
        return unpacked(given) or tuple(reversed(range(ndim)))
    order = list(range(ndim))
    first, second = (order[axis] for axis in given)
    if ndim == 2 and (first, second) == (0, 1):
        raise TypeError(
            f"transpose{given} of a matrix swaps the axes in PyTorch, and changes nothing in "
            "NumPy. Use x.T to swap them, or x.transpose(order) with a tuple for NumPy's meaning."
        )
    if ndim == 2:
        return given
    order[first], order[second] = second, first
    return tuple(order)


def in_place(symbol: str, operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """`weight -= change` changes the weight. On any other Tensor, `x -= y` is `x = x - y`."""

    def method(self: "Habits", other: Any) -> Any:
        if not self._is_weight():
            return NotImplemented
        self._refuse_if_recorded(f"weight {symbol} ...", other)
        operation(self.data, self._values(other))
        return self

    return method


@refusing("a Tensor", TENSOR_SPELLINGS)
class Habits:
    """The base of Tensor: how it behaves as a Python value, and towards NumPy."""

    __slots__ = ("__weakref__", "data", "node")
    __array_ufunc__ = None  # so that `array + tensor` comes to __radd__ and stays in the graph
    data: Array
    node: Node | None

    def __float__(self) -> float:
        return float(self.data.item())

    def __int__(self) -> int:
        return int(self.data.item())

    def __bool__(self) -> bool:
        return bool(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Any]:
        return (cast(Any, self)[row] for row in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self.data == self._values(value)).any())

    def __format__(self, spec: str) -> str:
        return format(self.data.item(), spec) if spec else str(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.node is not None:
            raise TypeError(f"making a NumPy array of this Tensor {CUT}")
        return np.array(to_host(self.data), dtype, copy=copy)

    def __array_function__(self, function: Any, _: Any, args: Any, keywords: Any) -> Any:
        if function not in (np.shape, np.ndim, np.reshape, np.transpose):  # these use our methods
            given = (self, *args, *keywords.values())
            if any(isinstance(x, Habits) and x.node is not None for x in given):
                raise TypeError(f"np.{function.__name__} {CUT}")
            args = tuple(np.asarray(x) if isinstance(x, Habits) else x for x in args)
        return np.empty(0).__array_function__(function, (np.ndarray,), args, keywords)

    __iadd__ = in_place("+=", operator.iadd)
    __isub__ = in_place("-=", operator.isub)
    __imul__ = in_place("*=", operator.imul)
    __itruediv__ = in_place("/=", operator.itruediv)
    __ipow__ = in_place("**=", operator.ipow)

    def __setitem__(self, index: Any, values: Any) -> None:
        if not self._is_weight():
            raise TypeError(
                "a Tensor has no `x[index] = ...`, since a backward may need the old values. Use "
                "ops.where(mask, values, x) or ops.concatenate, or x.data[index] = ... on a weight."
            )
        self._refuse_if_recorded("weight[index] = ...", values)
        self.data[index.data if isinstance(index, Habits) else index] = self._values(values)

    def _is_weight(self) -> bool:
        """A leaf that is being updated. Before its first backward, a leaf may be a mere input."""
        if self.node is None or self.node.parents:
            return False
        return self.node.grad is not None or not is_recording()

    def _refuse_if_recorded(self, change: str, other: Any) -> None:
        if is_recording() and (self.node or (isinstance(other, Habits) and other.node)):
            raise TypeError(
                f"`{change}` changes a weight in place, which the graph cannot record. To update "
                "it, do that within `with no_grad():`. Otherwise write `y = weight + ...`."
            )

    def _values(self, other: Any) -> Array:
        """A Tensor, an array or a list as an array on our device. A number stays one."""
        other = other.data if isinstance(other, Habits) else other
        return other if isinstance(other, int | float) else array_module(self.data).asarray(other)

    def _as_gradient(self, gradient: Any) -> Array:
        """What was assigned to `grad`, as an array that backward can add to."""
        if gradient is None:
            return None
        xp, shape, values = array_module(self.data), self.data.shape, self._values(gradient)
        if isinstance(values, int | float):
            return xp.full(shape, values, self.data.dtype)
        if values.shape != shape:
            raise ValueError(f"a `grad` of shape {values.shape} does not fit a weight of {shape}")
        return values.astype(self.data.dtype, copy=False)
