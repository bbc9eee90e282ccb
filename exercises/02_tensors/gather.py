"""Exercise 2.9: indexing rows (the embeddings of section 3.4). About 10 minutes.

Call array functions through `xp = array_module(x)`, which is NumPy here and CuPy on a GPU:

    xp.zeros(shape, dtype)            without a dtype it is float64, which training cannot use
    xp.add.at(array, index, values)   adds into array[index], once for each occurrence of an index

Check it with course.check("2.9") in the chapter.
"""

from typing import Any

from minitransformer.autograd import Backward
from minitransformer.backend import Array, array_module


def gather(x: Array, *, index: Any) -> tuple[Array, Backward]:
    """x[index]. backward(dy) returns (dx,), with the shape and dtype of x.

    index: anything that NumPy takes: a number, a slice, an array of any shape, a tuple of these
    """
    raise NotImplementedError
