from collections.abc import Callable

import numpy as np

from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same
from minitransformer.language.decoding import slide_context
from minitransformer.search.sampling import Sampling, next_token_probabilities


def write_tokens(
    next_logits: Callable[[list[int]], np.ndarray],
    prompt: list[int],
    count: int,
    max_length: int,
    sampling: Sampling,
    rng: np.random.Generator,
) -> list[int]:
    context, written = prompt, []
    for _ in range(count):
        probabilities = next_token_probabilities(next_logits(context), sampling)
        token = int(rng.choice(len(probabilities), p=probabilities))
        written.append(token)
        context = slide_context(context, token, max_length)
    return written


ours = write_tokens
exercise = Exercise(
    supplies=[write_tokens],
    hints=[
        "Each turn of the loop goes from a context to logits, to probabilities, to one token.",
        "Keep two lists. The context is what the model reads, and it gets cut. The result is "
        "all that was written, and it does not.",
        "token = int(rng.choice(len(probabilities), p=probabilities)). Append it to the result, "
        "and set context = slide_context(context, token, max_length).",
    ],
)


def adding(context):
    """A model whose likeliest token depends on all of its context."""
    return np.eye(23)[(sum(context) + len(context) + 1) % 23]


def compare(yours, prompt, count, max_length, rng):
    rest, mine = (count, max_length, Sampling(temperature=0), rng), list(prompt)
    found = [int(token) for token in yours(adding, mine, *rest)]
    given = {"prompt": prompt, "count": count, "max_length": max_length}
    same(found, ours(adding, prompt, *rest), "The greedy text", given=given)
    expect(mine == prompt, "The caller's prompt was changed.", mistake="in-place-alias")


@exercise.check
def each_token_is_fed_back(write_tokens, rng):
    compare(write_tokens, [3, 5], 4, 20, rng)
    compare(write_tokens, [], 2, 20, rng)
    compare(write_tokens, [3], 0, 20, rng)


@exercise.check
def a_text_longer_than_the_context(write_tokens, rng):
    compare(write_tokens, [3, 5], 11, 6, rng)


@exercise.check
def tokens_are_drawn_by_their_probabilities(write_tokens, rng):
    logits = np.log([0.2, 0.15, 0.6, 0.05])
    written = write_tokens(lambda context: logits, [1], 400, 6, Sampling(top_k=2), rng)
    drawn = sorted({int(token) for token in written})
    expect(drawn == [0, 2], "With top_k = 2, tokens 0 and 2 are drawn, and no other.", got=drawn)
    share = np.mean(np.array(written) == 2)
    expect(abs(share - 0.75) < 0.13, "Token 2 has probability 0.75. Pass p= to rng.choice.")


exercise.mistake(
    "generation-loop",
    "The new tokens never reach the model, which reads the prompt alone at every step.",
    {"next_logits(context)": "next_logits(prompt)"},
)
exercise.mistake(
    "generation-loop",
    "The result begins with the prompt. Return the new tokens alone.",
    {"return written": "return prompt + written"},
)
exercise.mistake(
    "context-window",
    "The context outgrows the model's positions. Let slide_context add each token.",
    {"slide_context(context, token, max_length)": "[*context, token]"},
)
exercise.mistake(
    "generation-loop",
    "The likeliest token is always taken. Draw one, with rng.choice.",
    {"rng.choice(len(probabilities), p=probabilities)": "probabilities.argmax()"},
)
