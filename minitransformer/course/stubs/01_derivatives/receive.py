"""Exercise 1.3: accumulating a gradient (before the paper). About 10 minutes.

Each use of a value contributes to its node's gradient: `share` is one such contribution. You need
only `node.grad`, which is None until the first arrives, and an array after that.
`share.copy()` copies.

Check it with course.check("1.3") in the chapter.
"""

from minitransformer.autograd import Node
from minitransformer.backend import Array


def receive(node: Node, share: Array) -> None:
    """Make node.grad the sum of all the contributions so far. Each is shaped like the value.

    Other nodes may be given the very same array, so neither write into it nor keep it as it is.
    Once node.grad is an array, it must stay that same array: the optimizer refers to it.
    """
    raise NotImplementedError
