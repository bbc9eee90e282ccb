"""Which rows of the cache each hypothesis attends to: those that its ancestors wrote.

A sentence's hypotheses share most of their prefix, so they share one list of rows, and each has a
mask over it. Reordering the beam permutes the masks, and no key or value ever moves. A row that
no hypothesis descends from leaves its list, and is reused.
"""

import numpy as np


class Ancestry:
    def __init__(self, sentences: int) -> None:
        self.rows = np.empty((sentences, 0), np.intp)  # (B, S), padded with row 0
        self.sees = np.empty((sentences, 1, 0), bool)  # (B, K, S)
        self.lengths = np.zeros(sentences, np.intp)  # (B,) of the lists, without their padding

    def extend(self) -> np.ndarray:
        """Give each hypothesis a row of its own: the lowest ones that are free. -> (B, K)"""
        sentences, beam, _ = self.sees.shape
        taken = np.zeros(self.lengths.sum() + sentences * beam, bool)
        listed = self.rows[np.arange(self.rows.shape[1]) < self.lengths[:, None]]
        taken[listed[listed < len(taken)]] = True
        new = np.flatnonzero(~taken)[: sentences * beam].reshape(sentences, beam)
        itself = np.broadcast_to(np.eye(beam, dtype=bool), (sentences, beam, beam))
        self.rows = np.concatenate([new, self.rows], axis=1)
        self.sees = np.concatenate([itself, self.sees], axis=2)
        self.lengths += beam
        return new

    def select(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        sees = self.sees[sentences[:, None], parents]
        needed = sees.any(axis=1)
        self.lengths = needed.sum(axis=1)
        kept = np.arange(self.lengths.max(initial=0)) < self.lengths[:, None]
        rows, self.rows = self.rows[sentences], np.zeros(kept.shape, np.intp)
        self.rows[kept] = rows[needed]
        self.sees = np.zeros((*parents.shape, kept.shape[1]), bool)
        for hypothesis in range(parents.shape[1]):
            self.sees[:, hypothesis][kept] = sees[:, hypothesis][needed]
