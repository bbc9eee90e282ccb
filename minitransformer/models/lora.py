"""LoRA (Hu et al., 2021): keep the weights as they are, and learn a change of low rank."""

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.messages import UserError
from minitransformer.nn import Linear, Module, parameter
from minitransformer.nn.module import contents
from minitransformer.randomness import Key, Purpose, generator

ADAPTED = ("query", "value")  # of each attention, as in that paper


class LoraLinear(Linear):
    """x (W + down up) + b. It begins as the Linear that it replaces, since `up` is zero."""

    def __init__(self, frozen: Linear, rank: int, rng: np.random.Generator) -> None:
        self.weight, self.bias, (d_in, d_out) = frozen.weight, frozen.bias, frozen.weight.shape
        self.down = parameter(rng.normal(0, d_in**-0.5, (d_in, rank)))
        self.up = parameter(np.zeros((rank, d_out)))

    def __call__(self, x: Tensor) -> Tensor:
        return super().__call__(x) + x @ self.down @ self.up


def add_adapters(model: Module, rank: int, seed: int) -> None:
    """Freeze the model, and give each attention its adapters."""
    layers = {id(layer): layer for _, layer in contents(model) if isinstance(layer, Module)}
    places = [
        (layer, name)
        for layer in layers.values()
        for name in ADAPTED
        if type(vars(layer).get(name)) is Linear
    ]
    if not places:
        raise UserError("--lora adapts Linear layers called query and value. This model has none.")
    if rank > (most := max(min(getattr(*place).weight.shape) for place in places)):
        raise UserError(f"--lora {rank}: this model's matrices have a rank of at most {most}.")
    model.freeze()
    rng = generator(Key(seed, Purpose.WEIGHTS, 1))
    for layer, name in places:
        setattr(layer, name, LoraLinear(getattr(layer, name), rank, rng))


def merged(frozen: dict[str, np.ndarray], adapters: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The weights of a model without adapters that computes the same."""
    layers = {name.rpartition(".")[0] for name in adapters}
    return frozen | {
        f"{name}.weight": frozen[f"{name}.weight"]
        + adapters[f"{name}.down"] @ adapters[f"{name}.up"]
        for name in layers
    }
