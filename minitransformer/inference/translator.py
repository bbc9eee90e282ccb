"""Text in, text out: a model with its tokenizer and a search."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import sentencex

from minitransformer.data.languages import code_of, split_languages
from minitransformer.data.tokenizer import END, Tokenizer, encode_cropped
from minitransformer.inference.chunks import arriving_chunks
from minitransformer.inference.input_notes import InputNotes
from minitransformer.inference.loading import load_run
from minitransformer.inference.scored import Translation, best_combinations, joined, scored
from minitransformer.inference.searching import (
    BATCH_BUDGET,
    EXTRA_LENGTH,
    best_outputs,
    even_batches,
    n_best_outputs,
    random_outputs,
    with_end,
)
from minitransformer.kernels.cpu.threads import core_count
from minitransformer.kernels.devices import Device
from minitransformer.messages import UserError, note
from minitransformer.nn import Transformer
from minitransformer.pieces import Table
from minitransformer.runs.architecture import TRANSFORMER, Architecture
from minitransformer.runs.folder import RunConfig, model_folder, read_config
from minitransformer.runs.settings import Settings
from minitransformer.search.sampling import Sampling

__all__ = ["BATCH_BUDGET", "EXTRA_LENGTH", "Translator", "even_batches", "translate"]

MAX_N_BEST = 100
NO_SPACE_BETWEEN_SENTENCES = {"zh", "yue", "ja"}


class Source(NamedTuple):
    """What is translated as a whole: a line, or one of its sentences."""

    line: int  # its number in the input
    sentence: int  # its place in the line
    ids: list[int]


@dataclass
class Translator:
    """Use Translator.load(); the fields are for looking at."""

    model: Transformer
    tokenizer: Tokenizer
    settings: Settings
    device: Device
    table: Table
    config: RunConfig | None = None  # of its run folder, if it was loaded from one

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
        fields = load_run(model, device, own, trust_code, architecture)
        return cls(*fields, config=read_config(model_folder(model), architecture)[0])

    @property
    def languages(self) -> tuple[str, str]:
        """The source's and the target's two-letter codes, or blanks if they are not known."""
        if self.config is None:
            return "", ""
        source, target = split_languages(self.config.langs)
        return code_of(source), code_of(target)

    @property
    def phrasebook(self) -> str | None:
        """The name of the generated phrasebook, if that is all that the model has learned from."""
        config = self.config
        if (
            not config
            or config.more_data
            or config.init
            or not config.data.startswith("phrasebook")
        ):
            return None  # and no other model waits for the phrasebook to be imported
        from minitransformer.data.phrasebook import NAMES

        return config.data if config.data in NAMES else None

    @property
    def threads(self) -> int:
        return (self.settings.threads or core_count()) if self.device.name == "cpu" else 1

    def translate(
        self,
        lines: Sequence[str],
        *,
        beam: int | None = None,
        alpha: float | None = None,
        sampling: Sampling | None = None,
        split_sentences: bool = False,
        name: str = "input",
        first_line: int = 1,
    ) -> list[str]:
        """One translation for each line. Blank lines stay blank; long ones are cropped.

        beam and alpha default to the model's own. With `sampling`, translations are drawn at
        random. The warnings call the lines `name`.
        """
        self.search_settings(beam, alpha, sampling)
        sources = self._sources(lines, split_sentences, name, first_line)
        if sampling is None:
            outputs = self.search([source.ids for source in sources], beam=beam, alpha=alpha)
        else:
            outputs = self._sample(sources, sampling, draw=0)
        texts: list[list[str]] = [[] for _ in lines]
        for source, text in zip(sources, self.tokenizer.decode(outputs), strict=True):
            texts[source.line - first_line].append(text)
        return list(map(self._sentence_space.join, texts))

    def n_best(
        self,
        lines: Sequence[str],
        n: int = 1,
        *,
        beam: int | None = None,
        alpha: float | None = None,
        sampling: Sampling | None = None,
        split_sentences: bool = False,
        name: str = "input",
        first_line: int = 1,
    ) -> list[list[Translation]]:
        """For each line, the n best different translations with their scores, or n random ones.

        The first is the one that `translate` gives. A blank line has none.
        """
        settings = self.search_settings(beam, alpha, sampling, n)
        sources = self._sources(lines, split_sentences, name, first_line)
        if sampling is None:
            outputs = n_best_outputs(self, [source.ids for source in sources], settings, n)
        else:
            draws = [self._sample(sources, sampling, draw) for draw in range(n)]
            outputs = [list(each) for each in zip(*draws, strict=True)]
        pairs = [(s.ids, ids) for s, found in zip(sources, outputs, strict=True) for ids in found]
        targets = [with_end(*pair, settings) for pair in pairs]
        translations = iter(scored(self, [pair[0] for pair in pairs], targets, settings.alpha))

        by_line: list[list[list[Translation]]] = [[] for _ in lines]
        for source, found in zip(sources, outputs, strict=True):
            by_line[source.line - first_line].append([next(translations) for _ in found])
        results = []
        for lists in by_line:
            ways = (
                best_combinations(lists, n) if lists and not sampling else zip(*lists, strict=True)
            )
            results.append([joined(way, self._sentence_space) for way in ways])
        if short := sum(0 < len(found) < n for found in results):
            note(f"The search found fewer than {n} different translations of {short:,} line(s).")
        return results

    def score(
        self,
        sources: Sequence[str],
        targets: Sequence[str],
        *,
        alpha: float | None = None,
        first_line: int = 1,
    ) -> list[Translation]:
        """How likely the model finds each target as the translation of its source."""
        if isinstance(sources, str) or isinstance(targets, str):
            raise TypeError("score takes two lists of lines: write score([source], [target]).")
        if len(sources) != len(targets):
            raise UserError(f"{len(sources):,} sources, but {len(targets):,} targets.")
        settings = self.search_settings(None, alpha)
        source_ids = self.encode_sources(sources, "source", first_line)
        target_ids = encode_cropped(
            self.tokenizer, targets, settings.max_length, what="target", first_line=first_line
        )
        return scored(self, source_ids, target_ids, settings.alpha)

    def stream(
        self,
        lines: Iterable[str],
        *,
        beam: int | None = None,
        alpha: float | None = None,
        sampling: Sampling | None = None,
        split_sentences: bool = False,
    ) -> Iterator[str]:
        """Translate lines as they arrive, in order, holding only a bounded number at a time."""
        self.search_settings(beam, alpha, sampling)  # refuse bad ones before waiting for input
        for first_line, chunk in self.chunks(lines, split_sentences):
            yield from self.translate(
                chunk,
                beam=beam,
                alpha=alpha,
                sampling=sampling,
                split_sentences=split_sentences,
                first_line=first_line,
            )

    def chunks(
        self, lines: Iterable[str], split_sentences: bool = False
    ) -> Iterator[tuple[int, list[str]]]:
        """Each chunk with the number of its first line, after any warning about its text."""
        first_line, notes = 1, InputNotes(self, split_sentences)
        for chunk in arriving_chunks(lines):
            notes.check(chunk, first_line)
            yield first_line, chunk
            first_line += len(chunk)

    def sentences(self, line: str) -> list[str]:
        """A line's sentences, by the rules and abbreviations of the source language."""
        return [each.strip() for each in sentencex.segment(self.languages[0], line) if each.strip()]

    def encode_sources(
        self, lines: Sequence[str], name: str = "input", first_line: int = 1
    ) -> list[list[int]]:
        """Each line as the model reads it: ids that end with END, at most max_length of them."""
        if corpus := self.phrasebook:  # which has each word in one capitalisation only
            from minitransformer.data.phrasebook import respell

            language = self.languages[0]
            lines = [respell(line, corpus, language) for line in lines]
        longest = self.settings.max_length
        return encode_cropped(self.tokenizer, lines, longest, what=name, first_line=first_line)

    def search(
        self, sources: list[list[int]], *, beam: int | None = None, alpha: float | None = None
    ) -> list[list[int]]:
        """The output ids for sources that end with END. Beam 1 is greedy search."""
        return best_outputs(self, sources, self.search_settings(beam, alpha))

    def search_settings(
        self, beam: int | None, alpha: float | None, sampling: Sampling | None = None, n: int = 1
    ) -> Settings:
        """The model's settings with these changes. What does not go together is refused."""
        given = {"beam": beam, "alpha": alpha}
        settings = self.settings.changed({k: v for k, v in given.items() if v is not None})
        if not 1 <= n <= MAX_N_BEST:
            raise UserError(f"--n-best {n}: it must be from 1 to {MAX_N_BEST}.")
        if sampling is not None and beam not in (None, 1):
            raise UserError("Sampling uses no beam. Leave out --beam, or the flags that sample.")
        if sampling is None and n > 1 and settings.beam == 1:
            raise UserError("Greedy search finds one translation. For --n-best, add --beam 4.")
        return settings

    @property
    def _sentence_space(self) -> str:
        return "" if self.languages[1] in NO_SPACE_BETWEEN_SENTENCES else " "

    def _sources(self, lines: Sequence[str], split: bool, name: str, first: int) -> list[Source]:
        """All that is to be translated, without what is blank."""
        if isinstance(lines, str):
            raise TypeError("translate takes a list of lines: write translate([line]).")
        if split:
            sources = [
                Source(number, place, self.encode_sources([sentence], name, number)[0])
                for number, line in enumerate(lines, first)
                for place, sentence in enumerate(self.sentences(line))
            ]
        else:
            encoded = enumerate(self.encode_sources(lines, name, first), first)
            sources = [Source(number, 0, ids) for number, ids in encoded]
        return [source for source in sources if source.ids != [END]]

    def _sample(self, sources: list[Source], sampling: Sampling, draw: int) -> list[list[int]]:
        rngs = [sampling.generator(source.line, source.sentence, draw) for source in sources]
        return random_outputs(self, [source.ids for source in sources], sampling, rngs)


