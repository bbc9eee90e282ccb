"""Cutting lines into parts like those that a model was trained on, and joining its outputs.

Given three sentences, a model that learned single ones writes one, and so loses the others.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from minitransformer.data.splitting import (
    CLAUSE_MARKS,
    anywhere,
    between_clauses,
    without_conjunction,
)
from minitransformer.data.tokenizer import END
from minitransformer.inference.loading import Loaded
from minitransformer.inference.scored import Translation, joined

NO_SPACE_BETWEEN_SENTENCES = {"zh", "yue", "ja"}
ASCII_MARKS = str.maketrans("，、；：،؛", ",,;:,;")


class Part(NamedTuple):
    """What is translated as a whole: a line, some of its sentences, or some clauses of one."""

    line: int  # its number in the input
    place: int  # among the parts of that line
    text: str
    ids: list[int]
    before: str | None = None  # if it continues a sentence: the conjunction to write first, or ""
    after: str | None = None  # if its sentence goes on: the mark to write after it, or ""


@dataclass(frozen=True)
class SearchResult(Translation):
    cut: bool = False  # whether the output of any part reached the length limit before it ended


def parts_of(
    translator: Loaded, lines: Sequence[str], split_sentences: bool | None, first_line: int
) -> list[Part]:
    """All that is to be translated, without what is blank."""
    if isinstance(lines, str):
        raise TypeError("translate takes a list of lines: write translate([line]).")
    cutter, parts = Cutter(translator, every_sentence=bool(split_sentences)), []
    encoded = zip(lines, translator.encode(lines), strict=True)
    for number, (line, ids) in enumerate(encoded, first_line):
        if split_sentences is False and len(ids) <= translator.settings.max_length:
            found = [Part(0, 0, line, ids)]
        else:
            found = list(cutter.parts(line, ids))
        parts += [part._replace(line=number, place=place) for place, part in enumerate(found)]
    return [part for part in parts if part.ids != [END]]


class Cutter:
    """Cuts one line at a time: at line breaks, then between sentences, then inside them."""

    def __init__(self, translator: Loaded, every_sentence: bool) -> None:
        trained, room = translator.training_lines, translator.settings.max_length
        self.translator, self.language = translator, translator.languages[0]
        self.sentences = 1 if every_sentence else trained.sentences
        self.longest, self.long = min(trained.longest_input, room), min(trained.long_input, room)
        # A part leaves room within max_length for a translation that is longer than it.
        self.usual = min(trained.usual_tokens, 2 * room // 3)
        self.longest_part = min(trained.long_input, 2 * room // 3)

    def parts(self, line: str, ids: list[int]) -> Iterator[Part]:
        for row in line.split("\n"):
            whole = Part(0, 0, line, ids) if row == line else self._part(row)
            yield from self._of_sentences(whole, self.translator.sentences(row))

    def _part(self, text: str, before: str | None = None, after: str | None = None) -> Part:
        return Part(0, 0, text, self.translator.encode([text])[0], before, after)

    def _of_sentences(self, whole: Part, sentences: list[str]) -> Iterator[Part]:
        if len(sentences) > self.sentences or (sentences[1:] and len(whole.ids) > self.longest):
            size = min(self.sentences, math.ceil(len(sentences) / 2))
            for start in range(0, len(sentences), size):
                group = sentences[start : start + size]
                yield from self._of_sentences(
                    self._part(space_in(self.language).join(group)), group
                )
        elif len(whole.ids) > self.longest:
            yield from self._of_clauses(whole, self.longest_part)
        elif len(whole.ids) > self.long and len(sentences) == 1:  # worth only a harmless cut
            yield from self._of_clauses(whole, self.longest)
        else:
            yield whole

    def _of_clauses(self, part: Part, most_tokens: int) -> Iterator[Part]:
        """Halve it between main clauses down to the usual length, and anywhere to most_tokens."""
        text = part.text.strip()
        cut = between_clauses(text, self.language) if len(part.ids) > self.usual else None
        if cut is None and len(part.ids) > most_tokens:
            cut = anywhere(text, self.language)
        if cut is None:
            yield part
            return
        first, second = text[:cut].rstrip(), text[cut:].lstrip()
        mark = first[-1] if first[-1] in CLAUSE_MARKS else ""
        # A model that never saw a line begin with "and" invents something to stand before it.
        # So that word is translated from a list.
        conjunction, second = without_conjunction(second, *self.translator.languages)
        yield from self._of_clauses(self._part(first, part.before, mark), most_tokens)
        yield from self._of_clauses(self._part(second, conjunction, part.after), most_tokens)


def by_line(parts: list[Part], lines: int, first_line: int) -> list[list[Part]]:
    """The parts of each line. A blank one has none."""
    grouped: list[list[Part]] = [[] for _ in range(lines)]
    for part in parts:
        grouped[part.line - first_line].append(part)
    return grouped


def space_in(language: str) -> str:
    return "" if language in NO_SPACE_BETWEEN_SENTENCES else " "


def join_texts(translator: Loaded, parts: Sequence[Part], outputs: Sequence[str]) -> str:
    """The parts' outputs as one text, which breaks its lines where the input does."""
    lines: dict[int, list[str]] = {}
    for part, output in zip(parts, outputs, strict=True):
        lines.setdefault(part.line, []).append(_in_its_sentence(translator, part, output))
    return "\n".join(map(space_in(translator.languages[1]).join, lines.values()))


def join_results(
    translator: Loaded, parts: Sequence[Part], outputs: Sequence[Translation]
) -> SearchResult:
    text = join_texts(translator, parts, [each.text for each in outputs])
    cut = any(each.ids[-1] != END for each in outputs)
    return SearchResult(**vars(replace(joined(outputs, ""), text=text)), cut=cut)


def _in_its_sentence(translator: Loaded, part: Part, output: str) -> str:
    """A model writes a clause as if it were a sentence, so undo its capital and its full stop."""
    if part.before is not None:
        word = output.partition(" ")[0]
        # Names and German nouns keep their capitals: the vocabulary lacks them in lower case.
        if len(word) > 1 and len(translator.tokenizer.encode([word.lower()])[0]) == 1:
            output = output[0].lower() + output[1:]
        output = f"{part.before} {output}".lstrip()
    if part.after is not None and not part.text.endswith((".", "。")):
        if output.endswith("。"):
            return output[:-1] + ("，" if part.after else "")
        if output.endswith("."):
            return output[:-1] + part.after.translate(ASCII_MARKS)
    return output
