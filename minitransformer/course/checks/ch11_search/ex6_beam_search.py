from functools import cache, partial
from itertools import product

import numpy as np

from minitransformer.course.checks.ch09_decoder import (
    BOOKKEEPING,
    VOCABULARY,
    TableDecoder,
    same_outputs,
    table_logits,
)
from minitransformer.course.exercise import Exercise, Failure
from minitransformer.course.expect import call, expect, reference
from minitransformer.data.tokenizer import END
from minitransformer.nn.layout import START
from minitransformer.search import beam_search as ours

exercise = Exercise(
    supplies=[ours],
    hints=[
        "For each sentence keep its live hypotheses (tokens and scores), and its best finished "
        "output with that output's score. Plain lists and a loop over the sentences are fine.",
        "A candidate's tokens are its parent's and one more. Finished candidates are compared with "
        "the penalty, and live ones without. The simplest way keeps all B rows to the end, and "
        "gives a finished candidate the score -inf, so that it can never be extended to any gain.",
        "After best_continuations: histories = [[old[b][p] + [t] for p, t in zip(parents[b], "
        "tokens[b])] for b in range(B)]. Record the ended ones and set their scores to -inf. Take "
        "keep = np.argsort(-scores, axis=1)[:, :beam] from scores, tokens, parents and histories "
        "alike. Stop if no sentence can still win; else decoder.select(np.arange(B), parents).",
    ],
)


def outputs_of(search, sentences, limits, beam, alpha, logits=table_logits):
    decoder = TableDecoder(sentences, max(limits), logits)
    return call(search, decoder, np.array(limits), beam, alpha)


our_outputs = cache(partial(outputs_of, reference(ours)))  # each known mistake asks again


def compare(beam_search, sentences, limits, beam, alpha):
    case = tuple(sentences), tuple(limits), beam, alpha
    read = set()

    def noting(sentence, prefix):
        read.add((sentence, prefix))
        return table_logits(sentence, prefix)

    got = outputs_of(beam_search, *case, noting)
    try:
        same_outputs(got, our_outputs(*case), limits)
    except Failure as failure:
        # Too many ways of mixing up the histories exist to know each by its result.
        pairs = zip(sentences, failure.got or [], strict=False)
        if any((sentence, (START, *ids[:-1])) not in read for sentence, ids in pairs):
            failure.case += (
                "Some outputs begin with tokens that the decoder never read in that order. "
                "Choose the tokens so far by the same parents that you give to decoder.select."
            )
        raise


@cache
def best_of_all(sentence, limit, alpha):
    def score(tokens):
        rows = np.array([table_logits(sentence, (START, *tokens[:t])) for t in range(len(tokens))])
        chosen = rows[range(len(tokens)), tokens] - np.log(np.exp(rows).sum(axis=1))
        return chosen.sum() / ((5 + len(tokens)) / 6) ** alpha

    words = range(END + 1, VOCABULARY)
    outputs = [(*start, END) for n in range(1, limit) for start in product(words, repeat=n)]
    best = max([*outputs, *product(words, repeat=limit)], key=score)
    return [token for token in best if token != END]


@exercise.check
def a_beam_of_two(beam_search):
    compare(beam_search, range(8), [6] * 8, 2, 1.5)  # few, so that most failures are quick
    compare(beam_search, range(60), [6] * 60, 2, 1.5)


@exercise.check
def each_sentence_has_its_own_limit(beam_search):
    compare(beam_search, range(40), [2, 7, 1, 3, 5] * 8, 3, 0.6)
    for sentence in range(3):
        compare(beam_search, [sentence], [5], 2, 0.0)


@exercise.check
def a_wide_beam_finds_the_best_of_all(beam_search):
    limits = [3] * 12
    got = call(beam_search, TableDecoder(range(12), 3), np.array(limits), 18, 1.0)
    same_outputs(got, [best_of_all(sentence, 3, 1.0) for sentence in range(12)], limits)


@exercise.check
def a_much_longer_hypothesis_can_still_win(beam_search):
    for sentence in range(6):
        compare(beam_search, [sentence], [12], 2, 3.0)


@exercise.check
def it_stops_when_nothing_can_win(beam_search):
    decoders = [TableDecoder(range(3), 60) for _ in range(2)]
    for search, decoder in zip((beam_search, reference(ours)), decoders, strict=True):
        call(search, decoder, np.full(3, 60), 2, 0.6)
    claim = "The search goes on stepping when no live hypothesis can still win."
    expect(decoders[0].steps <= decoders[1].steps + 1, claim, mistake=BOOKKEEPING)


@exercise.check
def random_sentences(beam_search, rng):
    compare(beam_search, rng.integers(100, 10**6, 10).tolist(), [5] * 10, 2, 1.5)


HOPEFUL = "can_still_win(scores.max(axis=1), finished[active], limits[active], alpha)"

exercise.mistake(
    BOOKKEEPING,
    "The search stops too early: a live hypothesis could still have won. A sentence is done only "
    "when can_still_win is False for it.",
    {HOPEFUL: "np.isinf(finished[active])"},
    {HOPEFUL: "~ended[:, 0]"},
    {HOPEFUL: "scores.max(axis=1) > finished[active]"},
)
exercise.mistake(
    BOOKKEEPING,
    "The whole search stops as soon as one sentence is done. Go on while any can still improve.",
    {"if len(going) == 0:": "if len(going) < len(active):"},
)
exercise.mistake(
    BOOKKEEPING,
    "Finished hypotheses stay in the beam, and are extended beyond their end.",
    {"scores = np.where(ended, -np.inf, scores)": "pass"},
)
exercise.mistake(
    BOOKKEEPING,
    "The decoder's cache does not follow the hypotheses, so one goes on from another one's past. "
    "Give decoder.select the parents of the hypotheses that you keep.",
    {"going, parents[live])": "going, 0 * parents[live] + np.arange(beam) % logits.shape[1])"},
    {"going, parents[live])": "going, 0 * parents[live])"},
    {"going, parents[live])": "going, parents[going, :beam])"},
)
exercise.mistake(
    BOOKKEEPING,
    "The length penalty is misapplied. Divide a finished score once, by the penalty of a length "
    "that counts the end token.",
    {"scores / length_penalty(length, alpha)": "scores"},
    {"scores / length_penalty": "scores * length_penalty"},
    {"length_penalty(length, alpha)": "length_penalty(length - (tokens == END), alpha)"},
)
exercise.mistake(
    BOOKKEEPING,
    "Too few candidates are taken, so the beam shrinks when some end. Take 2 * beam.",
    {"scores, 2 * beam,": "scores, beam,"},
)
exercise.mistake(
    BOOKKEEPING,
    "A later output replaces a better one. Keep the best finished score of each sentence.",
    {"final.max(axis=1) > finished[active]": "final.max(axis=1) > -np.inf"},
)
exercise.mistake(
    BOOKKEEPING,
    "The end token is in the output. Leave it out.",
    {" if t != END]": "]"},
)
exercise.mistake(
    BOOKKEEPING,
    "A hypothesis that reaches its sentence's own limit must end there, and compete.",
    {" | (length == limits[active, None])": ""},
    {"length == limits[active, None]": "length == limits.max()"},
)
exercise.mistake(
    BOOKKEEPING,
    "The tokens so far are not reordered. Choose them as you choose the scores and the cache.",
    {"history[live]": "history[going, :beam]"},
)
