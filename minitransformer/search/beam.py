"""Beam search with a length penalty (section 6.1). Each sentence is searched independently."""

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Tensor
from minitransformer.backend import Array, to_host
from minitransformer.data.tokenizer import END
from minitransformer.nn.layout import START
from minitransformer.pieces import piece
from minitransformer.search.cache import Decoder
from minitransformer.search.greedy import banned_tokens


@piece
def length_penalty(length: Array, alpha: float) -> Array:
    """What to divide a log-probability by, or short outputs would always win (Wu et al., 2016).

    The length counts the end token.
    """
    return ((5 + length) / 6) ** alpha


@piece
def best_continuations(
    logits: Array, scores: np.ndarray, count: int, banned: list[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The likeliest ways to add a token to any hypothesis of each sentence, best first.

    logits: (B, K, V); scores: (B, K), log-probabilities so far
    -> the new scores, the hypotheses they extend, and the tokens they add, each (B, count)
    """
    totals = scores[:, :, None] + to_host(ops.log_softmax(Tensor(logits)).data)
    totals[:, :, banned] = -np.inf
    totals = totals.reshape(len(totals), -1)
    best = np.argsort(-totals, axis=1, kind="stable")[:, :count]
    parents, tokens = np.divmod(best, logits.shape[-1])
    return np.take_along_axis(totals, best, axis=1), parents, tokens


@piece
def can_still_win(
    live: np.ndarray, finished: np.ndarray, limits: np.ndarray, alpha: float
) -> np.ndarray:
    """Whether each sentence's best live log-probability could yet beat its best finished score.

    At best it loses no more probability, and is divided by the penalty of the longest output.
    """
    return live / length_penalty(limits, alpha) > finished


@piece
def beam_search(decoder: Decoder, limits: np.ndarray, beam: int, alpha: float) -> list[list[int]]:
    """Each sentence's output without its end token. limits: (B,) the most tokens each may take."""
    outputs: list[list[int]] = [[] for _ in limits]
    finished = np.full(len(limits), -np.inf)  # the outputs' scores
    active = np.arange(len(limits))
    scores = np.zeros((len(limits), 1))
    tokens = np.full((len(limits), 1), START)
    history = np.empty((len(limits), 1, 0), int)

    for length in range(1, limits.max() + 1):
        # Each hypothesis can end in one way only, so of 2 * beam candidates, beam go on.
        logits = decoder.step(tokens)
        scores, parents, tokens = best_continuations(
            logits, scores, 2 * beam, banned_tokens(length)
        )
        rows = np.arange(len(active))[:, None]
        history = np.concatenate([history[rows, parents], tokens[:, :, None]], axis=2)
        ended = (tokens == END) | (length == limits[active, None])

        final = np.where(ended, scores / length_penalty(length, alpha), -np.inf)
        for row in np.flatnonzero(final.max(axis=1) > finished[active]):
            finished[active[row]] = final[row].max()
            outputs[active[row]] = [int(t) for t in history[row, final[row].argmax()] if t != END]

        scores = np.where(ended, -np.inf, scores)
        hopeful = can_still_win(scores.max(axis=1), finished[active], limits[active], alpha)
        going = np.flatnonzero(hopeful)
        if len(going) == 0:
            break
        live = going[:, None], np.argsort(-scores[going], axis=1, kind="stable")[:, :beam]
        active, scores, tokens, history = active[going], scores[live], tokens[live], history[live]
        decoder.select(going, parents[live])
    return outputs
