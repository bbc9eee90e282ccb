"""Exercise 9.3: the tied output (section 3.4). About 10 minutes.

Stay on Tensors, so that the embedding matrix, `table`, gets a gradient from this use too.
You may use `a @ b`, `a.T`, and

    ops.cross_entropy(logits, labels=labels, smoothing=smoothing)  summed over the rows

Chapter 10 explains smoothing. Here you only pass it on.

Check it with course.check("9.3") in the chapter.
"""

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.backend import Array


def output_logits(x: Tensor, table: Tensor) -> Tensor:
    """Score each token by how well its embedding matches x. x: (N, D), table: (V, D) -> (N, V)"""
    raise NotImplementedError


def output_loss(x: Tensor, table: Tensor, *, labels: Array, smoothing: float) -> Tensor:
    """The loss of predicting labels (N,) from x (N, D), summed over the tokens. -> ()"""
    raise NotImplementedError
