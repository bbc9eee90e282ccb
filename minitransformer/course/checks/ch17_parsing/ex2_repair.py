from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same


def repair(tokens: list[str], words: list[str]) -> tuple:
    stack: list[list] = [["TOP"]]  # the open phrases: each one's label, and its children so far
    used = 0

    def close() -> None:
        phrase = stack.pop()
        if len(phrase) > 1:
            stack[-1].append(tuple(phrase))

    for token in tokens:
        if token.startswith("("):
            stack.append([token[1:]])
        elif token.startswith(")"):
            if len(stack) > 1:
                close()
        elif used < len(words):
            stack[-1].append(words[used])
            used += 1
    stack[-1].extend(words[used:])
    while len(stack) > 1:
        close()
    return tuple(stack[0])


ours = repair
exercise = Exercise(
    supplies=[repair],
    hints=[
        "Read the tokens from left to right. What must you remember about the phrases that have "
        "begun and not ended, and which of them do you need first?",
        "Keep a stack of lists, each a label and the children so far, starting with ['TOP']. "
        "Closing pops one and, if it has children, adds it to the one below as a tuple.",
        "Write close() once. In the loop, call it only if len(stack) > 1, and count the words "
        "used. Afterwards, extend stack[-1] with the other words, and close until TOP is alone.",
    ],
)


def repairs(yours, text, sentence):
    tokens, words = text.split(), sentence.split()
    given = {"tokens": text.split(), "words": sentence.split()}
    got = yours(tokens, words)
    same(got, ours(**given), "The tree", given=given)
    expect(
        [tokens, words] == list(given.values()),
        "The caller's list was changed. Count the words that you have used, or pop from a copy.",
        mistake="in-place-alias",
    )


@exercise.check
def good_tokens_give_their_tree(repair):
    repairs(repair, "(NP XX XX )NP", "the dog")
    repairs(repair, "(S (NP XX )NP (VP XX (NP XX XX )NP )VP XX )S", "she saw a cat .")


@exercise.check
def what_is_left_open_is_closed(repair):
    repairs(repair, "(S (NP XX )NP (VP XX", "she sleeps")


@exercise.check
def a_closing_token_closes_the_innermost_phrase_but_never_top(repair):
    repairs(repair, "(S (NP XX )S XX )VP", "she sleeps")
    repairs(repair, "(NP XX )NP )S (VP XX )VP", "she sleeps")


@exercise.check
def each_word_appears_once(repair):
    repairs(repair, "(NP XX XX XX )NP", "the dog")
    repairs(repair, "(S (NP XX )NP (VP XX", "she saw a cat")
    repairs(repair, "(NP XX )NP", "the old dog")
    repairs(repair, "", "hello")


@exercise.check
def a_phrase_without_words_is_removed(repair):
    repairs(repair, "(S (NP )NP XX )S", "go")
    repairs(repair, "(S XX (VP (NP )NP )VP (PP XX )PP (NP", "go")
    repairs(repair, "(S XX (VP (NP", "she sleeps")


@exercise.check
def any_tokens_at_all_give_a_tree(repair, rng):
    choices = ["(S", "(NP", ")S", ")NP", "XX"]
    for _ in range(100):
        tokens = [choices[each] for each in rng.integers(5, size=rng.integers(12))]
        repairs(repair, " ".join(tokens), " ".join("abcde"[: rng.integers(1, 6)]))


exercise.mistake(
    "tree-repair",
    'The label still has its bracket. That of "(NP" is token[1:].',
    {"[token[1:]]": "[token]"},
)
exercise.mistake(
    "tree-repair",
    "Phrases that were still open at the end are lost, and their words with them. Close them all.",
    {"    while len(stack) > 1:\n        close()\n": ""},
    {"while len(stack) > 1": "if len(stack) > 1"},
)
exercise.mistake(
    "tree-repair",
    "A closing token with nothing to close has closed TOP. Ignore it.",
    {"if len(stack) > 1:": "if stack:"},
)
exercise.mistake(
    "tree-repair",
    "A closing token closes the innermost open phrase, even if its label is another.",
    {"if len(stack) > 1:": "if len(stack) > 1 and stack[-1][0] == token[1:]:"},
)
exercise.mistake(
    "tree-repair",
    "There can be more XX than words. Ignore those that come too late.",
    {"elif used < len(words):": "else:"},
)
exercise.mistake(
    "tree-repair",
    "Words that got no XX are missing. A scorer would refuse a tree over other words.",
    {"    stack[-1].extend(words[used:])\n": ""},
)
exercise.mistake(
    "tree-repair",
    "The words left over belong in the innermost phrase that is still open, before it is closed.",
    {"stack[-1].extend": "stack[0].extend"},
    {
        "    stack[-1].extend(words[used:])\n": "",
        "tuple(stack[0])": "tuple(stack[0] + words[used:])",
    },
)
exercise.mistake(
    "tree-repair",
    "A phrase without words is still in the tree. Leave it out as you close it.",
    {"len(phrase) > 1": "phrase"},
)
