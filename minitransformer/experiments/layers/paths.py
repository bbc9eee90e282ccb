"""Path length, measured: an input has a path to an output if it gets a gradient from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import Node, Tensor
from minitransformer.autograd.graph import topological_order
from minitransformer.backend import to_host
from minitransformer.experiments.layers.kinds import build
from minitransformer.experiments.results import Row
from minitransformer.kernels.devices import Device
from minitransformer.nn import Layout


@dataclass(frozen=True)
class Tracing:
    lengths: tuple[int, ...] = (9, 27, 81)
    width: int = 32
    reach: int = 4


def forward(
    layers: Sequence[Any], length: int, width: int, xp: ModuleType
) -> tuple[Tensor, Tensor]:
    """One random sentence, and the stack's output for it."""
    # In float64, so that a gradient that is only very small is not taken for none.
    x = y = Tensor(xp.asarray(np.random.default_rng(0).normal(size=(length, width))), True)
    layout = Layout.of([length], xp)
    for layer in layers:
        y = layer(y, layout)
    return x, y


def gradient_by_distance(
    layers: Sequence[Any], length: int, width: int, xp: ModuleType = np
) -> np.ndarray:
    """The norm of the gradient that the last output sends to its own input, the one before, ..."""
    x, y = forward(layers, length, width, xp)
    y[-1].backward(np.random.default_rng(1).normal(size=width))
    return np.linalg.norm(to_host(x.grad), axis=1)[::-1]


def longest_chain(y: Tensor) -> int:
    """The number of sequential operations: the longest path in y's graph."""
    depth: dict[Node, int] = {}
    for node in topological_order(y.node) if y.node else ():
        depth[node] = max((depth[parent] + 1 for parent in node.parents if parent), default=0)
    return max(depth.values(), default=0)


def trace(kind: str, tracing: Tracing, device: Device) -> Row:
    """Stack layers until the last output depends on every input, at each length."""
    xp, width = device.xp, tracing.width
    reached, chains = [], []

    @cache
    def layer_at(depth: int) -> Any:
        return build(kind, width, reach=tracing.reach, depth=depth, xp=xp, dtype=np.float64)

    def gradient(layers: int, length: int) -> np.ndarray:
        return gradient_by_distance([layer_at(depth) for depth in range(layers)], length, width, xp)

    with pieces.only({}):
        for length in tracing.lengths:
            chains.append(longest_chain(forward([layer_at(0)], length, width, xp)[1]))
            counts = []
            for layers in range(1, length + 1):
                counts.append(int(np.count_nonzero(gradient(layers, length))))
                if counts[-1] == length:
                    break
            reached.append(counts)
        sizes = gradient(1, tracing.lengths[-1])
    return {
        "kind": kind,
        "reach": tracing.reach,
        "lengths": tracing.lengths,
        "chains": chains,
        "reached": reached,
        "gradient": [float(f"{size:.3g}") for size in sizes],
    }
