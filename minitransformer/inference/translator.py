"""Text in, text out: a model with its tokenizer and a search."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import no_grad
from minitransformer.data.batches import token_batches
from minitransformer.data.tokenizer import END, Tokenizer, encode_cropped
from minitransformer.inference.chunks import arriving_chunks
from minitransformer.inference.loading import load_run
from minitransformer.kernels.cpu.beam import searches_in_runs
from minitransformer.kernels.cpu.threads import core_count, map_in_threads
from minitransformer.kernels.devices import Device
from minitransformer.nn import Tokens, Transformer
from minitransformer.pieces import Table
from minitransformer.runs.architecture import TRANSFORMER, Architecture
from minitransformer.runs.settings import Settings
from minitransformer.search import beam_search, greedy_search, start_decoding

EXTRA_LENGTH = 50  # an output may be this much longer than its input (section 6.1)
# Source tokens times hypotheses, in one batch.
BATCH_BUDGET = {"cpu": 5000, "cuda": 50_000}
# A small model's cache leaves room for more, which spreads Python's cost for each step.
SMALL_MODEL_BUDGET, SMALL_MODEL = 12_000, 512  # layers times d_model
IN_RUNS_BUDGET = 48_000  # for a small model whose search never holds all the logits at once
FEWEST_TOKENS = 256  # that are worth another thread


@dataclass
class Translator:
    """Use Translator.load(); the fields are for looking at."""

    model: Transformer
    tokenizer: Tokenizer
    settings: Settings
    device: Device
    table: Table

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        *,
        device: str = "auto",
        own: Table | None = None,
        trust_code: bool = False,
        architecture: Architecture = TRANSFORMER,
    ) -> "Translator":
        """Open a run folder, or else the shipped model. `own` names pieces to run in our place.

        A run that was trained with code of its own needs that code: as `own`, or with
        `trust_code`, which runs the copy in its folder.
        """
        return cls(*load_run(model, device, own, trust_code, architecture))

    @property
    def threads(self) -> int:
        return (self.settings.threads or core_count()) if self.device.name == "cpu" else 1

    def translate(
        self,
        lines: Sequence[str],
        *,
        beam: int | None = None,
        alpha: float | None = None,
        name: str = "input",
        first_line: int = 1,
    ) -> list[str]:
        """One translation for each line. Blank lines stay blank; long ones are cropped.

        beam and alpha default to the model's own. The warnings call the lines `name`.
        """
        if isinstance(lines, str):
            raise TypeError("translate takes a list of lines: write translate([line]).")
        longest = self.settings.max_length
        sources = encode_cropped(self.tokenizer, lines, longest, what=name, first_line=first_line)
        return self.tokenizer.decode(self.search(sources, beam=beam, alpha=alpha))

    def stream(
        self, lines: Iterable[str], *, beam: int | None = None, alpha: float | None = None
    ) -> Iterator[str]:
        """Translate lines as they arrive, in order, holding only a bounded number at a time."""
        self._search_settings(beam, alpha)  # refuse bad ones before waiting for input
        done = 0
        for chunk in arriving_chunks(lines):
            yield from self.translate(chunk, beam=beam, alpha=alpha, first_line=done + 1)
            done += len(chunk)

    def search(
        self, sources: list[list[int]], *, beam: int | None = None, alpha: float | None = None
    ) -> list[list[int]]:
        """The output ids for sources that end with END. Beam 1 is greedy search."""
        settings = self._search_settings(beam, alpha)
        wanted = [index for index, source in enumerate(sources) if source != [END]]
        lengths = np.array([len(sources[index]) for index in wanted], int)

        def search_batch(batch: np.ndarray) -> list[list[int]]:
            source = Tokens.of([sources[wanted[index]] for index in batch], self.device.xp)
            limits = np.minimum(lengths[batch] + EXTRA_LENGTH, settings.max_length)
            decoder = start_decoding(self.model, source)
            if settings.beam == 1:
                return greedy_search(decoder, limits)
            return beam_search(decoder, limits, settings.beam, settings.alpha)

        with pieces.using(self.table), no_grad():
            batches = even_batches(lengths, self._batch_tokens(settings), self.threads)
            results = map_in_threads(search_batch, batches, self.threads)
        outputs: list[list[int]] = [[] for _ in sources]
        for batch, found in zip(batches, results, strict=True):
            for index, output in zip(batch, found, strict=True):
                outputs[wanted[index]] = output
        return outputs

    def _batch_tokens(self, settings: Settings) -> int:
        room = BATCH_BUDGET[self.device.name]
        if settings.layers * settings.d_model <= SMALL_MODEL:
            in_runs = settings.beam > 1 and searches_in_runs(self.table)
            room = max(room, IN_RUNS_BUDGET if in_runs else SMALL_MODEL_BUDGET)
        return room // max(settings.beam, 2)

    def _search_settings(self, beam: int | None, alpha: float | None) -> Settings:
        given = {"beam": beam, "alpha": alpha}
        return self.settings.changed({k: v for k, v in given.items() if v is not None})


def even_batches(lengths: np.ndarray, budget: int, threads: int) -> list[np.ndarray]:
    """Batches in sets of like cost, one for each thread, so that none is left working alone."""
    batches = []
    for group in token_batches(lengths, budget * threads)[::-1]:
        padded = len(group) * int(lengths[group].max())
        hands = min(threads, len(group), math.ceil(padded / min(FEWEST_TOKENS, budget)))
        batches += [group[hand::hands] for hand in range(hands)]
    return batches


def translate(
    text: str | Sequence[str],
    model: str | Path | None = None,
    *,
    beam: int | None = None,
    alpha: float | None = None,
    device: str = "auto",
) -> str | list[str]:
    """Translate a string, line for line, or a list of lines. The default is the shipped model."""
    translator = Translator.load(model, device=device)
    if isinstance(text, str):
        return "\n".join(translator.translate(text.split("\n"), beam=beam, alpha=alpha))
    return translator.translate(text, beam=beam, alpha=alpha)
