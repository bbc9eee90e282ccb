"""Subword dropout: at random, replace a token by the two subwords that it was merged from.

It shows the model many segmentations of the same text, which helps when text is scarce. The idea is
BPE-dropout's (Provilkov et al., 2020), but it works on stored ids and follows from a key.
"""

from itertools import chain, pairwise

import numpy as np

from minitransformer.data.tokenizer import Tokenizer


def merge_parents(tokenizer: Tokenizer) -> np.ndarray:
    """(V, 2): the two earliest-learned subwords that make up each one, or -1 where none do."""
    spellings = tokenizer.pieces(range(tokenizer.size))
    ids = {subword: token for token, subword in enumerate(spellings)}

    def age(subword: str) -> int:
        return (
            ids[subword] if len(subword) > 1 else 0
        )  # characters have the last ids, but came first

    parents = np.full((tokenizer.size, 2), -1)
    for token, subword in enumerate(spellings):
        cuts = [(subword[:cut], subword[cut:]) for cut in range(1, len(subword))]
        if known := [cut for cut in cuts if cut[0] in ids and cut[1] in ids]:
            parents[token] = [ids[part] for part in min(known, key=lambda c: max(map(age, c)))]
    return parents


def split_at_random(
    sentences: list[list[int]],
    parents: np.ndarray,
    rate: float,
    max_length: int,
    rng: np.random.Generator,
) -> list[list[int]]:
    """Split each token with probability rate, and its parts likewise.

    A sentence that would grow past max_length stays as it is.
    """
    tokens = np.fromiter(chain.from_iterable(sentences), int)
    ends = np.cumsum([len(sentence) for sentence in sentences])
    undecided = np.ones(len(tokens), bool)
    while (split := undecided & (parents[tokens, 0] >= 0) & (rng.random(len(tokens)) < rate)).any():
        parts = parents[tokens[split]].ravel()
        tokens, undecided = np.repeat(tokens, 1 + split), np.repeat(split, 1 + split)
        tokens[undecided] = parts
        ends = np.cumsum(1 + split)[ends - 1]
    spelled = [tokens[start:end].tolist() for start, end in pairwise([0, *ends])]
    return [
        new if len(new) <= max_length else old for new, old in zip(spelled, sentences, strict=True)
    ]
