"""Naming a head, and finding its weights."""

from typing import NamedTuple

from minitransformer.inference.attention.weight_arrays import KINDS
from minitransformer.messages import UserError
from minitransformer.nn import Transformer
from minitransformer.nn.attention import MultiHeadAttention


class Head(NamedTuple):
    """Counted from 0, as in the arrays of attention_maps."""

    kind: str  # "encoder", "decoder" or "cross"
    layer: int
    number: int

    def __str__(self) -> str:
        return f"{self.kind} {self.layer}.{self.number}"

    def span(self, width: int) -> slice:
        """Its columns of W_Q, W_K and W_V, and its rows of W_O, where a head is this wide."""
        return slice(self.number * width, (self.number + 1) * width)


def sublayers(model: Transformer) -> dict[tuple[str, int], MultiHeadAttention]:
    """Every attention of the model, by kind and layer."""
    stacks = {
        "encoder": [layer.self_attention for layer in model.encoder],
        "decoder": [layer.self_attention for layer in model.decoder],
        "cross": [layer.cross_attention for layer in model.decoder],
    }
    return {(kind, at): sublayer for kind in KINDS for at, sublayer in enumerate(stacks[kind])}


def all_heads(model: Transformer) -> list[Head]:
    numbers = range(model.config.heads)
    return [Head(kind, layer, number) for kind, layer in sublayers(model) for number in numbers]


def sublayer_of(model: Transformer, head: Head) -> MultiHeadAttention:
    if head not in all_heads(model):
        stack = model.encoder if head.kind == "encoder" else model.decoder
        raise UserError(
            f"There is no head {head}. The kinds are {', '.join(KINDS)}, with layers 0 to "
            f"{len(stack) - 1} and heads 0 to {model.config.heads - 1}."
        )
    return sublayers(model)[head.kind, head.layer]
