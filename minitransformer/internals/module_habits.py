"""What a user of PyTorch types at a module or at Adam: each habit works, or is refused by name.

There is no mathematics here, and a first reading can skip this file.
"""

import functools
from typing import Any, cast

from minitransformer.autograd import Tensor
from minitransformer.autograd.graph import is_recording, topological_order
from minitransformer.autograd.habits import refusing
from minitransformer.bare_weights import record_methods
from minitransformer.internals.flat import FlatLeaf, Parameter, flat_state, restore
from minitransformer.pieces import F

# From PyTorch's names to what to write here.
MODULE_SPELLINGS = {
    "train eval training": "Noise(rate, key) as an argument for dropout, and Noise() for none",
    "named_parameters": "model.parameters().items()",
    "state_dict": "model.save(path), or model.all_weights()",
    "load_state_dict": "model.load(path), or model.load(other.all_weights())",
    "to cuda cpu float double half": "model.flatten(xp, dtype)",
    "requires_grad_": "model.freeze() or model.unfreeze()",
    "modules named_modules children named_children apply": "nn.module.contents(model)",
    "add_module register_module register_parameter register_buffer": "a plain attribute",
    "register_forward_hook register_forward_pre_hook": "a subclass, or pieces.using",
}
WEIGHT_ATTRIBUTES = "data grad shape dtype requires_grad requires_grad_ numel size dim ndim detach"


@refusing("a name from parameters()", {WEIGHT_ATTRIBUTES: "model.parameters().values()"})
class Name(str):
    """A weight's name. `for p in model.parameters()` gives these, where PyTorch gives weights."""

    __slots__ = ()

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name)  # for its advice
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


@refusing("a Module", MODULE_SPELLINGS)
class Habits:
    """The base of Module: assigning over a weight, copying and pickling."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        record_methods(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        if isinstance(old, Tensor) and old.node and not old.node.parents and value is not old:
            value = in_place_of(old, value, name)
        super().__setattr__(name, value)

    def __getstate__(self) -> tuple[dict[str, Any], Any]:
        return vars(self), flat_state(self)

    def __setstate__(self, state: Any) -> None:
        attributes, flat = state if isinstance(state, tuple) else (state, None)
        vars(self).update(attributes)
        if flat:
            restore(self, *flat)


def in_place_of(weight: Tensor, value: Any, name: str) -> Any:
    """What to keep when a value is assigned over a weight, so that no update ends its learning."""
    if not isinstance(value, Tensor):
        if not hasattr(value, "flags"):
            return value
    elif value.node and not value.node.parents:
        return value  # another weight
    elif weight.grad is None and not isinstance(weight.node, FlatLeaf) and is_recording():
        # The model is still being built: a constant is meant as one, and `w * 0.1` as a weight.
        order = topological_order(value.node) if value.node else []
        rescaled = [node for node in order if not node.parents] == [weight.node]
        return Parameter(value.data, requires_grad=True) if rescaled else value
    raise TypeError(
        f"`{name}` is a weight, and what you assign to it is not, so it would stop learning. To "
        f"change its values, assign to `{name}.data`. To keep them, set `{name}.requires_grad = "
        f"False`. To put something else there, `del` it first."
    )


def taking_flat_arrays(init: F) -> F:
    """For Adam's constructor, whose arguments are not PyTorch's."""

    @functools.wraps(init)
    def checked(self: Any, *args: Any, **keywords: Any) -> None:
        if "lr" in keywords or "betas" in keywords or not all(hasattr(x, "flags") for x in args):
            raise TypeError(
                "Adam takes flat arrays, and its learning rate at each step. Use "
                "adam = Adam(*model.flatten(), beta1=..., beta2=...), then adam.step(rate)."
            )
        init(self, *args, **keywords)

    return cast(F, checked)
