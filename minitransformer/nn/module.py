"""Module: an object that holds weights, and other modules that do."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np
import safetensors.numpy

from minitransformer.autograd import Tensor
from minitransformer.backend import Array, array_module, to_host
from minitransformer.files import write_atomically
from minitransformer.pieces import piece


class Parameter(Tensor):
    """A weight. It is saved with its module, and trained unless it is frozen."""

    __slots__ = ()


def parameter(values: np.ndarray) -> Tensor:
    """A weight to learn. All are made on the host, so every device starts alike."""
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


class Module:
    """The base of every layer. Set weights and layers as attributes, and define __call__."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"{type(self).__name__} needs a __call__, which is PyTorch's `forward`")

    def parameters(self) -> dict[str, Tensor]:
        """The weights that training changes, by dotted name."""
        return named_parameters(self)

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

    def freeze(self) -> Self:
        """Keep these weights as they are in training. Call it before `flatten`."""
        for weight in self.all_weights().values():
            weight.__class__, weight.requires_grad = Parameter, False
        return self

    def unfreeze(self) -> Self:
        """Train these weights again. Call it before `flatten`."""
        for weight in self.all_weights().values():
            weight.requires_grad = True
        return self

    def save(self, path: str | Path) -> None:
        """Write the weights to a safetensors file."""
        arrays = {name: to_host(w.data).copy() for name, w in self.all_weights().items()}
        write_atomically(Path(path), safetensors.numpy.save(arrays))

    def load(self, weights: Mapping[str, Array] | str | Path) -> None:
        """Take the weights from a safetensors file, or from arrays by name.

        After `flatten` they are copied into the flat array, so an optimizer goes on working.
        Before it, the module takes the arrays themselves, with their dtype and device.
        """
        if isinstance(weights, str | Path):
            weights = safetensors.numpy.load_file(weights)
        ours = self.all_weights()
        for name in sorted(ours.keys() ^ weights.keys()):
            raise ValueError(f"{name} is in only one of the model and the weights")
        for name, weight in ours.items():
            if weights[name].shape != weight.shape:
                raise ValueError(f"{name} has shape {weights[name].shape}, not {weight.shape}")
        flat = any(getattr(weight.grad, "base", None) is not None for weight in ours.values())
        for name, weight in ours.items():
            if flat:
                weight.data[...] = array_module(weight.data).asarray(weights[name])
            else:
                set_data(weight, weights[name])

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
        values, their_gradients = self.unflatten(weights), self.unflatten(gradients)
        for name, weight in self.parameters().items():
            set_data(weight, values[name])
            weight.grad = their_gradients[name]

    def unflatten(self, flat: Array) -> dict[str, Array]:
        """Views of a flat array, named and shaped like the weights."""
        views, start = {}, 0
        for name, weight in self.parameters().items():
            views[name] = flat[start : start + weight.data.size].reshape(weight.shape)
            start += weight.data.size
        return views


def set_data(weight: Tensor, array: Array) -> None:
    """With a new node, since a node records the dtype."""
    new = Tensor(array, weight.requires_grad)
    weight.data, weight.node = new.data, new.node
