from minitransformer.course.checks.ch17_parsing import CHAIN, DOG, SENTENCE, TWINS, random_tree
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same_result


def linearise(tree: tuple) -> list[str]:
    label, *children = tree
    tokens = [f"({label}"]
    for child in children:
        tokens += ["XX"] if isinstance(child, str) else linearise(child)
    return [*tokens, f"){label}"]


ours = linearise
exercise = Exercise(
    supplies=[linearise],
    hints=[
        "Suppose that you already had the tokens of each child. What would be left to do?",
        "A phrase is its opening token, then its children's tokens in order, then its closing "
        "token. A child is a word if isinstance(child, str), and otherwise a smaller tree.",
        'Start a list with "(" + tree[0]. For each child in tree[1:], append "XX" or extend with '
        'linearise(child). End with ")" + tree[0].',
    ],
)


@exercise.check
def a_phrase_of_words(linearise):
    same_result(linearise, ours, DOG)


@exercise.check
def phrases_within_phrases(linearise):
    for tree in (SENTENCE, CHAIN, TWINS):
        same_result(linearise, ours, tree)


@exercise.check
def any_tree(linearise, rng):
    same_result(linearise, ours, ("NP", "the", "NP", "label"))
    for _ in range(20):
        same_result(linearise, ours, random_tree(rng))


exercise.mistake(
    "tree-tokens",
    "The words are in the output. The encoder has them already: write XX for each.",
    {'["XX"]': "[child]"},
)
exercise.mistake(
    "tree-tokens",
    'A closing bracket carries its label too, as in ")NP".',
    {'f"){label}"': '")"'},
)
exercise.mistake(
    "tree-tokens",
    'Adding a string to a list adds its letters one by one. Add ["XX"], or append "XX".',
    {'["XX"]': '"XX"'},
)
exercise.mistake(
    "tree-tokens",
    "The label was taken for a word. The children are tree[1:].",
    {"in children:": "in tree:"},
)
exercise.mistake(
    "tree-tokens",
    "A child's tokens went in as one item. The result is one flat list: extend, not append.",
    {"else linearise(child)": "else [linearise(child)]"},
)
exercise.mistake("tree-tokens", "No phrase is ever closed.", {'[*tokens, f"){label}"]': "tokens"})
