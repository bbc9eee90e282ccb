"""Ops that only rearrange rows, each with a backward pass as cheap as its forward."""

from collections.abc import Sequence

import numpy as np

from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array, array_module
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


@op
def to_grid(x: Array, *, layout: Layout) -> tuple[Array, Backward]:
    """Packed rows, padded with zeros. (N, D) -> (B, T, D)"""
    width = x.shape[1]
    grid = array_module(x).zeros((layout.real.size, width), x.dtype)
    grid[layout.cells] = x
    return grid.reshape(*layout.real.shape, -1), lambda dy: (dy.reshape(-1, width)[layout.cells],)


def to_packed(grid: Tensor, layout: Layout) -> Tensor:
    """(B, T, D) -> (N, D)"""
    return pick(grid.reshape(-1, grid.shape[-1]), rows=layout.cells)


def split(x: Tensor, parts: Sequence[slice]) -> list[Tensor]:
    """[x[part] for part in parts], with a backward pass that is linear in their number.

    Indexed one by one, each part would return a gradient as large as x. Here they all write
    into one array, and a single node, which runs after them all, returns it.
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
