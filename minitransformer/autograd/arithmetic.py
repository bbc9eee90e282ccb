"""The rules behind + - * / ** and @. Each returns its output and its backward function."""

import numpy as np

from minitransformer.autograd.graph import Backward
from minitransformer.backend import Array, array_module
from minitransformer.pieces import piece


@piece
def unbroadcast(gradient: Array, shape: tuple[int, ...]) -> Array:
    """Sum a gradient down to shape: broadcasting reuses a value, and reuse adds gradients."""
    added = tuple(range(gradient.ndim - len(shape)))
    stretched = tuple(len(added) + axis for axis, size in enumerate(shape) if size == 1)
    axes = added + stretched
    return gradient.sum(axis=axes).reshape(shape) if axes else gradient


@piece
def add(a: Array, b: Array) -> tuple[Array, Backward]:
    """The sum, element by element, with broadcasting."""
    a_shape, b_shape = a.shape, b.shape  # keep only the shapes, so the arrays can be freed
    return a + b, lambda dy: (unbroadcast(dy, a_shape), unbroadcast(dy, b_shape))


@piece
def subtract(a: Array, b: Array) -> tuple[Array, Backward]:
    """The difference, element by element, with broadcasting."""
    a_shape, b_shape = a.shape, b.shape
    return a - b, lambda dy: (unbroadcast(dy, a_shape), unbroadcast(-dy, b_shape))


@piece
def multiply(a: Array, b: Array) -> tuple[Array, Backward]:
    """The product, element by element, with broadcasting."""
    return a * b, lambda dy: (unbroadcast(dy * b, a.shape), unbroadcast(dy * a, b.shape))


@piece
def divide(a: Array, b: Array) -> tuple[Array, Backward]:
    """The quotient, element by element, with broadcasting."""
    y = a / b
    return y, lambda dy: (unbroadcast(dy / b, a.shape), unbroadcast(-dy * y / b, b.shape))


@piece
def power(x: Array, *, exponent: float) -> tuple[Array, Backward]:
    """Each element raised to a constant exponent."""

    def backward(dy: Array) -> tuple[Array]:
        # x ** 0 is constant, even at 0, where the general rule would give 0 / 0.
        return (dy * exponent * x ** (exponent - 1) if exponent else dy * 0,)

    return x**exponent, backward


def exponentiate(a: Array, b: Array) -> tuple[Array, Backward]:
    """a ** b, element by element, with broadcasting: the exponent has a gradient too."""
    xp, y = array_module(a), a**b

    def backward(dy: Array) -> tuple[Array, Array]:
        # a ** 0 does not depend on a, nor 0 ** b on b. The general rules would give NaN there.
        da = dy * b * a ** xp.where(b == 0, 0, b - 1)
        with np.errstate(invalid="ignore"):  # for a < 0, where only da may be wanted
            db = dy * y * xp.log(xp.where(a == 0, 1, a))
        return unbroadcast(da, a.shape), unbroadcast(db, b.shape)

    return y, backward


@piece
def matmul(a: Array, b: Array) -> tuple[Array, Backward]:
    """a: (..., M, K), b: (..., K, N) -> (..., M, N); the leading axes broadcast."""

    def backward(dy: Array) -> tuple[Array, Array]:
        da = dy @ b.swapaxes(-1, -2)
        db = a.swapaxes(-1, -2) @ dy
        return unbroadcast(da, a.shape), unbroadcast(db, b.shape)

    return a @ b, backward
