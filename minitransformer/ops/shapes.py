"""Other axes and ranks for ops that are written, and replaced, for the last axis of a matrix."""

import functools
from collections.abc import Callable
from typing import Any

from minitransformer.autograd import Tensor


def along_any_axis(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Add the argument `axis`: swap that axis with the last, apply the op, and swap back."""

    @functools.wraps(function)
    def along(x: Tensor, axis: int = -1) -> Tensor:
        order = list(range(x.ndim))
        if axis == -1 or order[axis] == order[-1]:
            return function(x)
        order[axis], order[-1] = order[-1], order[axis]
        return function(x.transpose(order)).transpose(order)

    return along


def on_any_rank(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Treat all the leading axes of the first argument as rows."""

    @functools.wraps(function)
    def on_rows(x: Tensor, *others: Tensor, **constants: Any) -> Tensor:
        if x.ndim == 2:
            return function(x, *others, **constants)
        return function(x.reshape(-1, x.shape[-1]), *others, **constants).reshape(x.shape)

    return on_rows
