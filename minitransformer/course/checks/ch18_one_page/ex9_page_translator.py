import re
from string import ascii_lowercase

from minitransformer.course.checks.ch18_one_page import milestone, run
from minitransformer.course.checks.ch18_one_page.spanish import sentence_pairs
from minitransformer.course.checks.ch18_one_page.transformer import (
    Transformer,
    Vocabulary,
    greedy,
    initial_weights,
    train,
)
from minitransformer.course.expect import expect, is_grading


def learn_to_translate(pairs, english):
    vocabulary = Vocabulary(pairs)
    weights = initial_weights(len(vocabulary.words), d_model=32, d_ff=64, layers=1, seed=0)
    model = Transformer(weights, heads=4)
    train(model, vocabulary.batches(pairs, 32, steps=300, seed=0), warmup=200, smoothing=0.1)
    return [vocabulary.decode(ids) for ids in greedy(model, vocabulary.encode(english), 8)]


exercise = milestone(
    learn_to_translate,
    initial_weights,
    Transformer,
    train,
    greedy,
    Vocabulary,
    seconds=60,
    hints=[
        "All that is missing is the way from words to padded arrays of ids, and back.",
        "Give the words of both languages ids from 2 up, since 1 ends a sentence. Draw each batch "
        "at random from the pairs. Print the loss: it should fall below 0.9.",
        "End every sentence with 1 before you pad it with -1, or the model never learns to stop. "
        "Encode the new sentences just as you did the training sources.",
    ],
)


@exercise.check
def nine_in_ten_new_sentences_are_exactly_right(learn_to_translate, rng):
    pairs = sentence_pairs()
    # Grading disguises every word alike, so a table fails, and training goes exactly as it did.
    prefix = "".join(rng.choice(list(ascii_lowercase), 4)) if is_grading() else ""
    pairs = [tuple(re.sub(r"\b(?=\w)", prefix, text) for text in pair) for pair in pairs]
    english, spanish = zip(*pairs[:100], strict=True)
    got = run(learn_to_translate, pairs[100:], list(english))
    strings = isinstance(got, list) and all(isinstance(text, str) for text in got)
    expect(strings and len(got) == 100, "Return a list with one string for each sentence.")
    wrong = [row for row in zip(english, got, spanish, strict=True) if row[1] != row[2]]
    if len(wrong) <= 10:
        return
    example = 'For "{}" yours is "{:.80}", and "{}" is right.'.format(*wrong[0])
    expect(
        sum(text.startswith(f"{right} ") for _, text, right in wrong) < 50,
        f"The translations do not stop. End each target with 1, and cut there. {example}",
        mistake="end-token",
    )
    expect(False, f"{100 - len(wrong)} of 100 are exactly right, and 90 must be. {example}")
