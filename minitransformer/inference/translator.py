"""Text in, text out: a model with its tokenizer and a search."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from minitransformer.data.readers.direction import check_model_languages
from minitransformer.data.tokenizer import END
from minitransformer.inference.chunks import arriving_chunks
from minitransformer.inference.input_notes import warn_of_cut_outputs, warn_of_unseen_text
from minitransformer.inference.loading import Loaded, encoded, load_run
from minitransformer.inference.parts import (
    Part,
    SearchResult,
    by_line,
    join_results,
    join_texts,
    parts_of,
)
from minitransformer.inference.scored import Translation, best_combinations, scored
from minitransformer.inference.searching import (
    best_outputs,
    n_best_outputs,
    random_outputs,
    with_end,
)
from minitransformer.messages import UserError, note
from minitransformer.models.folder import for_languages
from minitransformer.pieces import Table
from minitransformer.runs.architecture import TRANSFORMER, Architecture
from minitransformer.runs.folder import model_folder, read_config
from minitransformer.runs.settings import Settings
from minitransformer.search.sampling import Sampling

MAX_N_BEST = 100


class Translator(Loaded):
    """Use Translator.load(); the fields are for looking at."""

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        *,
        langs: str | None = None,
        device: str = "auto",
        own: Table | None = None,
        trust_code: bool = False,
        architecture: Architecture = TRANSFORMER,
    ) -> "Translator":
        """Open a run folder, a published model or else the shipped one.

        `langs` chooses a published model's direction, and `own` names pieces to run in our place.
        A run that was trained with code of its own needs that code: as `own`, or with
        `trust_code`, which runs the copy in its folder.
        """
        config, tokenizer = read_config(model_folder(model), architecture, langs)
        check_model_languages(config.langs, langs)
        tokenizer = for_languages(tokenizer, config.langs)
        transformer, _, settings, chosen, table = load_run(
            model, device, own, trust_code, architecture
        )
        return cls(transformer, tokenizer, settings, chosen, table, config)

    def translate(
        self,
        lines: Sequence[str],
        *,
        beam: int | None = None,
        alpha: float | None = None,
        sampling: Sampling | None = None,
        split_sentences: bool | None = None,
        name: str = "input",
        first_line: int = 1,
    ) -> list[str]:
        """One translation for each line. Blank lines stay blank.

        A line goes in parts where it has more sentences, or longer ones, than the training lines.
        With split_sentences=True each sentence goes alone, and with False any line that fits in
        max_length goes whole. beam and alpha default to the model's own. With `sampling`,
        translations are drawn at random. The warnings call the lines `name`.
        """
        self.search_settings(beam, alpha, sampling)
        parts = parts_of(self, lines, split_sentences, first_line)
        if sampling is None:
            outputs = self.search([part.ids for part in parts], beam=beam, alpha=alpha)
        else:
            outputs = self._sample(parts, sampling, draw=0)
        ended = (with_end(self, p.ids, ids) for p, ids in zip(parts, outputs, strict=True))
        cut = [part.line for part, ids in zip(parts, ended, strict=True) if ids[-1] != END]
        warn_of_cut_outputs(name, cut)
        texts = iter(self.tokenizer.decode(outputs))
        return [
            join_texts(self, line, [next(texts) for _ in line])
            for line in by_line(parts, len(lines), first_line)
        ]

    def n_best(
        self,
        lines: Sequence[str],
        n: int = 1,
        *,
        beam: int | None = None,
        alpha: float | None = None,
        sampling: Sampling | None = None,
        split_sentences: bool | None = None,
        name: str = "input",
        first_line: int = 1,
    ) -> list[list[SearchResult]]:
        """For each line, the n best different translations with their scores, or n random ones.

        The first is the one that `translate` gives. A blank line has none.
        """
        settings = self.search_settings(beam, alpha, sampling, n)
        parts = parts_of(self, lines, split_sentences, first_line)
        candidates = iter(self.candidates(parts, n, settings, sampling))
        results = []
        for line in by_line(parts, len(lines), first_line):
            lists = [next(candidates) for _ in line]
            ways = (
                best_combinations(lists, n) if lists and not sampling else zip(*lists, strict=True)
            )
            results.append([join_results(self, line, way) for way in ways])
        numbered = enumerate(results, first_line)
        warn_of_cut_outputs(name, [at for at, found in numbered if any(e.cut for e in found)])
        if short := sum(0 < len(found) < n for found in results):
            note(f"The search found fewer than {n} different translations of {short:,} line(s).")
        return results

    def candidates(
        self, parts: list[Part], n: int, settings: Settings, sampling: Sampling | None = None
    ) -> list[list[Translation]]:
        """For each part, its n best translations, or n random ones."""
        if sampling is None:
            outputs = n_best_outputs(self, [part.ids for part in parts], settings, n)
        else:
            draws = [self._sample(parts, sampling, draw) for draw in range(n)]
            outputs = [list(each) for each in zip(*draws, strict=True)]
        pairs = [(p.ids, ids) for p, found in zip(parts, outputs, strict=True) for ids in found]
        targets = [with_end(self, *pair) for pair in pairs]
        translations = iter(scored(self, [pair[0] for pair in pairs], targets, settings.alpha))
        return [[next(translations) for _ in found] for found in outputs]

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
        source_ids, target_ids = self.encode(sources), self.encode_targets(targets)
        for number, pair in enumerate(zip(source_ids, target_ids, strict=True), first_line):
            for side, ids in zip(("source", "target"), pair, strict=True):
                self.check_fits(ids, f"Line {number} of the {side}")
        return scored(self, source_ids, target_ids, settings.alpha)

    def stream(
        self,
        lines: Iterable[str],
        *,
        beam: int | None = None,
        alpha: float | None = None,
        sampling: Sampling | None = None,
        split_sentences: bool | None = None,
    ) -> Iterator[str]:
        """Translate lines as they arrive, in order, holding only a bounded number at a time."""
        self.search_settings(beam, alpha, sampling)  # refuse bad ones before waiting for input
        for first_line, chunk in self.chunks(lines):
            yield from self.translate(
                chunk,
                beam=beam,
                alpha=alpha,
                sampling=sampling,
                split_sentences=split_sentences,
                first_line=first_line,
            )

    def chunks(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Each chunk with the number of its first line, after any warning about its text."""
        first_line = 1
        for chunk in arriving_chunks(lines):
            warn_of_unseen_text(self, chunk, first_line)
            yield first_line, chunk
            first_line += len(chunk)

    def encode_targets(self, targets: Sequence[str]) -> list[list[int]]:
        return encoded(self.tokenizer, targets)

    def check_fits(self, ids: list[int], name: str) -> None:
        """For work that cannot be done in parts."""
        if len(ids) > (limit := self.settings.max_length):
            raise UserError(
                f"{name} has {len(ids):,} tokens, and this model takes at most {limit:,} "
                "(its max_length). Cut it into shorter sentences."
            )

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

    def _sample(self, parts: list[Part], sampling: Sampling, draw: int) -> list[list[int]]:
        rngs = [sampling.generator(part.line, part.place, draw) for part in parts]
        return random_outputs(self, [part.ids for part in parts], sampling, rngs)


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
    langs: str | None = None,
    beam: int | None = None,
    alpha: float | None = None,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    seed: int | None = None,
    split_sentences: bool | None = None,
    device: str = "auto",
    own: Table | None = None,
    trust_code: bool = False,
) -> str | list[str]:
    """Translate a string, line for line, or a list of lines. The default is the shipped model."""
    sampling = sampling_from(temperature, top_k, top_p, seed)
    translator = Translator.load(model, langs=langs, device=device, own=own, trust_code=trust_code)
    lines = text.split("\n") if isinstance(text, str) else text
    warn_of_unseen_text(translator, lines)
    translations = translator.translate(
        lines, beam=beam, alpha=alpha, sampling=sampling, split_sentences=split_sentences
    )
    return "\n".join(translations) if isinstance(text, str) else translations
