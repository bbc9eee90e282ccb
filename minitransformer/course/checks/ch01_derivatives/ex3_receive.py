import numpy as np

from minitransformer.autograd import Node
from minitransformer.backend import Array
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same


def receive(node: Node, share: Array) -> None:
    if node.grad is None:
        node.grad = share.copy()  # other nodes may have been handed this very array
    else:
        node.grad += share


exercise = Exercise(
    supplies=[receive],
    forbids=[Node.receive],
    hints=[
        "There are two cases: this is the first share to arrive, or it is not.",
        "Later shares are added with +=, which writes into node.grad. So whose array must "
        "node.grad be? Test for the first share with `is None`.",
        "If node.grad is None, set it to share.copy(). Otherwise, node.grad += share.",
    ],
)


def leaf(grad=None):
    return Node("leaf", (2,), np.float32, grad=grad)


def pair(a, b):
    return np.array([a, b], np.float32)


@exercise.check
def shares_add_up(receive):
    node, shares = leaf(), [pair(1, 2), pair(10, 20), pair(-100, 0)]
    for count, share in enumerate(shares, 1):
        receive(node, share.copy())
        same(node.grad, sum(shares[:count]), "node.grad", given={"shares": shares[:count]})


@exercise.check
def one_array_can_go_to_two_nodes(receive):
    a, b, share = leaf(), leaf(), pair(1, 2)
    receive(a, share)
    receive(b, share)
    receive(a, pair(10, 20))
    claim = (
        "Two nodes were handed one array, and adding to the first changed the second. A node "
        "must own the array that it adds into."
    )
    expect(np.array_equal(b.grad, pair(1, 2)), claim, mistake="in-place-alias")
    claim = "node.grad is the share itself. Whoever adds into it later will spoil it for others."
    expect(not np.shares_memory(b.grad, share), claim, mistake="in-place-alias")


@exercise.check
def a_weight_keeps_the_array_that_the_optimizer_reads(receive):
    buffer = pair(0, 0)
    node = leaf(buffer)
    for _ in range(2):
        receive(node, pair(1, 2))
    claim = (
        "node.grad was replaced by a new array, so an optimizer that holds the old one never "
        "sees the gradient. Add into the array that is there."
    )
    expect(node.grad is buffer, claim, mistake="gradient-buffer-replaced")
    same(buffer, pair(2, 4), "node.grad")


@exercise.check
def random_shares(receive, rng):
    node, shares = leaf(), [pair(*rng.normal(size=2)) for _ in range(3)]
    for share in shares:
        receive(node, share.copy())
    same(node.grad, sum(shares), "node.grad", given={"shares": shares})


exercise.mistake(
    "grad-overwritten",
    "Only one share is left. A value that is used twice affects the loss along both paths, so "
    "its shares add.",
    {"+= share": "= share"},
    {"node.grad += share": "pass"},
)
