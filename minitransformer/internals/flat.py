"""Keeping weights tied to the flat arrays of Module.flatten(), whatever is assigned to them.

After `flatten`, a weight's `data` and `grad` are views. Assigning to either, freezing, copying or
flattening again would leave an optimizer updating numbers that the model no longer uses. So an
optimizer calls `gather` before each step, which ties every weight to its place again.

There is no mathematics here, and a first reading can skip this file.
"""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from minitransformer.autograd import Node, Tensor
from minitransformer.backend import Array, array_module


class Place:
    """One weight's part of a flat array, and the view of it that the weight was last given."""

    def __init__(self, flat: Array, start: int, like: Array) -> None:
        self.flat = weakref.ref(flat)
        self.part, self.shape = slice(start, start + like.size), like.shape
        self.lent: Any = lambda: None

    def view(self) -> Array:
        flat: Array = self.flat()
        view = flat[self.part].reshape(self.shape)
        self.lent = weakref.ref(view)
        return view

    def has_lent(self, values: Array | None) -> bool:
        return values is not None and values is self.lent()

    def holding(self, values: Array | None) -> Array:
        """A view that holds these values, or zeros."""
        if self.has_lent(values):
            return values
        view = self.view()
        view[...] = 0 if values is None else values
        return view

    def fits(self, values: Array) -> bool:
        flat: Array = self.flat()
        if flat is None or array_module(values) is not array_module(flat):
            return False
        return (values.shape, values.dtype) == (self.shape, flat.dtype)

    def early(self, values: Array) -> Array:
        """Take new values at once, for code that reads the flat arrays and calls no `gather`.

        Not while someone keeps the old view, as in `saved = w.data; w.data = ...`.
        """
        return self.holding(values) if self.lent() is None and self.fits(values) else values


class FlatLeaf(Node):
    """The node of a weight that has places in two flat arrays."""

    def __init__(self, weight: Tensor, values: Place, gradient: Place) -> None:
        super().__init__("leaf", weight.shape, weight.dtype)
        self.weight, self.values, self.gradient = weakref.ref(weight), values, gradient

    def pass_back(self) -> list[tuple[Node, Array]]:
        """The gradient is complete, and an update may follow: take in what was assigned."""
        if (weight := self.weight()) is not None and weight.node is self:
            weight.data = self.values.early(weight.data)
            if self.grad is not None:
                self.grad = self.gradient.early(self.grad)
        return []

    def __reduce__(self) -> tuple[Any, ...]:
        return Node, (self.name, self.shape, self.dtype, (), None, self.grad)


class Parameter(Tensor):
    """A weight. It is saved with its module, and trained unless it is frozen."""

    __slots__ = ()

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "data" or value is getattr(self, "data", value):  # or it is being made
            return super().__setattr__(name, value)
        node = self.node
        value = value.data if isinstance(value, Tensor) else value
        value = array_module(value).asarray(value)
        if isinstance(node, FlatLeaf) or value.dtype.kind != "f":
            value = value.astype(self.dtype, copy=False)
        super().__setattr__("data", value)  # which lets go of the old view
        if isinstance(node, FlatLeaf) and value.shape == node.shape:
            super().__setattr__("data", node.values.early(value))
        elif node and (value.shape, value.dtype) != (node.shape, node.dtype):
            self.node = Node("leaf", value.shape, value.dtype)
        return None

    def _is_weight(self) -> bool:
        return True


def set_data(weight: Tensor, array: Array) -> None:
    """Take this very array, with its dtype and device, and start again with no gradient."""
    new = Tensor(array, weight.requires_grad)
    weight.node = None
    weight.data, weight.node = new.data, new.node


@dataclass
class Flat:
    """A module, its flat arrays, and each weight with its two places, all by weak references."""

    module: Any
    weights: Any
    gradients: Any
    members: list[tuple[Any, Place, Place]]

    def living(self) -> Iterator[tuple[Tensor, Place, Place]]:
        for reference, values, gradient in self.members:
            if (weight := reference()) is not None:
                yield weight, values, gradient


