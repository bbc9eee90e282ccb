"""Exercise 19.1: arithmetic or memory? (section 5.2). About 10 minutes.

Count what a matrix product costs, and find the least time that any kernel could take for it.

Check it with course.check("19.1") in the chapter.
"""


def product_cost(n: int, k: int, m: int, itemsize: int) -> tuple[int, int]:
    """(flops, bytes moved) for (n, k) @ (k, m), with numbers of `itemsize` bytes.

    Count a multiplication and an addition for each term of each sum. Each array crosses between
    memory and the chip exactly once.
    """
    raise NotImplementedError


def least_seconds(flops: float, moved: float, flop_rate: float, bandwidth: float) -> float:
    """The least time for `flops` operations and `moved` bytes.

    The chip does `flop_rate` operations a second, while memory moves `bandwidth` bytes a second.
    """
    raise NotImplementedError
