from collections import Counter

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same


def bracket_f1(gold: list[list[tuple]], test: list[list[tuple]]) -> tuple[float, float, float]:
    pairs = zip(gold, test, strict=True)
    matched = sum((Counter(wanted) & Counter(given)).total() for wanted, given in pairs)
    if matched == 0:
        return 0.0, 0.0, 0.0
    recall = 100 * matched / sum(map(len, gold))
    precision = 100 * matched / sum(map(len, test))
    return recall, precision, 2 * recall * precision / (recall + precision)


exercise = Exercise(
    supplies=[bracket_f1],
    hints=[
        "All three scores come from three whole numbers. Which, and over what are they summed?",
        "Add up, over the sentences, the matched, gold and test brackets, and divide at the end. A "
        "bracket that is g times in the gold and t times in the test matches min(g, t) times.",
        "Counter(a) & Counter(b) keeps the lesser of each count. Sum its values for each sentence. "
        "If nothing matched, return zeros before you divide.",
    ],
)

S, NP, VP, PP = ("S", 0, 5), ("NP", 0, 2), ("VP", 2, 5), ("PP", 3, 5)


def scores(yours, gold, test, matched):
    given = {"gold": gold, "test": test}
    copies = [[list(sentence) for sentence in side] for side in (gold, test)]
    wanted, found = sum(map(len, gold)), sum(map(len, test))
    want = [100 * matched / max(whole, 1) for whole in (wanted, found, (wanted + found) / 2)]
    try:
        got = yours(*copies)
    except ZeroDivisionError:
        got = ZeroDivisionError
    expect(
        got is not ZeroDivisionError,
        f"With gold = {gold} and test = {test}, you divide by zero. Divide once, after the last "
        "sentence, and only if something matched.",
        mistake="f1-formula",
    )
    same(got, want, "(recall, precision, F1)", given=given)
    expect(
        copies == [gold, test],
        "The caller's lists were changed. Cross brackets off a copy.",
        mistake="in-place-alias",
    )


@exercise.check
def one_sentence(bracket_f1):
    scores(bracket_f1, [[S, NP, VP, PP]], [[VP, ("NP", 0, 1), S]], matched=2)


@exercise.check
def a_match_needs_the_label_too(bracket_f1):
    scores(bracket_f1, [[S, NP, VP]], [[S, ("PP", 0, 2)]], matched=1)


@exercise.check
def counts_are_summed_before_they_are_divided(bracket_f1):
    scores(bracket_f1, [[S, NP, VP, PP], [("NP", 0, 1)]], [[S, NP], [("VP", 0, 1)]], matched=2)


@exercise.check
def a_match_is_within_one_sentence(bracket_f1):
    scores(bracket_f1, [[S, NP], [S, VP, PP]], [[S, VP], [S, NP]], matched=2)


@exercise.check
def a_bracket_matches_as_often_as_both_have_it(bracket_f1):
    scores(bracket_f1, [[S, S, NP, NP, VP, PP, PP, PP]], [[S, S, NP, VP, VP, VP, PP]], matched=5)
    scores(bracket_f1, [[S, NP]], [[S, NP, NP, NP]], matched=2)


@exercise.check
def no_match_scores_zero(bracket_f1):
    scores(bracket_f1, [[S]], [[NP]], matched=0)
    scores(bracket_f1, [[S]], [[]], matched=0)
    scores(bracket_f1, [[S], [NP]], [[], [NP]], matched=1)
    scores(bracket_f1, [[]], [[S]], matched=0)
    scores(bracket_f1, [[], [NP]], [[S], [NP]], matched=1)


@exercise.check
def random_counts(bracket_f1, rng):
    matched, missed, extra = rng.integers(1, 40, 3).tolist()
    both = [("NP", start, start + 1) for start in range(matched)]
    gold = [*both, *(("VP", start, 50) for start in range(missed))]
    test = [*both, *(("PP", start, 60) for start in range(extra))]
    scores(bracket_f1, [gold], [test], matched)


MATCHES = "(Counter(wanted) & Counter(given)).total()"
exercise.mistake("f1-formula", "These are shares of 1. Give percentages.", {"100 * ": ""})
exercise.mistake(
    "f1-formula",
    "Recall and precision have changed places. Recall is the share of the gold that was found.",
    {"return recall, precision,": "return precision, recall,"},
)
exercise.mistake(
    "f1-formula",
    "This is the ordinary mean. F1 is the harmonic mean, 2RP / (R + P).",
    {"2 * recall * precision / (recall + precision)": "(recall + precision) / 2"},
)
exercise.mistake(
    "f1-formula",
    "The labels were ignored. A match has the same label, start and end.",
    {MATCHES: "(Counter(b[1:] for b in wanted) & Counter(b[1:] for b in given)).total()"},
)
AVERAGED = """
of_all = bracket_f1

def bracket_f1(gold, test):
    rows = [of_all([wanted], [given]) for wanted, given in zip(gold, test)]
    return tuple(sum(column) / len(rows) for column in zip(*rows))
"""
exercise.mistake(
    "f1-averaged",
    "This is a mean of the sentences' scores, in which two words weigh as much as forty. As for "
    "BLEU, add up the counts first.",
    AVERAGED,
)
exercise.mistake(
    "f1-pooled",
    "A bracket was matched with one of another sentence. Match within each, and then add up.",
    {"zip(gold, test, strict=True)": "[(sum(gold, []), sum(test, []))]"},
)
exercise.mistake(
    "bracket-multiset",
    "A set keeps one of each, but a bracket that both sides have twice matches twice.",
    {MATCHES: "len(set(wanted) & set(given))"},
)
exercise.mistake(
    "bracket-multiset",
    "One bracket was matched more than once, so repeating a guess would raise the score.",
    {MATCHES: "sum(each in wanted for each in given)"},
    {MATCHES: "sum(each in given for each in wanted)"},
)
