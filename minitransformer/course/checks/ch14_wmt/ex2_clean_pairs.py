from collections import Counter
from collections.abc import Iterable

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same
from minitransformer.data.cleaning import Cleaning


def clean_pairs(
    pairs: Iterable[tuple[str, str]], max_length: int, max_ratio: float
) -> tuple[list[tuple[str, str]], dict[str, int]]:
    kept = []
    dropped: Counter[str] = Counter()
    for source, target in pairs:
        shorter, longer = sorted([len(source.split()), len(target.split())])
        if shorter == 0:
            dropped["empty side"] += 1
        elif source.strip().casefold() == target.strip().casefold():
            dropped["copy"] += 1
        elif longer > max_length:
            dropped["too long"] += 1
        elif longer > max_ratio * shorter:
            dropped["length ratio"] += 1
        else:
            kept.append((source, target))
    return kept, dropped


exercise = Exercise(
    supplies=[clean_pairs],
    forbids=[Cleaning],
    hints=[
        "Each pair goes to exactly one of five places. Which statement picks one branch of many?",
        "Count each side's words with split(), and call the two counts shorter and longer. Then "
        "no rule needs to know which language is which.",
        "One if/elif chain, in the table's order: shorter == 0; the sides equal after strip() and "
        "casefold(); longer > max_length; longer > max_ratio * shorter; else keep the pair.",
    ],
)


def words(source, target):
    return " ".join(["yes"] * source), " ".join(["ja"] * target)


def cleans(yours, pairs, kept, dropped, what, max_length=6, max_ratio=2.0):
    result = yours(iter(pairs), max_length, max_ratio)
    paired = isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], dict)
    expect(paired, "Return two things: the list of kept pairs, and the dict of counts.")
    given = {"pairs": pairs, "max_length": max_length, "max_ratio": max_ratio}
    counts = {reason: count for reason, count in result[1].items() if count}
    expect(
        sum(counts.values()) <= len(pairs),
        f"{len(pairs)} pairs were given, and the counts are {counts}. Count a pair once, under "
        "its first reason, so that kept and dropped add up to what was read.",
        mistake="counted-twice",
    )
    same(counts, dropped, f"For {what}, the dict of counts", given=given)
    same(result[0], kept, f"For {what}, the list of kept pairs", given=given)


@exercise.check
def good_pairs_are_kept_as_they_are(clean_pairs):
    pairs = [("Good day.", "Guten Tag."), (" Thank you.", "Danke sehr. ")]
    cleans(clean_pairs, pairs, pairs, {}, "good pairs")


@exercise.check
def lengths_are_in_words(clean_pairs):
    pairs = [("speed limit", "die Geschwindigkeitsbegrenzung"), ("a      b", "c d")]
    cleans(clean_pairs, pairs, pairs, {}, "long words and wide gaps")


@exercise.check
def each_rule_looks_at_both_sides(clean_pairs):
    cleans(clean_pairs, [words(5, 2), words(2, 5)], [], {"length ratio": 2}, "uneven pairs")
    cleans(clean_pairs, [words(7, 6), words(6, 7)], [], {"too long": 2}, "long pairs")
    cleans(clean_pairs, [("", "Ja."), ("Yes.", " \t")], [], {"empty side": 2}, "empty sides")
    cleans(clean_pairs, [("Home", "Home"), ("Log in ", "LOG IN")], [], {"copy": 2}, "copies")


@exercise.check
def a_pair_at_the_limit_is_kept(clean_pairs):
    pairs = [words(6, 6), words(2, 4), words(4, 2)]
    cleans(clean_pairs, pairs, pairs, {}, "pairs at the limits")
    pairs = [words(8, 9), words(2, 5), words(10, 9), words(1, 3)]
    cleans(
        clean_pairs, pairs, pairs[:2], {"too long": 1, "length ratio": 1}, "other limits", 9, 2.5
    )


@exercise.check
def a_pair_is_counted_once_under_its_first_reason(clean_pairs):
    pairs = [("", ""), words(0, 9), (words(9, 0)[0],) * 2, words(9, 1), words(2, 3)]
    dropped = {"empty side": 2, "copy": 1, "too long": 1}
    cleans(clean_pairs, pairs, pairs[-1:], dropped, "pairs with two faults")


@exercise.check
def random_pairs(clean_pairs, rng):
    good = [(f"Room {n}", f"Zimmer {n}") for n in rng.integers(10**6, size=3)]
    long = [words(7, 8)] * int(rng.integers(1, 9))
    cleans(clean_pairs, [*long, *good], good, {"too long": len(long)}, "good and long pairs")


exercise.mistake(
    "cleaning-rule",
    "Only one side, or one direction, is tested. Either language can be the long one.",
    {"longer > max_ratio * shorter": "len(source.split()) > max_ratio * len(target.split())"},
    {"longer > max_ratio * shorter": "len(target.split()) > max_ratio * len(source.split())"},
    {"longer > max_length": "len(source.split()) > max_length"},
)
exercise.mistake(
    "cleaning-rule",
    "These lengths are not counts of words. Use len(text.split()), with no argument to split.",
    {"len(source.split()), len(target.split())": "len(source), len(target)"},
    {".split()": '.split(" ")'},
)
exercise.mistake(
    "cleaning-rule",
    "A copy in other capitals, or with a space at its end, is still a copy.",
    {".casefold()": ""},
)
exercise.mistake(
    "cleaning-rule",
    "A pair exactly at a limit was dropped. Only more than the limit is too much.",
    {"longer > max_length": "longer >= max_length"},
    {"longer > max_ratio": "longer >= max_ratio"},
)
