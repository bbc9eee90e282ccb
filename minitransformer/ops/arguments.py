"""What the ops accept and refuse, around rules that are written, and replaced, for one plain case.

There is no mathematics here. Nothing waits for a GPU, so values are only checked on the host.
"""

import functools
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.autograd.habits import with_dim
from minitransformer.autograd.operands import constant
from minitransformer.autograd.tensor import Operand, as_tensors
from minitransformer.backend import Array, array_module
from minitransformer.randomness import Key

Op: TypeAlias = Callable[..., Tensor]


def along_any_axis(function: Op) -> Op:
    """Add the argument `axis`: swap that axis with the last, apply the op, and swap back."""

    @with_dim
    @functools.wraps(function)
    def along(x: Tensor, axis: int = -1) -> Tensor:
        if axis == -1:
            return function(x)
        [x] = as_tensors([x])
        order = list(range(x.ndim or 1))
        if order[axis] == order[-1]:
            return function(x)
        order[axis], order[-1] = order[-1], order[axis]
        return function(x.transpose(order)).transpose(order)

    return along


def on_any_rank(layer_norm: Op) -> Op:
    """Treat all the leading axes of x as rows."""

    @functools.wraps(layer_norm)
    def on_rows(*inputs: Any, **keywords: Any) -> Tensor:
        named = [keywords.pop(n) for n in ("x", "gain", "bias")[len(inputs) :] if n in keywords]
        x, *weights = as_tensors([*inputs, *named]) if named else inputs
        for weight in weights:
            if isinstance(weight, Tensor) and weight.node and weight.data.shape != x.shape[-1:]:
                raise ValueError(
                    f"layer_norm needs a gain and a bias of shape {x.shape[-1:]}, "
                    f"not {weight.shape}"
                )
        if "eps" in keywords:
            keywords["eps"] = float(keywords["eps"])  # NumPy's float64 would widen the output
        if x.ndim == 2:
            return layer_norm(x, *weights, **keywords)
        return layer_norm(x.reshape(-1, x.shape[-1]), *weights, **keywords).reshape(x.shape)

    return on_rows


def with_checked_rate(dropout: Op) -> Op:
    @functools.wraps(dropout)
    def checked(x: Tensor, rate: float, key: Key | None) -> Tensor:
        if key is not None and not 0 <= rate < 1:
            raise ValueError(f"dropout's rate must be at least 0 and below 1, not {rate}")
        return dropout(x, rate=float(rate), key=key)

    return checked


def with_boolean_mask(mask_scores: Op) -> Op:
    """A mask of ones and zeros becomes booleans, and the scores broadcast to its shape."""

    @functools.wraps(mask_scores)
    def checked(scores: Tensor, allowed: Array) -> Tensor:
        allowed = constant(allowed, "the mask")
        if not hasattr(allowed, "flags"):
            allowed = np.asarray(allowed)
        if allowed.dtype != bool:
            if array_module(allowed) is np and not (
                allowed.any() and np.isin(allowed, (0, 1)).all()
            ):
                raise ValueError(
                    "`allowed` must hold booleans, True where a score counts. "
                    "For a mask of 0 and -inf that PyTorch would add, pass `mask == 0`."
                )
            allowed = allowed != 0
        sizes = zip(reversed(scores.shape), reversed(allowed.shape), strict=False)
        if allowed.ndim > scores.ndim or any(ours == 1 != mask for ours, mask in sizes):
            scores = scores + array_module(allowed).zeros(allowed.shape, scores.dtype)
        return mask_scores(scores, allowed=allowed)

    return checked


def with_checked_labels(cross_entropy: Op) -> Op:
    @functools.wraps(cross_entropy)
    def checked(logits: Tensor, labels: Array, smoothing: float = 0.0) -> Tensor:
        [logits] = as_tensors([logits])
        xp = array_module(logits.data)
        labels = checked_labels(labels, logits.shape, smoothing, xp)
        loss = cross_entropy(logits, labels=labels, smoothing=float(smoothing))
        if xp is not np:  # looking at the labels would wait for the GPU, so the loss tells
            valid = ((labels >= 0) & (labels < logits.shape[1])).all()
            loss.data = xp.where(valid, loss.data, np.nan).astype(loss.dtype, copy=False)
        return loss

    return checked


def checked_labels(labels: Any, shape: tuple[int, ...], smoothing: float, xp: ModuleType) -> Array:
    """The labels for logits of this shape, as an array on xp. Every version of the loss asks."""
    if len(shape) != 2:
        raise ValueError(
            f"the logits must have shape (N, V), not {shape}. "
            "Use logits.reshape(-1, V) and labels.reshape(-1)."
        )
    if not 0 <= smoothing <= 1:
        raise ValueError(f"smoothing must be between 0 and 1, not {smoothing}")
    labels = labels.data if isinstance(labels, Tensor) else labels
    labels = labels if hasattr(labels, "flags") else np.asarray(labels)
    rows, classes = shape
    if labels.shape != (rows,):
        raise ValueError(
            f"there are {rows} rows, but the labels have shape {labels.shape}. "
            f"Give one class number for each row, in shape ({rows},)."
        )
    if labels.dtype.kind not in "iu":
        raise TypeError(f"the labels must be integers, not {labels.dtype}. Use labels.astype(int).")
    if array_module(labels) is np and rows and not 0 <= labels.min() <= labels.max() < classes:
        row = int(((labels < 0) | (labels >= classes)).argmax())
        raise ValueError(
            f"the label in row {row} is {labels[row]}, but the classes are 0 to {classes - 1}. "
            "No label means 'ignore': leave such rows out, as in logits[keep] and labels[keep]."
        )
    return xp.asarray(labels)


def parts_to_join(tensors: Sequence[Operand]) -> list[Tensor]:
    if len(tensors) == 0:
        raise ValueError("there are no tensors to join")
    return as_tensors(tensors)
