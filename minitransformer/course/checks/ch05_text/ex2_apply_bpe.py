from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same


def apply_merges(word: str, merges: list[tuple[str, str]]) -> list[str]:
    symbols = list(word)
    for pair in merges:  # in the order in which they were learned
        merged: list[str] = []
        for symbol in symbols:
            if merged and (merged[-1], symbol) == pair:
                merged[-1] += symbol
            else:
                merged.append(symbol)
        symbols = merged
    return symbols


exercise = Exercise(
    supplies=[apply_merges],
    hints=[
        "Nothing is counted now. What happened to a word while the merges were being learned?",
        "Replay that history. An earlier merge wins over a later one, wherever in the word it is, "
        "and even if the later one would give a longer subword.",
        "Start from the characters. For each pair in merges, in order, replace the symbols by "
        "merge_pair(symbols, pair). Return a list.",
    ],
)
ours = apply_merges


def compare(apply_merges, word, written):
    merges = [tuple(pair.split("+")) for pair in written.split()]
    handed = list(merges)
    got = apply_merges(word, handed)
    expect(handed == merges, "The caller's merges were changed.", mistake="in-place-alias")
    same(got, ours(word, merges), given={"word": word, "merges": merges})


@exercise.check
def merges_build_on_each_other(apply_merges):
    compare(apply_merges, "slow", "l+o lo+w")
    compare(apply_merges, "banana", "a+n")
    compare(apply_merges, "aaaaa", "a+a aa+a")


@exercise.check
def the_earlier_merge_wins(apply_merges):
    compare(apply_merges, "her", "e+r h+e")
    compare(apply_merges, "there", "r+e t+h th+e the+r")
    compare(apply_merges, "the", "t+h h+e")


@exercise.check
def nothing_is_lost(apply_merges):
    for word, merges in [("tö!", "t+o"), ("to", ""), ("a", "a+a"), ("", "t+o")]:
        compare(apply_merges, word, merges)


@exercise.check
def any_word(apply_merges, rng):
    for length in range(2, 14):
        compare(apply_merges, "".join(rng.choice(list("abc"), length)), "b+c a+b a+a ab+a c+bc")


exercise.mistake(
    "bpe-order",
    "The merges are applied in another order than they were learned in.",
    {"in merges:": "in merges[::-1]:"},
)
exercise.mistake(
    "bpe-order",
    "This takes whatever matches from the left. The merge that was learned first must go first.",
    """
    def apply_merges(word, merges):
        known, symbols = {a + b for a, b in merges}, []
        while word:
            size = max(n for n in range(1, len(word) + 1) if n == 1 or word[:n] in known)
            symbols, word = [*symbols, word[:size]], word[size:]
        return symbols
    """,
    """
    def apply_merges(word, merges):
        symbols = list(word)
        while found := [i for i in range(len(word)) if tuple(symbols[i : i + 2]) in merges]:
            symbols[found[0] : found[0] + 2] = ["".join(symbols[found[0] : found[0] + 2])]
        return symbols
    """,
)
exercise.mistake(
    "bpe-merges",
    "A merge is applied only once. Apply it wherever its pair occurs.",
    {"== pair:": "== pair and ''.join(pair) not in merged:"},
)
exercise.mistake(
    "bpe-merges",
    "The merge matches text, and cuts across symbols. Both halves must be whole symbols.",
    {"= merged\n": "= ' '.join(symbols).replace(' '.join(pair), ''.join(pair)).split()\n"},
)