def sampling_from(
    temperature: float | None, top_k: int | None, top_p: float | None, seed: int | None
) -> Sampling | None:
    """What the four flags ask for. Any of the first three turns sampling on."""
    if (temperature, top_k, top_p) != (None, None, None):
        return Sampling(1.0 if temperature is None else temperature, top_k, top_p, seed or 0)
    if seed is not None:
        note("Warning: --seed changes only sampling. To sample, add --temperature 1.")
    return None


def translate(
    text: str | Sequence[str],
    model: str | Path | None = None,
    *,
    beam: int | None = None,
    alpha: float | None = None,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    seed: int | None = None,
    split_sentences: bool = False,
    device: str = "auto",
    own: Table | None = None,
    trust_code: bool = False,
) -> str | list[str]:
    """Translate a string, line for line, or a list of lines. The default is the shipped model."""
    sampling = sampling_from(temperature, top_k, top_p, seed)
    translator = Translator.load(model, device=device, own=own, trust_code=trust_code)
    lines = text.split("\n") if isinstance(text, str) else text
    InputNotes(translator, split_sentences).check(lines)
    translations = translator.translate(
        lines, beam=beam, alpha=alpha, sampling=sampling, split_sentences=split_sentences
    )
    return "\n".join(translations) if isinstance(text, str) else translations
