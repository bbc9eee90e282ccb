"""Module: an object that holds weights, and other modules that do."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np
import safetensors.numpy

from minitransformer.autograd import Tensor
from minitransformer.backend import Array, array_module, to_host
from minitransformer.files import write_atomically
from minitransformer.internals.flat import FlatLeaf, Parameter, attach, set_data
from minitransformer.internals.module_habits import Habits, Name
from minitransformer.pieces import piece


def parameter(values: Array) -> Tensor:
    """A weight to learn. All are made on the host, so every device starts alike."""
    values = values.data if isinstance(values, Tensor) else values
    values = np.array(values) if isinstance(values, int | float | list | tuple) else values
    return Parameter(values.astype(np.float32), requires_grad=True)


def children(value: Any) -> Iterable[tuple[Any, Any]]:
    """What a module, a list, a tuple or a dict holds, each with its name or number."""
    if isinstance(value, Module):
        return vars(value).items()
    if isinstance(value, list | tuple):
        return enumerate(value)
    return value.items() if isinstance(value, dict) else ()


@piece
def named_parameters(module: "Module") -> dict[str, Tensor]:
    """Every weight to train in a module's attributes, by dotted name. A shared one comes once."""
    found: dict[int, tuple[str, Tensor]] = {}

    def visit(name: str, value: Any) -> None:
        if isinstance(value, Tensor) and value.node is not None:
            found.setdefault(id(value), (name, value))
        for key, child in children(value):
            visit(f"{name}.{key}" if name else str(key), child)

    visit("", module)
    return dict(found.values())


def contents(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """A module and everything in it, to any depth, by dotted name."""
    yield name, value
    for key, child in children(value):
        yield from contents(child, f"{name}.{key}" if name else str(key))


class Module(Habits):
    """The base of every layer. Set weights and layers as attributes, and define __call__."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"{type(self).__name__} needs a __call__, which is PyTorch's `forward`")

    def parameters(self) -> dict[str, Tensor]:
        """The weights that training changes, by dotted name."""
        return {Name(name): weight for name, weight in named_parameters(self).items()}

    def all_weights(self) -> dict[str, Tensor]:
        """The frozen weights too: all that `save` writes."""
        found: dict[int, tuple[str, Tensor]] = {}
        for name, value in contents(self):
            if isinstance(value, Parameter) or (isinstance(value, Tensor) and value.requires_grad):
                found.setdefault(id(value), (name, value))
        return dict(found.values())

    def parameter_count(self) -> int:
        """How many numbers training changes."""
        return sum(weight.data.size for weight in self.parameters().values())

    def zero_grad(self) -> None:
        """Clear the gradients. An optimizer's `step` does so too."""
        for weight in self.parameters().values():
            if weight.grad is not None and isinstance(weight.node, FlatLeaf):
                weight.grad.fill(0)  # a view of the flat gradients
            else:
                weight.grad = None

    def freeze(self) -> Self:
        """Keep these weights as they are in training."""
        for weight in self.all_weights().values():
            weight.__class__, weight.requires_grad = Parameter, False
        return self

    def unfreeze(self) -> Self:
        """Train these weights again. Those that were frozen at `flatten` need another."""
        for weight in self.all_weights().values():
            weight.requires_grad = True
        return self

    def save(self, path: str | Path) -> None:
        """Write the weights to a safetensors file."""
        arrays = {name: to_host(w.data).copy() for name, w in self.all_weights().items()}
        write_atomically(Path(path), safetensors.numpy.save(arrays))

    def load(self, weights: Mapping[str, Array] | str | Path) -> None:
        """Take the weights from a safetensors file, or from arrays or Tensors by name.

        After `flatten` they are copied into the flat array, so an optimizer goes on working.
        Before it, the module takes copies of them, with their dtype and device.
        """
        if isinstance(weights, str | Path):
            weights = safetensors.numpy.load_file(weights)
        ours = self.all_weights()
        for name in sorted(ours.keys() ^ weights.keys()):
            raise ValueError(f"{name} is in only one of the model and the weights")
        for name, weight in ours.items():
            if weights[name].shape != weight.shape:
                raise ValueError(f"{name} has shape {weights[name].shape}, not {weight.shape}")
        flat = any(isinstance(weight.node, FlatLeaf) for weight in ours.values())
        for name, weight in ours.items():
            values = weights[name]
            values = values.data if isinstance(values, Tensor) else values
            if flat:
                xp = array_module(weight.data)
                weight.data[...] = to_host(values) if xp is np else xp.asarray(values)
            else:
                set_data(weight, values.copy(order="K"))

    def flatten(self, xp: ModuleType = np, dtype: Any = np.float32) -> tuple[Array, Array]:
        """Move the module to a device, with its weights in one flat array and their gradients in
        another. Each weight becomes a view, so an optimizer updates the whole model in one pass.
        """
        for _, value in contents(self):
            if isinstance(value, Tensor) and not value.requires_grad:  # these stay outside
                value.data = xp.asarray(value.data, dtype if isinstance(value, Parameter) else None)
        values = [xp.asarray(weight.data, dtype).ravel() for weight in self.parameters().values()]
        weights = xp.concatenate(values) if values else xp.zeros(0, dtype)
        gradients = xp.zeros_like(weights)
        self.bind(weights, gradients)
        return weights, gradients

    def bind(self, weights: Array, gradients: Array) -> None:
        """Keep the weights and their gradients in these flat arrays."""
        ours = self.parameters().values()
        starts = accumulate((weight.data.size for weight in ours), initial=0)
        attach(self, list(zip(ours, starts, strict=False)), weights, gradients)

    def unflatten(self, flat: Array) -> dict[str, Array]:
        """Views of a flat array, named and shaped like the weights."""
        views, start = {}, 0
        for name, weight in self.parameters().items():
            views[name] = flat[start : start + weight.data.size].reshape(weight.shape)
            start += weight.data.size
        return views
