"""Chapter 2: the rules of tensor autograd."""

import numpy as np

# Equal shapes first. Then each input is stretched in turn, then both, then a plain number.
SHAPE_PAIRS = [
    ((3,), (3,)),
    ((2, 3), (3,)),
    ((3,), (2, 3)),
    ((2, 1), (1, 3)),
    ((3, 1), (1, 3)),
    ((4, 1, 3), (2, 3)),
    ((2, 3), ()),
    ((), ()),
]


def operands(rng, shapes):
    """Arrays of both signs, clear of 0."""
    return [np.asarray(rng.uniform(0.5, 2, shape) * rng.choice([-1, 1], shape)) for shape in shapes]
