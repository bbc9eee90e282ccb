from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same


def allowed_tokens(prefix: list[str], words: int, labels: list[str], max_depth: int) -> set[str]:
    stack = []
    for token in prefix:
        if token.startswith("("):
            stack.append(token[1:])
        elif token.startswith(")"):
            stack.pop()
    left = words - prefix.count("XX")
    allowed = set()
    if left and len(stack) < max_depth:
        allowed |= {f"({label}" for label in labels}
    if left and stack:
        allowed.add("XX")
    if stack and not prefix[-1].startswith("(") and (len(stack) > 1 or not left):
        allowed.add(f"){stack[-1]}")
    if not left and not stack:
        allowed.add("END")
    return allowed


exercise = Exercise(
    supplies=[allowed_tokens],
    hints=[
        "Three facts about the prefix decide everything. Then ask of each of the four kinds of "
        "token: after it, could I still finish?",
        "The facts are the stack of open labels, the words left, and whether the last token opened "
        "a phrase. Two cases are dead ends: opening with no word left, and closing the last phrase "
        "too soon.",
        "Open if words are left and the stack is below max_depth. XX if words are left and a "
        "phrase is open. Close the top of the stack unless it has just opened, or is the last one "
        "while words are left. END if neither words nor phrases are left.",
    ],
)


def phrases(words, labels, depth):
    """The tokens of every phrase over this many words, straight from the definition."""
    inner = children(words, labels, depth - 1) if depth else []
    return [(f"({label}", *tokens, f"){label}") for label in labels for tokens in inner]


def children(words, labels, depth):
    if words == 0:
        return [()]
    return [
        first + rest
        for size in range(1, words + 1)
        for first in [("XX",)] * (size == 1) + phrases(size, labels, depth)
        for rest in children(words - size, labels, depth)
    ]


def leads_to_every_tree_and_nowhere_else(yours, words, labels, max_depth):
    follows = {}
    for tokens in phrases(words, labels, max_depth):
        for place, token in enumerate((*tokens, "END")):
            follows.setdefault(tokens[:place], set()).add(token)
    for prefix in sorted(follows, key=len):
        given = {"prefix": list(prefix), "words": words, "labels": labels, "max_depth": max_depth}
        got = yours(list(prefix), words, list(labels), max_depth)
        tokens = isinstance(got, set | frozenset | list | tuple)
        expect(tokens and all(isinstance(each, str) for each in got), "Return a set of strings.")
        same(sorted(set(got)), sorted(follows[prefix]), "Sorted, the set", given=given)


@exercise.check
def two_words_and_one_label(allowed_tokens):
    leads_to_every_tree_and_nowhere_else(allowed_tokens, 2, ["S"], 2)


@exercise.check
def several_labels(allowed_tokens):
    leads_to_every_tree_and_nowhere_else(allowed_tokens, 1, ["NP", "VP"], 3)
    leads_to_every_tree_and_nowhere_else(allowed_tokens, 2, ["NP", "VP"], 3)


@exercise.check
def other_lengths_and_depths(allowed_tokens):
    leads_to_every_tree_and_nowhere_else(allowed_tokens, 4, ["S", "NP", "VP"], 1)
    leads_to_every_tree_and_nowhere_else(allowed_tokens, 3, ["S"], 3)


@exercise.check
def random_labels(allowed_tokens, rng):
    labels = ["".join(rng.choice(list("ABCDEFG"), length)) for length in (4, 5)]
    leads_to_every_tree_and_nowhere_else(allowed_tokens, 2, labels, 2)


exercise.mistake(
    "dead-end",
    "A phrase may open when no word is left for it. It could never be closed.",
    {"if left and len(stack)": "if len(stack)"},
)
exercise.mistake(
    "dead-end",
    "The outermost phrase may close while words are left. They would have nowhere to go.",
    {" and (len(stack) > 1 or not left)": ""},
)
exercise.mistake(
    "tree-constraint",
    "A phrase may close as soon as it has opened, with no word in it.",
    {' and not prefix[-1].startswith("(")': ""},
)
exercise.mistake(
    "tree-constraint",
    "A word may come before any phrase is open, outside the tree.",
    {"if left and stack:": "if left:"},
)
exercise.mistake(
    "tree-constraint",
    "There may be more XX than words.",
    {"if left and stack:": "if stack:"},
)
exercise.mistake(
    "tree-constraint",
    "Another phrase may open when max_depth are open already.",
    {"len(stack) < max_depth": "len(stack) <= max_depth"},
)
exercise.mistake(
    "tree-constraint",
    "Only the innermost open phrase can close, and only under its own label.",
    {'allowed.add(f"){stack[-1]}")': 'allowed |= {f"){label}" for label in labels}'},
    {"stack[-1]": "stack[0]"},
)
exercise.mistake(
    "tree-constraint",
    "END needs both: every word used, and every phrase closed.",
    {"if not left and not stack": "if not left"},
    {"if not left and not stack": "if not stack"},
)
