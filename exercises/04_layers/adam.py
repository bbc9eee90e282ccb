"""Exercise 4.5: Adam's update (section 5.3). About 20 minutes.

The formulas are in the chapter. You work on plain arrays, and return nothing: the caller sees
only what you write into its arrays. `a += b`, `a *= b` and `a[...] = b` write into a, while
`a = a + b` makes a new array and leaves the caller's as it was.
For a square root, use `array_module(weights).sqrt`.

Check it with course.check("4.5") in the chapter.
"""

from minitransformer.backend import Array, array_module


def adam_update(
    weights: Array,
    gradient: Array,
    mean: Array,
    square: Array,
    *,
    step: int,
    rate: float,
    beta1: float,
    beta2: float,
    eps: float,
) -> None:
    """One step of Adam. Change weights, mean and square in place, and leave gradient alone.

    The four arrays have one shape. mean and square are the moments m and v, without their
    bias corrections; both are zero before the first step. step is t, which counts from 1.
    """
    raise NotImplementedError
