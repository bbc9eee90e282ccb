from minitransformer.course.checks.ch17_parsing import CHAIN, DOG, NESTED, SENTENCE, random_tree
from minitransformer.course.checks.ch17_parsing.ex1_linearise import linearise
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same
from minitransformer.experiments.parsing.moves import to_moves
from minitransformer.experiments.parsing.trees import NO_TAG, TOP, Tree


def word_moves(tokens: list[str]) -> list[tuple[str, int, list[str]]]:
    moves = []
    stack = ["TOP"]  # the phrases that were open at the last word
    kept, opens = 1, []  # how many of them are open still, and what has opened since
    for token in tokens:
        if token.startswith("("):
            opens.append(token[1:])
        elif token.startswith(")"):
            kept -= 1
        else:
            parent = stack[kept - 1]
            moves.append((parent, stack[kept - 1 :].count(parent), opens))
            stack = stack[:kept] + opens
            kept, opens = len(stack), []
    return moves


exercise = Exercise(
    supplies=[word_moves],
    forbids=[to_moves],
    hints=[
        "Between one XX and the next there are some closing tokens, and then some opening ones. "
        "Which part of the move does each run decide?",
        "Keep the stack of open labels, and two lists that you empty at each XX: the labels closed "
        "since the last word, and those opened. Push the opened ones only after making the move.",
        "At an XX, the parent is the top of the stack, and nth is 1 plus the number of times that "
        "its label is among those just closed.",
    ],
)


def as_tree(node):
    if isinstance(node, str):
        return Tree(NO_TAG, word=node)
    return Tree(node[0], [as_tree(child) for child in node[1:]])


def agrees(yours, tree):
    """With the moves that the real parser is trained on."""
    want = to_moves(Tree(TOP, [as_tree(tree)]))
    given = {"tokens": " ".join(linearise(tree))}
    same(yours(linearise(tree)), want, "The list of moves", given=given)


@exercise.check
def each_word_names_its_parent_and_what_opens(word_moves):
    for tree in (SENTENCE, DOG, CHAIN):
        agrees(word_moves, tree)


@exercise.check
def nth_counts_outwards_among_phrases_of_one_label(word_moves):
    agrees(word_moves, NESTED)


@exercise.check
def any_tree(word_moves, rng):
    for _ in range(30):
        agrees(word_moves, random_tree(rng))


NTH = "stack[kept - 1 :].count(parent)"
exercise.mistake(
    "tree-moves",
    "The parent was open before this word. It is not one of the phrases that open on it.",
    {"append((parent,": "append((opens[-1] if opens else parent,"},
)
exercise.mistake(
    "tree-moves",
    "The opened labels are in the wrong order. The outermost comes first, as in the tokens.",
    {"count(parent), opens)": "count(parent), opens[::-1])"},
)
exercise.mistake("tree-moves", "nth counts from 1, for the innermost.", {NTH: f"{NTH} - 1"})
exercise.mistake(
    "tree-moves",
    "nth counts every phrase that closed. Count only those with the parent's label.",
    {NTH: "len(stack) - kept + 1"},
)
exercise.mistake(
    "tree-moves",
    "nth is always 1. Count among the phrases that were open at the word before, which include "
    "those that have just closed.",
    {NTH: "1"},
)
exercise.mistake(
    "tree-moves",
    "nth counts from the outside. Count outwards from the word before.",
    {NTH: "stack[:kept].count(parent)"},
)
