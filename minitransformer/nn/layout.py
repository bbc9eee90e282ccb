"""Packed tokens: sentences laid end to end, with no padding between them.

Activations are (N, D), one row for each real token. Most layers treat the rows alike. Only
positions and attention must know where sentences begin and end, and a Layout tells them.
"""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from minitransformer.backend import Array
from minitransformer.pieces import piece

START = -1  # the decoder's first input: not a token of the vocabulary, but a zero vector


@dataclass(frozen=True)
class Layout:
    """Where B sentences lie among N packed rows, and in a grid padded to the longest, T."""

    lengths: Array  # (B,)
    starts: Array  # (B,) each sentence's first row
    positions: Array  # (N,) each row's position in its sentence
    cells: Array  # (N,) each row's cell in the flattened grid
    rows: Array  # (B, T) each cell's row; padding repeats the sentence's last
    real: Array  # (B, T) False for padding

    @staticmethod
    def of(lengths: np.ndarray | list[int], xp: ModuleType = np) -> "Layout":
        """The layout of sentences of these lengths, computed on the host and kept on xp."""
        *arrays, real = pack_layout(np.asarray(lengths))
        lengths, starts, positions, cells, rows = (xp.asarray(a, np.int32) for a in arrays)
        return Layout(lengths, starts, positions, cells, rows, xp.asarray(real))


@piece
def pack_layout(lengths: np.ndarray) -> tuple[np.ndarray, ...]:
    """lengths: (B,) -> the six fields of a Layout, in order."""
    starts = np.cumsum(lengths) - lengths
    places = np.arange(lengths.max())
    real = places < lengths[:, None]
    cells = np.flatnonzero(real)
    rows = starts[:, None] + np.minimum(places, lengths[:, None] - 1)
    return lengths, starts, cells % len(places), cells, rows, real


@dataclass(frozen=True)
class Tokens:
    """Packed sentences: their ids, and their layout."""

    ids: Array  # (N,)
    layout: Layout

    @staticmethod
    def of(sentences: list[list[int]], xp: ModuleType = np) -> "Tokens":
        """From lists of ids, with the arrays on xp."""
        ids = np.concatenate(sentences).astype(np.int32)
        return Tokens(xp.asarray(ids), Layout.of([len(sentence) for sentence in sentences], xp))


@piece
def shift_right(labels: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The decoder's inputs: at each position, the token before the one to predict (3.1).

    labels: (N,) packed sentences; starts: (B,) their first rows -> (N,)
    """
    inputs = np.roll(labels, 1)
    inputs[starts] = START
    return inputs


@dataclass(frozen=True)
class Batch:
    """Sentence pairs for teacher forcing."""

    source: Tokens
    prefix: Tokens  # what the decoder reads
    labels: Array  # (N,) what it should predict

    @staticmethod
    def of(sources: list[list[int]], targets: list[list[int]], xp: ModuleType = np) -> "Batch":
        """Each sentence is a list of ids that ends with the end token."""
        labels = np.concatenate(targets).astype(np.int32)
        if labels.min() < 0:  # here, since checking labels that are on a GPU would wait for it
            raise ValueError(f"{labels.min()} is no token. Leave padding out of the targets.")
        lengths = np.array([len(target) for target in targets])
        inputs = shift_right(labels, np.cumsum(lengths) - lengths)
        prefix = Tokens(xp.asarray(inputs), Layout.of(lengths, xp))
        return Batch(Tokens.of(sources, xp), prefix, xp.asarray(labels))


@dataclass(frozen=True)
class Scope:
    """The attention mask: each query attends to the keys of its own sentence pair (3.2.3)."""

    queries: Layout
    keys: Layout
    causal: bool = False  # and to none that comes after it
