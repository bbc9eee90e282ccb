import numpy as np

from minitransformer.course.checks.ch09_decoder import (
    BOOKKEEPING,
    VOCABULARY,
    TableDecoder,
    same_outputs,
)
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import call, expect, reference
from minitransformer.search import greedy_search as ours
from minitransformer.search.greedy import banned_tokens

exercise = Exercise(
    supplies=[ours],
    hints=[
        "Write it for one sentence first: step, ban, take the best, feed it back. Then ask what "
        "changes when sentences end at different times.",
        "The simplest way never calls select. Step all B sentences every time, and keep a boolean "
        "for each that says whether it is done. A sentence that is done ignores its tokens.",
        "For length in 1 .. limits.max(): step, set the banned logits to -inf, and take the argmax "
        "over the last axis. Unless a sentence is done or chose END, append its token. It is done "
        "after END, or at length == its limit. Break when all are done.",
    ],
)


def compare(greedy_search, sentences, limits):
    got, want = (
        call(search, TableDecoder(sentences, max(limits)), np.array(limits))
        for search in (greedy_search, reference(ours))
    )
    same_outputs(got, want, limits)


@exercise.check
def sentences_that_end_at_different_times(greedy_search):
    compare(greedy_search, range(30), [30] * 30)


@exercise.check
def each_sentence_has_its_own_limit(greedy_search):
    compare(greedy_search, range(30), [2, 5, 1, 3, 4] * 6)
    for sentence in range(4):
        compare(greedy_search, [sentence], [3])


@exercise.check
def a_banned_token_loses_even_a_tie(greedy_search):
    decoder = TableDecoder([0], 1, lambda *_: np.zeros(VOCABULARY, np.float32))
    got = [list(ids) for ids in call(greedy_search, decoder, np.array([1]))]
    allowed = [[[token]] for token in range(VOCABULARY) if token not in banned_tokens(1)]
    expect(got in allowed, "When all logits are equal, a banned token is chosen.", got=got)


@exercise.check
def it_stops_when_all_have_ended(greedy_search):
    decoders = [TableDecoder(range(3), 200) for _ in range(2)]
    for search, decoder in zip((greedy_search, reference(ours)), decoders, strict=True):
        call(search, decoder, np.full(3, 200))
    claim = "The search goes on stepping after every sentence has ended."
    expect(decoders[0].steps <= decoders[1].steps, claim, mistake=BOOKKEEPING)


@exercise.check
def random_sentences(greedy_search, rng):
    compare(greedy_search, rng.integers(100, 10**6, 12).tolist(), [6] * 12)


exercise.mistake(
    BOOKKEEPING,
    "The whole batch stops when its first sentence ends. The others must go on.",
    {"if len(going) == 0:": "if len(going) < len(active):"},
)
exercise.mistake(
    BOOKKEEPING,
    "A sentence goes on growing after its end token. Remember that it is done.",
    {"~ended & (length < limits[active])": "length < limits[active]"},
)
exercise.mistake(
    BOOKKEEPING,
    "The end token is in the output. Leave it out.",
    {"active[~ended], tokens[~ended, 0]": "active, tokens[:, 0]"},
)
exercise.mistake(
    BOOKKEEPING,
    "A limit is not kept. Sentence b may take limits[b] tokens, no more and no fewer.",
    {"length < limits[active]": "length < limits.max()"},
    {"length < limits[active]": "length <= limits[active]"},
    {"limits.max() + 1": "limits.max()"},
)
exercise.mistake(
    BOOKKEEPING,
    "The banned tokens are wrong. Ask banned_tokens(length), with the first token at length 1, "
    "and set their logits to minus infinity.",
    {"banned_tokens(length)": "[]"},
    {"banned_tokens(length)": "banned_tokens(length - 1)"},
    {"= -np.inf": "= 0"},
)
