"""The layers of Table 1. Each maps packed rows and their layout to as many rows, as wide."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from minitransformer.experiments.baselines.convolution import GatedConvolution
from minitransformer.experiments.baselines.gru import GRU
from minitransformer.experiments.layers.attention import (
    FullAttention,
    ModelAttention,
    WindowedAttention,
)

KERNEL = 3


class Kind(NamedTuple):
    label: str
    colour: str
    cost: str  # this and the next two are the paper's entries
    steps: str
    path: str


KINDS = {
    "attention": Kind("self-attention", "#0072B2", "n² d", "1", "1"),
    "fused": Kind("self-attention, fused", "#56B4E9", "n² d", "1", "1"),
    "recurrent": Kind("recurrent", "#D55E00", "n d²", "n", "n"),
    "convolution": Kind("convolutional", "#009E73", "k n d²", "1", "n / k"),
    "dilated": Kind("convolutional, dilated", "#CC79A7", "k n d²", "1", "log_k n"),
    "windowed": Kind("windowed attention", "#E69F00", "r n d", "1", "n / r"),
}
TIMED = [kind for kind in KINDS if kind != "dilated"]  # dilation changes no operation's size
TRACED = [kind for kind in KINDS if kind != "fused"]  # and fusing changes no gradient


def build(
    kind: str,
    width: int,
    *,
    reach: int,
    depth: int = 0,
    xp: ModuleType = np,
    dtype: Any = np.float32,
) -> Any:
    """A new layer, to go above `depth` others. `reach` is how far a window extends each way."""
    rng = np.random.default_rng(depth)
    # Convolutions look back only, as a recurrence does, which is where dilation gains the most.
    makers: dict[str, Callable[[], Any]] = {
        "attention": lambda: FullAttention(width, rng),
        "fused": lambda: ModelAttention(width, rng),
        "recurrent": lambda: GRU(width, width, rng),
        "convolution": lambda: GatedConvolution(width, KERNEL, rng, causal=True),
        "dilated": lambda: GatedConvolution(
            width, KERNEL, rng, causal=True, dilation=KERNEL**depth
        ),
        "windowed": lambda: WindowedAttention(width, reach, rng),
    }
    layer = makers[kind]()
    layer.flatten(xp, dtype)
    return layer


def multiply_adds(kind: str, layer: Any, width: int, length: int) -> int:
    """In the matrix products of one sentence's forward pass, by formula."""
    matrices = sum(w.data.size for w in layer.parameters().values() if w.data.ndim == 2)
    keys = 3 * layer.reach if kind == "windowed" else length * isinstance(layer, ModelAttention)
    return int(length * (matrices + 2 * keys * width))
