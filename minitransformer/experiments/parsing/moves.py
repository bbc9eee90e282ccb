"""A tree as a sequence with exactly one token for each word: the word's move.

A move says which open phrase the word continues, and which new phrases open on it. Whatever was
open inside that phrase closes implicitly, and so does everything at the end of the sentence.

    The          dog    saw      a        cat    .
    (TOP)(S(NP   (NP)   (S)(VP   (VP)(NP  (NP)   (S)

(NP) is the innermost open NP, and (NP-2) the next one out. So the decoder never has to count
brackets, and its position tells it which word it has reached.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from minitransformer.experiments.parsing.trees import TOP, Tree

Stack: TypeAlias = tuple[str, ...]  # the labels of the open phrases, outermost first
START_STACK: Stack = (TOP,)
WRITTEN = re.compile(r"\(([^()]*?)(?:-(\d+))?\)((?:\([^()]*)*)")


class Move(NamedTuple):
    parent: str
    nth: int  # 1 for the innermost open phrase with that label
    opens: Stack

    @staticmethod
    def of(token: str) -> "Move | None":
        """The move that `token` spells, or None if it is a token of another kind."""
        parts = WRITTEN.fullmatch(token)
        return parts and Move(parts[1], int(parts[2] or 1), tuple(parts[3].split("(")[1:]))

    def __str__(self) -> str:
        nth = f"-{self.nth}" if self.nth > 1 else ""
        return f"({self.parent}{nth})" + "".join(f"({label}" for label in self.opens)

    def depth(self, stack: Stack) -> int:
        """How many of the open phrases stay open. 0 if the parent is not among them."""
        places = [place for place, label in enumerate(stack, 1) if label == self.parent]
        return places[-self.nth] if self.nth <= len(places) else 0

    def after(self, stack: Stack) -> Stack:
        return stack[: self.depth(stack)] + self.opens


def to_moves(tree: Tree) -> list[Move]:
    """One move for each word of a cleaned tree."""
    moves, stack, kept, opens = [], START_STACK, 1, list[str]()
    for node in list(tree.walk())[1:]:
        if node is None:
            kept -= 1
        elif node.word is None:
            opens.append(node.label)
        else:
            parent = stack[kept - 1]
            moves.append(Move(parent, stack[kept - 1 :].count(parent), tuple(opens)))
            stack = moves[-1].after(stack)
            kept, opens = len(stack), []
    return moves


def from_moves(moves: Sequence[Move], leaves: Sequence[Tree]) -> Tree:
    stack, children = START_STACK, [list[Tree]()]  # the children of each open phrase
    root = Tree(TOP, children[0])
    for move, leaf in zip(moves, leaves, strict=True):
        if not (depth := move.depth(stack)):
            raise ValueError(f"{move} cannot follow when the open phrases are {' '.join(stack)}.")
        del children[depth:]
        for label in move.opens:
            children.append([])
            children[-2].append(Tree(label, children[-1]))
        children[-1].append(leaf)
        stack = move.after(stack)
    return root
