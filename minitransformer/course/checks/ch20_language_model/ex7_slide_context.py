from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import expect, same
from minitransformer.language.decoding import slide_context as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "Add the token first, and then ask whether the result still fits.",
        "It fits while its length is below max_length. The last n of a list are list[-n:].",
        "longer = [*context, token]. Return it if len(longer) < max_length, and otherwise "
        "longer[-(max_length // 2):]. The brackets matter: -7 // 2 is -4.",
    ],
)


def compare(yours, size, max_length):
    context = list(range(10, 10 + size))
    given = {"context": list(context), "token": 99, "max_length": max_length}
    same(yours(context, 99, max_length), ours(**given), given=given)
    expect(
        context == given["context"],
        "The caller's list was changed. Return a new one.",
        mistake="in-place-alias",
    )


@exercise.check
def a_context_with_room_only_grows(slide_context):
    for size in (0, 2, 6):
        compare(slide_context, size, 8)


@exercise.check
def a_full_context_is_cut(slide_context):
    compare(slide_context, 7, 8)


@exercise.check
def odd_and_tiny_lengths(slide_context):
    for max_length in (7, 3, 2):
        compare(slide_context, max_length - 1, max_length)


@exercise.check
def a_random_length(slide_context, rng):
    max_length, token = rng.integers(9, 999, 2).tolist()
    context = rng.integers(2, 999, max_length - 1).tolist()
    same(slide_context(list(context), token, max_length), ours(context, token, max_length))


exercise.mistake(
    "context-window",
    "The context has max_length tokens, and with START that is one position too many.",
    {"< max_length": "<= max_length"},
)
exercise.mistake(
    "context-window",
    "The oldest tokens are kept. The next token depends most on the newest.",
    {"[-(max_length // 2) :]": "[: max_length // 2]"},
)
exercise.mistake(
    "context-window",
    "Only one token is dropped, so every step would have to read the whole context again.",
    {"[-(max_length // 2) :]": "[1:]"},
)
exercise.mistake(
    "context-window",
    "-max_length // 2 rounds away from zero: -7 // 2 is -4. Write -(max_length // 2).",
    {"-(max_length // 2)": "-max_length // 2"},
)
