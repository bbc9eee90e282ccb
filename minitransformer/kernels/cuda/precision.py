"""Mixed precision: which dtype a kernel computes in, and the casts around all other code.

Weights are always float32. A kernel narrows the ones it multiplies by as it uses them, so no
16-bit copy can go stale. Reference ops and a learner's ops only ever see float32.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.first_use import works
from minitransformer.kernels.cuda.launcher import FLOAT32, dense, kernel, usable
from minitransformer.messages import note
from minitransformer.pieces import REFERENCES


class Precision(NamedTuple):
    products: np.dtype = FLOAT32  # of the operands of matrix products
    between: np.dtype = FLOAT32  # of the tensors that one piece hands to the next


_precision = ContextVar("precision", default=Precision())  # noqa: B039
precision = _precision.get


@contextmanager
def computing_in(chosen: Precision) -> Iterator[None]:
    token = _precision.set(chosen)
    try:
        yield
    finally:
        _precision.reset(token)


def dtype_named(name: str) -> np.dtype:
    import ml_dtypes

    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def precisions_of(capability: int) -> list[str]:
    """What a card's tensor cores take, best first: bfloat16 from Ampere on, float16 from Turing."""
    oldest = {"bfloat16": 80, "float16": 75, "float32": 0}
    return [name for name, needed in oldest.items() if capability >= needed]


def converted(x: Array, dtype: np.dtype) -> Array:
    """An array that kernels can read, from float32 to 16 bits or back."""
    if x.dtype == dtype:
        return dense(x)
    if x.size % 8 or not works("casts", x.dtype if dtype == FLOAT32 else dtype):
        return x.astype(dtype, order="C")
    y = card().empty(x.shape, dtype)
    name, narrow = ("widen", x.dtype) if dtype == FLOAT32 else ("narrow", dtype)
    kernel("precision", name, narrow).over(x.size, y, dense(x), x.size)
    return y


@op
def convert(x: Array, *, dtype: np.dtype) -> tuple[Array, Backward]:
    original = x.dtype
    return converted(x, dtype), lambda dy: (converted(dy, original),)


def cast(x: Tensor, dtype: np.dtype) -> Tensor:
    return x if x.dtype == dtype and usable(x.data) else convert(x, dtype=dtype)


def side_by_side(weights: Sequence[Array], dtype: np.dtype) -> Array:
    """Two or three matrices as one, so that one product does the work of all."""
    joined = card().empty((len(weights[0]), sum(weight.shape[1] for weight in weights)), dtype)
    kernel("precision", "join", dtype).over(joined.size, joined, *_parts(weights, joined))
    return joined


def add_apart(joined: Array, gradients: Sequence[Array]) -> None:
    """Add each part of the gradient of side_by_side to its own matrix."""
    kernel("precision", "add_apart").over(joined.size, joined, *_parts(gradients, joined))


def _parts(matrices: Sequence[Array], joined: Array) -> tuple[Any, ...]:
    a, b, c = matrices[0], matrices[1], matrices[2] if len(matrices) > 2 else None
    return a, b, c, a.shape[1], b.shape[1], joined.shape[1], joined.size


def unfit(activations: Sequence[Tensor], weights: Sequence[Tensor]) -> str:
    """Why the kernels cannot take these tensors; empty if they can."""
    for x in activations:
        if x.data.ndim != 2 or x.data.size == 0 or x.dtype not in (FLOAT32, precision().products):
            return "its input is not a matrix of float32"
    if any(x.shape[-1] % 8 for x in (*activations, *weights)):
        return "a width is not a multiple of 8"
    for weight in weights:
        if weight.dtype != FLOAT32 or (weight.node and weight.node.parents):
            return "a weight is not a float32 parameter"
        if not usable(weight.data):
            return "a weight is not aligned, as when some width is not a multiple of 8"
    return ""


def by_reference(name: str, reason: str, *arguments: Any, **constants: Any) -> Any:
    """Run a piece as written, in float32, because its kernel cannot. Says so the first time."""
    if (name, "noted") not in card().kept:
        card().kept[name, "noted"] = True
        note(f"{name} runs as the slower reference, because {reason}.")
    outer = precision()

    def widened(x: Any) -> Any:
        return cast(x, FLOAT32) if isinstance(x, Tensor) and x.dtype.itemsize == 2 else x

    with computing_in(outer._replace(between=FLOAT32)):
        y = REFERENCES[name](*map(widened, arguments), **constants)
    narrow = outer.between != FLOAT32 and isinstance(y, Tensor) and y.data.ndim > 0
    return cast(y, outer.between) if narrow else y
