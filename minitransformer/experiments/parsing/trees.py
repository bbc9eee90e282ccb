"""Constituency trees, and their text in the brackets of the Penn Treebank."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from minitransformer.messages import UserError

TOP, NO_TAG, EMPTY_ELEMENT = "TOP", "XX", "-NONE-"
WRAPPERS = {"", "TOP", "ROOT", "S1"}  # what treebanks and parsers call the outermost bracket
# Only ASCII spaces separate: CRAFT has thin and no-break spaces inside its words.
TOKEN = re.compile(r"[()]|[^()\s]+", re.ASCII)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Tree:
    """A phrase, which has children, or a leaf, which has a word and its tag for a label."""

    label: str
    children: Sequence["Tree"] = ()
    word: str | None = None

    @staticmethod
    def of(text: str) -> "Tree":
        """The one tree that `text` spells, such as "(NP (DT the) (NN dog))"."""
        found = list(parse_brackets(text.split("\n"), "The text"))
        if len(found) != 1:
            raise UserError(f"The text holds {len(found)} trees, not one.")
        return found[0][2]

    def walk(self) -> Iterator["Tree | None"]:
        """Each node in reading order, and None where a phrase closes.

        Everything here is a loop over this: a long sentence may nest deeper than Python recurses.
        """
        waiting: list[Tree | None] = [self]
        while waiting:
            node = waiting.pop()
            yield node
            if node is not None and node.word is None:
                waiting += [None, *reversed(node.children)]

    def leaves(self) -> list["Tree"]:
        return [node for node in self.walk() if node is not None and node.word is not None]

    def words(self) -> list[str]:
        return [node.word for node in self.walk() if node is not None and node.word is not None]

    def spans(self) -> list[tuple[str, int, int]]:
        """(label, start, end) of each phrase, inner ones first. It covers words[start:end]."""
        spans, opened, position = [], list[tuple[str, int]](), 0
        for node in self.walk():
            if node is None:
                spans.append((*opened.pop(), position))
            elif node.word is None:
                opened.append((node.label, position))
            else:
                position += 1
        return spans

    def __str__(self) -> str:
        parts = []
        for node in self.walk():
            if node is None:
                parts.append(")")
            else:
                parts.append(f" ({node.label}" + ("" if node.word is None else f" {node.word})"))
        return "".join(parts)[1:]

    def __repr__(self) -> str:
        return f"Tree.of({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))


def parse_brackets(
    lines: Iterable[str], name: str, first_line: int = 1
) -> Iterator[tuple[int, int, Tree]]:
    """Each tree with the numbers of its first and last line. Messages call the lines `name`."""
    opened: list[tuple[list[str], list[Tree]]] = []  # each open bracket's atoms and children
    first = 0
    for number, line in enumerate(lines, first_line):
        for token in TOKEN.findall(line):
            if token == "(":
                first = first if opened else number
                opened.append(([], []))
            elif not opened:
                if token.isspace():
                    continue
                problem = "closes no bracket" if token == ")" else "is outside any tree"
                raise UserError(
                    f"{name}, line {number}: {token[:30]!r} {problem}. "
                    "Trees look like (NP (DT the) (NN dog))."
                )
            elif token != ")":
                atoms, children = opened[-1]
                if token.isspace() and (children or len(atoms) != 1):
                    continue  # indentation pasted from a web page
                if children or len(atoms) == 2:
                    raise _untagged(name, number, token)
                atoms.append(token)
            else:
                atoms, children = opened.pop()
                if len(atoms) == 2 and not children:
                    tree = Tree(atoms[0].strip(), word=atoms[1])
                elif len(atoms) == 2 and not atoms[1].isspace():
                    raise _untagged(name, number, atoms[1])
                else:
                    tree = Tree(atoms[0].strip() if atoms else "", children)
                if opened:
                    opened[-1][1].append(tree)
                else:
                    yield first, number, tree
    if opened:
        raise UserError(
            f"{name}, line {first}: the tree that begins here lacks {len(opened)} closing "
            "bracket(s). As words, brackets are written -LRB- and -RRB-."
        )


def _untagged(name: str, number: int, word: str) -> UserError:
    return UserError(
        f"{name}, line {number}: {word[:30]!r} needs a bracket and a tag of its own, like (NN dog)."
    )


def bare_label(label: str) -> str:
    """NP-SBJ-1 and NP=2 are both NP. A tag such as -LRB- stays whole."""
    return re.split("[-=]", label, maxsplit=1)[0] or label


def cleaned(tree: Tree) -> Tree:
    """What a parser should find: no function tags, no empty elements, and one TOP around it all.

    A phrase that held only empty elements goes with them.
    """
    opened: list[tuple[str, list[Tree]]] = [(TOP, [])]
    for node in tree.walk():
        if node is None:
            label, children = opened.pop()
            if label in WRAPPERS and all(outer in WRAPPERS for outer, _ in opened):
                opened[-1][1].extend(children)
            elif children:
                opened[-1][1].append(Tree(label, children))
        elif node.word is None:
            opened.append((bare_label(node.label), []))
        elif node.label != EMPTY_ELEMENT:
            opened[-1][1].append(node)
    return Tree(*opened[0])


def right_branching(leaves: Sequence[Tree], label: str = "S") -> Tree:
    """The baseline: a phrase begins at every word but the last, and runs to the end."""
    tree = Tree(label, leaves[-2:])
    for leaf in reversed(leaves[:-2]):
        tree = Tree(label, [leaf, tree])
    return Tree(TOP, [tree])
