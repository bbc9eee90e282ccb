from collections import Counter
from itertools import pairwise

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same, same_result


def merge_pair(symbols: tuple[str, ...], pair: tuple[str, str]) -> tuple[str, ...]:
    merged: list[str] = []
    for symbol in symbols:
        if merged and (merged[-1], symbol) == pair:
            merged[-1] += symbol
        else:
            merged.append(symbol)
    return tuple(merged)


def learn_merges(words: dict[str, int], count: int) -> list[tuple[str, str]]:
    spellings = {word: tuple(word) for word in words}
    merges = []
    for _ in range(count):
        pairs: Counter[tuple[str, str]] = Counter()
        for word, symbols in spellings.items():
            for pair in pairwise(symbols):
                pairs[pair] += words[word]
        if not pairs:
            break
        best = max(sorted(pairs), key=lambda pair: pairs[pair])  # max keeps the first of equals
        merges.append(best)
        spellings = {word: merge_pair(symbols, best) for word, symbols in spellings.items()}
    return merges


exercise = Exercise(
    supplies=[merge_pair, learn_merges],
    hints=[
        "Keep each word's present spelling. A round is: count the pairs, choose one, respell.",
        "A pair in a word that occurs 5 times counts 5. Count afresh in every round, since a "
        "merge makes new neighbours. Compare whole symbols: str.replace cuts across them.",
        "In merge_pair, walk an index i: if symbols[i : i + 2] == pair, emit the two joined and "
        "move on by 2, or else emit one and move on by 1. The best pair is "
        "min(pairs, key=lambda pair: (-pairs[pair], pair)).",
    ],
)
our_merge, our_learning = merge_pair, learn_merges


@exercise.check
def merging_one_pair(merge_pair):
    for word, pair in [
        ("l o w", "l o"),
        ("b a n a n a", "a n"),
        ("a a a b", "a a"),
        ("a a a a", "a a"),
        ("th e h er", "h e"),
        ("a bc ab c", "ab c"),
        ("a", "a b"),
    ]:
        same_result(merge_pair, our_merge, tuple(word.split()), tuple(pair.split()))


def compare(learn_merges, words, count):
    handed = dict(words)
    got = learn_merges(handed, count)
    expect(handed == words, "The caller's words were changed.", mistake="in-place-alias")
    same(got, our_learning(words, count), given={"words": words, "count": count})


@exercise.check
def the_commonest_pair_is_merged_each_time(learn_merges):
    compare(learn_merges, {"to": 9, "an": 2, "and": 1, "ant": 1}, 1)
    compare(learn_merges, {"the": 5, "he": 2, "an": 1}, 3)


@exercise.check
def ties_and_running_out(learn_merges):
    compare(learn_merges, {"no": 2, "an": 2, "to": 2}, 2)
    compare(learn_merges, {"aaa": 2, "to": 3, "i": 7}, 10)
    compare(learn_merges, {"to": 3}, 0)
    compare(learn_merges, {"ab": 5, "abc": 2, "az": 2}, 2)


@exercise.check
def a_longer_text(learn_merges, rng):
    words = {"".join(rng.choice(list("abc"), size=n % 7 + 1)): n + 1 for n in range(30)}
    compare(learn_merges, words, 15)


@exercise.check
def merging_a_random_pair(merge_pair, rng):
    symbols = tuple(rng.choice(list("abcd"), 16).tolist())
    same_result(merge_pair, our_merge, symbols, symbols[3:5])


exercise.mistake(
    "bpe-merges",
    "Each word is counted once. A pair counts as often as its word occurs in the text.",
    {"+= words[word]": "+= 1"},
)
exercise.mistake(
    "bpe-merges",
    "The counts never show a merge's effect. A merge makes new neighbours: respell, and count "
    "again.",
    {"merge_pair(symbols, best)": "symbols", "sorted(pairs)": "sorted(set(pairs) - set(merges))"},
    {"merge_pair(symbols, best)": "symbols"},
)
exercise.mistake(
    "bpe-merges",
    "A tie goes to the wrong pair. Of the commonest pairs, take the one that sorts first.",
    {"sorted(pairs)": "pairs"},
    {"sorted(pairs)": "sorted(pairs, reverse=True)"},
)
exercise.mistake(
    "bpe-merges",
    "The merge matches text, and cuts across symbols. Both halves must be whole symbols.",
    {"tuple(merged)": "tuple(' '.join(symbols).replace(' '.join(pair), ''.join(pair)).split())"},
    {"(merged[-1], symbol) == pair": "merged[-1] + symbol == ''.join(pair)"},
)
