"""Constrained decoding, so that every output is a tree. The search is the translator's."""

from collections.abc import Mapping

import numpy as np

from minitransformer.backend import Array, array_module
from minitransformer.data.tokenizer import END, UNKNOWN
from minitransformer.experiments.parsing.moves import START_STACK, Move, Stack
from minitransformer.nn.layout import START
from minitransformer.search import Decoder

FIRST_MOVE = 2  # the search's tokens are UNKNOWN, END, and then the moves


class Moves:
    """The moves in a model's vocabulary, numbered for the search. Its words are left out."""

    def __init__(self, ids: Mapping[str, int]) -> None:
        found = {index: move for token, index in ids.items() if (move := Move.of(token))}
        self.moves = list(found.values())
        self.model_ids = np.array([UNKNOWN, END, *found])
        self.labels = sorted({move.parent for move in self.moves})
        self.parents = np.array([self.labels.index(move.parent) for move in self.moves])
        self.nths = np.array([move.nth for move in self.moves], np.int16)

    def __getitem__(self, token: int) -> Move:
        return self.moves[token - FIRST_MOVE]

    def possible(self, stacks: list[Stack]) -> np.ndarray:
        """Whether each move's parent is open. -> (len(stacks), moves)"""
        counts = np.array([[*map(stack.count, self.labels)] for stack in stacks], np.int16)
        return counts[:, self.parents] >= self.nths


class TreeDecoder:
    """Allows one possible move for each word, and then only END. TOP is always open."""

    def __init__(self, decoder: Decoder, moves: Moves, words: np.ndarray) -> None:
        """words: (B,) how many each sentence has"""
        self.decoder, self.moves, self.words_left = decoder, moves, words
        self.stacks = [[START_STACK] for _ in words]  # of each hypothesis of each sentence

    def step(self, tokens: np.ndarray) -> Array:
        self.stacks = [
            [self.after(stack, token) for stack, token in zip(stacks, row, strict=True)]
            for stacks, row in zip(self.stacks, tokens.tolist(), strict=True)
        ]
        allowed = np.zeros((*tokens.shape, len(self.moves.model_ids)), bool)
        possible = self.moves.possible([stack for stacks in self.stacks for stack in stacks])
        allowed[:, :, FIRST_MOVE:] = possible.reshape(*tokens.shape, -1)
        allowed[self.words_left == 0] = np.arange(allowed.shape[-1]) == END
        self.words_left = self.words_left - 1

        logits = self.decoder.step(np.where(tokens == START, START, self.moves.model_ids[tokens]))
        xp = array_module(logits)
        logits = logits.take(xp.asarray(self.moves.model_ids), axis=-1)
        return xp.where(xp.asarray(allowed), logits, logits.dtype.type(-np.inf))

    def after(self, stack: Stack, token: int) -> Stack:
        # A beam wider than the choice is filled up with forbidden tokens, which can never win.
        possible = token >= FIRST_MOVE and self.moves[token].depth(stack)
        return self.moves[token].after(stack) if possible else stack

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.decoder.select(sentences, parents)
        self.words_left = self.words_left[sentences]
        self.stacks = [
            [self.stacks[sentence][parent] for parent in row]
            for sentence, row in zip(sentences.tolist(), parents.tolist(), strict=True)
        ]
