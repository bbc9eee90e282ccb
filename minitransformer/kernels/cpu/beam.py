"""Same result as search.beam.beam_search, whose loop it runs, with the output projection deferred.

The decoder returns its last states in place of logits. Each block of logits is then made just
as the choice of continuations needs it, and does not have to come back from memory.
"""

import numpy as np

from minitransformer import pieces
from minitransformer.kernels.cpu.cache import RUN_ROWS, InPlaceDecoder, runs, start_decoding
from minitransformer.kernels.cpu.continuations import Continuations, best_of_blocks, in_blocks
from minitransformer.kernels.cpu.threads import map_with_help
from minitransformer.search.cache import Decoder
from minitransformer.search.suppressing import Suppressing


class LateLogits:
    def __init__(self, decoder: InPlaceDecoder, suppressed: np.ndarray) -> None:
        self.step, self.select, self.scale = decoder.advance, decoder.select, decoder.scale
        self.vocabulary, self.weights = len(decoder.head), in_blocks(decoder.head.T, 0)
        self.bias = None if decoder.bias is None else in_blocks(decoder.bias.data[None], 0)
        members, _, groups = self.weights.shape
        padding = np.arange(self.vocabulary, members * groups)
        self.absent = np.divmod(np.concatenate([suppressed, padding]), groups)  # blocks, columns

    def best_continuations(
        self, states: np.ndarray, scores: np.ndarray, count: int, banned: list[int]
    ) -> Continuations:
        parts = map_with_help(
            lambda run: self._best_of_run(states[run], scores[run], count, banned),
            runs(len(scores), scores.size, RUN_ROWS),
        )
        totals, parents, tokens = map(np.concatenate, zip(*parts, strict=True))
        return totals, parents, tokens

    def _best_of_run(
        self, states: np.ndarray, scores: np.ndarray, count: int, banned: list[int]
    ) -> Continuations:
        x, (members, _, groups) = states.reshape(scores.size, -1) * self.scale, self.weights.shape
        blocks = np.empty((members, len(x), groups), x.dtype)

        def project(some: slice) -> None:
            np.matmul(x, self.weights[some], out=blocks[some])
            if self.bias is not None:
                blocks[some] += self.bias[some]
            block, column = self.absent
            here = (some.start <= block) & (block < some.stop)
            blocks[block[here], :, column[here]] = -np.inf

        return best_of_blocks(blocks, project, self.vocabulary, scores, count, banned)


def beam_search(decoder: Decoder, limits: np.ndarray, beam: int, alpha: float) -> list[list[int]]:
    search = pieces.REFERENCES["beam_search"]
    inner, suppressed = decoder, np.zeros(0, int)
    if isinstance(decoder, Suppressing):
        inner, suppressed = decoder.decoder, decoder.tokens
    if not isinstance(inner, InPlaceDecoder):
        return search(decoder, limits, beam, alpha)
    late = LateLogits(inner, suppressed)
    with pieces.only({**pieces.stand_ins(), "best_continuations": late.best_continuations}):
        return search(late, limits, beam, alpha)


def searches_in_runs(table: pieces.Table) -> bool:
    """Whether beam search, with these overrides, never holds the logits of a whole batch."""
    return table.get("beam_search") is beam_search and table.get("start_decoding") is start_decoding
