"""Greedy search: always take the likeliest next token."""

import numpy as np

from minitransformer.backend import to_host
from minitransformer.data.tokenizer import END, UNKNOWN
from minitransformer.nn.layout import START
from minitransformer.pieces import piece
from minitransformer.search.cache import Decoder


def banned_tokens(length: int) -> list[int]:
    """The tokens not allowed at this length. An empty output is often likely, but useless."""
    return [UNKNOWN, END] if length == 1 else [UNKNOWN]


@piece
def greedy_search(decoder: Decoder, limits: np.ndarray) -> list[list[int]]:
    """Each sentence's output without its end token. limits: (B,) the most tokens each may take."""
    outputs: list[list[int]] = [[] for _ in limits]
    active = np.arange(len(limits))
    tokens = np.full((len(limits), 1), START)
    for length in range(1, limits.max() + 1):
        logits = decoder.step(tokens)
        for token in banned_tokens(length):
            logits[..., token] = -np.inf
        tokens = to_host(logits.argmax(axis=-1))
        ended = tokens[:, 0] == END
        for sentence, token in zip(active[~ended], tokens[~ended, 0], strict=True):
            outputs[sentence].append(int(token))

        going = np.flatnonzero(~ended & (length < limits[active]))
        if len(going) == 0:
            break
        active, tokens = active[going], tokens[going]
        decoder.select(going, np.zeros_like(tokens))
    return outputs
