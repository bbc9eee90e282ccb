"""Packed tokens in the order that a recurrence reads them: all first tokens, then all second ones.

The longest sentence comes first, so those that are still going are always the first rows of the
batch, and nothing is computed for padding.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array, array_module, to_host
from minitransformer.nn import Layout


@op
def concatenate(*parts: Array, axis: int) -> tuple[Array, Backward]:
    xp = array_module(parts[0])
    cuts = np.cumsum([part.shape[axis] for part in parts[:-1]]).tolist()
    return xp.concatenate(parts, axis), lambda dy: tuple(xp.split(dy, cuts, axis))


@op
def pick(x: Array, *, rows: Array | slice) -> tuple[Array, Backward]:
    """x[rows] where no row is taken twice, so that backward has nothing to add up."""
    xp, shape = array_module(x), x.shape

    def backward(dy: Array) -> tuple[Array]:
        dx = xp.zeros(shape, dy.dtype)
        dx[rows] = dy
        return (dx,)

    return x[rows], backward


def still_going(x: Tensor, sentences: int) -> Tensor:
    """Drop the rows of the sentences that have ended."""
    return x if x.shape[0] == sentences else pick(x, rows=slice(sentences))


def split(x: Tensor, parts: Sequence[slice]) -> list[Tensor]:
    """[x[part] for part in parts], with a backward pass that is linear in their number.

    Indexed one by one, each part would hand back a gradient as large as x. Here they all write
    into one array, and a single node, which runs after them all, hands that back.
    """
    xp = array_module(x.data)
    dx, nothing = xp.zeros(x.shape, x.dtype), xp.empty(0, x.dtype)

    @op
    def whole(_: Array) -> tuple[Array, Backward]:
        return nothing, lambda _: (dx,)

    @op
    def part_of(_: Array, *, values: Array, part: slice) -> tuple[Array, Backward]:
        def backward(dy: Array) -> tuple[Array]:
            dx[part] = dy
            return (nothing,)

        return values[part], backward

    collector = whole(x)
    return [part_of(collector, values=x.data, part=part) for part in parts]


class Timeline:
    """A way from packed rows (N, D) to one tensor for each time step, (B_t, D), and back."""

    def __init__(self, layout: Layout, backwards: bool = False) -> None:
        xp, lengths = array_module(layout.lengths), to_host(layout.lengths)
        sentences = np.argsort(-lengths, kind="stable")
        starts, lengths = to_host(layout.starts)[sentences], lengths[sentences]
        times = np.arange(lengths[0])[:, None]
        going = times < lengths  # (T, B)
        rows = (starts + (lengths - 1 - times if backwards else times))[going]
        self.sentences = xp.asarray(sentences)  # (B,) from the longest to the shortest
        self.by_time, self.by_sentence = xp.asarray(rows), xp.asarray(np.argsort(rows))
        self.steps = [slice(*ends) for ends in pairwise([0, *going.sum(axis=1).cumsum().tolist()])]

    def split(self, x: Tensor) -> list[Tensor]:
        return split(pick(x, rows=self.by_time), self.steps)

    def join(self, steps: Sequence[Tensor]) -> Tensor:
        return pick(concatenate(*steps, axis=0), rows=self.by_sentence)
