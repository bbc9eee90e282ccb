"""Labelled recall, precision and F1 of brackets, by the rules of EVALB (Sekine and Collins)."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import accumulate

from minitransformer.experiments.parsing.params import COLLINS, Params
from minitransformer.experiments.parsing.trees import Tree

QUOTATION_MARKS = {"'", '"', "/"}
SHORT_LABEL = re.compile("[^-=]*")


@dataclass(frozen=True)
class Counts:
    """Of one sentence, or summed over many. Scores come from the sums, never from averages."""

    sentences: int = 0
    errors: int = 0  # the two trees have other words
    skipped: int = 0  # the parser gave no tree
    matched: int = 0
    gold: int = 0
    test: int = 0
    exact: int = 0
    crossing: int = 0  # test brackets that overlap a gold one without either holding the other
    uncrossed: int = 0  # sentences with none
    little_crossed: int = 0  # and with at most two
    words: int = 0
    right_tags: int = 0

    @staticmethod
    def total(parts: Iterable["Counts"]) -> "Counts":
        rows = [vars(part) for part in parts]
        return Counts(*(sum(row[each.name] for row in rows) for each in fields(Counts)))

    @property
    def valid(self) -> int:
        return self.sentences - self.errors - self.skipped

    @property
    def recall(self) -> float:
        return percent(self.matched, self.gold)

    @property
    def precision(self) -> float:
        return percent(self.matched, self.test)

    @property
    def f1(self) -> float:
        return percent(2 * self.matched, self.gold + self.test)


@dataclass(frozen=True)
class Compared:
    length: int  # of the gold sentence, for the cut-off
    counts: Counts
    problem: str | None = None  # what made it an error


def percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0


def score(gold: Sequence[Tree], test: Sequence[Tree], params: Params = COLLINS) -> Counts:
    pairs = zip(gold, test, strict=True)
    return Counts.total(compare([ours], [theirs], params).counts for ours, theirs in pairs)


def compare(gold: Sequence[Tree], test: Sequence[Tree], params: Params = COLLINS) -> Compared:
    """One sentence. Each side is a list, since a parser may give no tree, or several fragments."""
    leaves = [[leaf for tree in side for leaf in tree.leaves()] for side in (gold, test)]
    length = sum(leaf.label not in params.deleted_for_length for leaf in leaves[0])
    kept = [[leaf.label not in params.deleted for leaf in side] for side in leaves]
    if not any(kept[1]):
        return Compared(length, Counts(sentences=1, skipped=1))
    if sum(kept[0]) != sum(kept[1]):
        restore_quotes(leaves, kept, params)
    gold_words, test_words = (
        [leaf for leaf, keep in zip(*side, strict=True) if keep]
        for side in zip(leaves, kept, strict=True)
    )
    if problem := difference(gold_words, test_words, params):
        return Compared(length, Counts(sentences=1, errors=1), problem)

    wanted, given = brackets(gold, kept[0], params), brackets(test, kept[1], params)
    matched = matches(wanted, given, params)
    crossing = sum(
        any(a < start < b < end or start < a < end < b for _, a, b in wanted)
        for _, start, end in given
    )
    tags = zip(gold_words, test_words, strict=True)
    counts = Counts(
        sentences=1,
        matched=matched,
        gold=len(wanted),
        test=len(given),
        exact=int(len(wanted) == len(given) == matched),
        crossing=crossing,
        uncrossed=int(crossing == 0),
        little_crossed=int(crossing <= 2),
        words=len(gold_words),
        right_tags=sum(params.same_label(one.label, other.label) for one, other in tags),
    )
    return Compared(length, counts)


def difference(gold: list[Tree], test: list[Tree], params: Params) -> str | None:
    if len(gold) != len(test):
        return f"{len(gold)} words in the gold tree and {len(test)} in the test, after deletions"
    for one, other in zip(gold, test, strict=True):
        if not params.same_word(str(one.word), str(other.word)):
            return f"the gold tree has {one.word!r} where the test has {other.word!r}"
    return None


def restore_quotes(leaves: list[list[Tree]], kept: list[list[bool]], params: Params) -> None:
    """Keep a ' that one side tags as punctuation, to be deleted, and the other as a possessive."""
    gold_quotes, test_quotes = (
        [
            place
            for place, leaf in enumerate(side)
            if leaf.label in params.quotes and leaf.word in QUOTATION_MARKS
        ]
        for side in leaves
    )
    for j in test_quotes:
        for i in gold_quotes:
            if kept[0][i] != kept[1][j] and sum(kept[0][:i]) == sum(kept[1][:j]):
                kept[0][i] = kept[1][j] = True
                break


def brackets(trees: Sequence[Tree], kept: list[bool], params: Params) -> list[tuple[str, int, int]]:
    """(label, start, end), counting only the words that are kept. Outer ones come first."""
    places, found = [0, *accumulate(kept)], []
    for label, start, end in Tree("", trees).spans()[-2::-1]:
        label = SHORT_LABEL.findall(label)[0]
        deleted = label in params.deleted or any(
            label in pair and pair & params.deleted for pair in params.equal_labels
        )
        if places[start] < places[end] and not deleted:
            found.append((label, places[start], places[end]))
    return found


def matches(
    gold: list[tuple[str, int, int]], test: list[tuple[str, int, int]], params: Params
) -> int:
    """Each test bracket can match one gold bracket only."""
    unused: dict[tuple[int, int], list[str]] = {}
    for label, start, end in test:
        unused.setdefault((start, end), []).append(label)
    for label, start, end in gold:
        for candidate in (candidates := unused.get((start, end), [])):
            if not params.labelled or params.same_label(label, candidate):
                candidates.remove(candidate)
                break
    return len(test) - sum(map(len, unused.values()))
