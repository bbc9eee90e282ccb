"""Exercise 1.4: topological order (before the paper). About 25 minutes.

You need only `node.parents`: the nodes that this one was computed from. It is empty for a leaf.
It holds None in place of an input that needs no gradient, and it can hold one node twice (x * x).
Nodes can go in sets and be keys of dicts. You cannot add attributes to them.

Check it with course.check("1.4") in the chapter.
"""

from minitransformer.autograd import Node


def topological_order(root: Node) -> list[Node]:
    """Every node that root depends on, once, each after all its parents. Root itself is last.

    Any such order will do. It must work on a graph that is too deep for recursion.
    """
    raise NotImplementedError
