from minitransformer.course.checks.ch17_parsing import (
    CHAIN,
    DOG,
    NESTED,
    SENTENCE,
    TWINS,
    random_tree,
)
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same


def brackets(tree: tuple) -> list[tuple[str, int, int]]:
    found = []

    def visit(phrase: tuple, start: int) -> int:
        end = start
        for child in phrase[1:]:
            end = end + 1 if isinstance(child, str) else visit(child, end)
        if phrase[0] != "TOP":
            found.append((phrase[0], start, end))
        return end

    visit(tree, 0)
    return found


ours = brackets
exercise = Exercise(
    supplies=[brackets],
    hints=[
        "A phrase cannot know where it starts by looking at itself. Who can tell it? And who needs "
        "to be told where it ends?",
        "Write a helper that is given a phrase and its start, and returns its end. Each child "
        "starts where the one before it ended.",
        "In visit(phrase, start): set end = start; for a word add 1, and for a phrase set "
        "end = visit(child, end). Then record (label, start, end) unless it is TOP. Return end.",
    ],
)


def finds(yours, tree):
    got = yours(tree)
    triples = isinstance(got, list | tuple | set) and all(
        isinstance(each, tuple) and len(each) == 3 and isinstance(each[0], str) for each in got
    )
    expect(triples, "Return a list of tuples, (label, start, end).")
    same(sorted(got), sorted(ours(tree)), "Sorted, the list", given={"tree": tree})


@exercise.check
def each_phrase_has_its_place_in_the_sentence(brackets):
    for tree in (SENTENCE, DOG, NESTED):
        finds(brackets, tree)


@exercise.check
def top_is_left_out(brackets):
    finds(brackets, ("TOP", SENTENCE))
    finds(brackets, ("TOP", "hello", DOG))
    finds(brackets, ("S", ("TOP", DOG), "TOP"))


@exercise.check
def repeated_words_and_brackets_count_each_time(brackets, rng):
    for tree in (CHAIN, TWINS, *(random_tree(rng) for _ in range(20))):
        finds(brackets, tree)


exercise.mistake(
    "bracket-span",
    "The end is one past the last word, as in a slice: words[start:end].",
    {"start, end))": "start, end - 1))"},
)
exercise.mistake(
    "bracket-span",
    "Places count from the start of the sentence, and these count from the start of the phrase.",
    {"else visit(child, end)": "else end + visit(child, 0)"},
)
exercise.mistake(
    "bracket-span",
    "A child that is a phrase was counted as one word. It covers all the words inside it.",
    {"else visit(child, end)": "else (visit(child, end), end + 1)[1]"},
)
exercise.mistake(
    "bracket-span",
    "Every tree has the same TOP, so it would be a free point. Leave it out.",
    {'phrase[0] != "TOP"': "phrase"},
)
exercise.mistake(
    "bracket-span",
    "The outermost phrase is missing. It is left out only if its label is TOP.",
    {'phrase[0] != "TOP"': "phrase is not tree"},
)
exercise.mistake(
    "bracket-multiset",
    "Two phrases can have the same label and the same words. Keep both: a set does not.",
    {"return found": "return list(set(found))"},
)