# By the id of the flat gradients, since the shards of a step share their flat weights.
_flats: dict[int, Flat] = {}


def attach(module: Any, starts: list[tuple[Tensor, int]], weights: Array, gradients: Array) -> None:
    """Make each weight, and its gradient, a view of the flat arrays from its start."""
    members = []
    for weight, start in starts:
        values, gradient = (Place(flat, start, weight.data) for flat in (weights, gradients))
        if type(weight) is Tensor:
            weight.__class__ = Parameter
        tie(weight, values, gradient, values.view(), gradient.view())
        members.append((weakref.ref(weight), values, gradient))
    _flats.pop(id(gradients), None)  # so that the newest comes last
    ref = weakref.ref
    _flats[id(gradients)] = Flat(ref(module), ref(weights), ref(gradients), members)
    weakref.finalize(gradients, _flats.pop, id(gradients), None)


def tie(weight: Tensor, values: Place, gradient: Place, data: Array, grad: Array) -> None:
    weight.node = None
    weight.data = data
    weight.node = FlatLeaf(weight, values, gradient)
    weight.node.grad = grad


def gather(gradients: Array) -> None:
    """Bring a module's present weights and gradients into its flat arrays, ready for an update.

    A weight that is frozen or has left the module moves out. One with no place there is refused.
    """
    flat = _flats.get(id(gradients))
    if flat is None or flat.weights() is None or (module := flat.module()) is None:
        return
    held = {id(weight): (name, weight) for name, weight in module.all_weights().items()}
    strays = []
    for weight, values, gradient in flat.living():
        name, _ = held.pop(id(weight), (None, None))
        if name is None or weight.node is None:
            if values.has_lent(weight.data):
                set_data(weight, weight.data.copy())
                gradient.holding(None)
        elif not (values.has_lent(weight.data) and gradient.has_lent(weight.grad)):
            if not values.fits(weight.data):
                refuse(name, "has another shape, dtype or device than")
            # A copy, since it may be a view of another weight's place.
            strays.append((weight, values, gradient, weight.data.copy()))
    for name, weight in held.values():
        # A FlatLeaf belongs to other flat arrays, as when a new layer has its own optimizer.
        left_out = weight.grad is not None and not isinstance(weight.node, FlatLeaf)
        if left_out and name in module.parameters():
            refuse(name, "was not among the weights to train")
    for weight, values, gradient, data in strays:
        tie(weight, values, gradient, values.holding(data), gradient.holding(weight.grad))


def refuse(name: str, fault: str) -> None:
    raise TypeError(
        f"{name} {fault} at the flatten() that this optimizer was made from, so it would not "
        "learn. After adding, replacing or unfreezing weights, make a new Adam(*model.flatten())."
    )


def flat_state(module: Any) -> Any:
    """What a copy or a pickle of a module needs for `restore`, or None if it has no flat arrays."""
    for flat in reversed(list(_flats.values())):
        if flat.module() is module and flat.weights() is not None:
            starts = [
                (weight, values.part.start)
                for weight, values, _ in flat.living()
                if values.fits(weight.data)
            ]
            return starts, flat.weights(), flat.gradients()
    return None


def restore(
    module: Any, starts: list[tuple[Tensor, int]], weights: Array, gradients: Array
) -> None:
    """Copying turns views into arrays of their own. Tie them to the copied flat arrays again."""
    if id(gradients) in _flats:  # a shallow copy, which shares the weights
        return
    before = [(weight, weight.data, weight.node) for weight, _ in starts]
    attach(module, starts, weights, gradients)
    for weight, data, node in before:
        weight.data[...] = data
        weight.grad[...] = 0 if node is None or node.grad is None else node.grad
        if node is None:
            weight.node = None
