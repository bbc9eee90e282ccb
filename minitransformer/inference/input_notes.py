"""Warnings about input that a model is bound to translate badly, though fluently."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from minitransformer.messages import note

if TYPE_CHECKING:
    from minitransformer.inference.translator import Translator

MAX_LINES_NAMED = 5  # of those that arrive together
MAX_ITEMS_NAMED = 10
CHARACTERS_PER_TOKEN = 16  # the longest subword: text beyond max_length times this is never read
# Punctuation with more text after it. Without any, the sentence splitter need not be loaded.
MAY_HOLD_SEVERAL = re.compile(r"[^\w\s,'-]\s*\w")


def never_seen(translator: "Translator", lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The index of each line that has something the training text lacked, and what that is.

    A phrasebook has a list of its words. Of any other corpus, only the characters are known.
    """
    corpus, language = translator.phrasebook, translator.languages[0]
    if corpus:
        from minitransformer.data.phrasebook import unknown_words
    unseen = set(translator.tokenizer.unseen_characters(lines))
    for index, line in enumerate(lines):
        if corpus and (words := unknown_words(line, corpus, language)):
            yield (
                index,
                f"the model never saw {listed('word', words)}: it knows only the phrasebook.",
            )
        elif not unseen.isdisjoint(line):
            characters = [character for character in dict.fromkeys(line) if character in unseen]
            yield index, f"the model never saw {listed('character', characters)}."


def listed(kind: str, items: list[str]) -> str:
    # repr shows a character that is invisible as its code.
    names = ", ".join(repr(item[:40]) for item in items[:MAX_ITEMS_NAMED])
    more = f" and {len(items) - MAX_ITEMS_NAMED:,} more" if len(items) > MAX_ITEMS_NAMED else ""
    return f"the {kind}{'s' if len(items) > 1 else ''} {names}{more}"


class InputNotes:
    """Looks at the lines of one input, a chunk at a time."""

    def __init__(self, translator: "Translator", split_sentences: bool) -> None:
        self.translator, self.split_sentences = translator, split_sentences
        self.advised_splitting = split_sentences

    def check(self, lines: Sequence[str], first_line: int = 1) -> None:
        if not self.split_sentences:
            read = self.translator.settings.max_length * CHARACTERS_PER_TOKEN
            lines = [line[:read] for line in lines]
        problems = list(never_seen(self.translator, lines))
        for index, problem in problems[:MAX_LINES_NAMED]:
            note(f"Warning: line {first_line + index}: {problem}")
        if (more := len(problems) - MAX_LINES_NAMED) > 0:
            note(f"Warning: {more:,} more line(s) have text that the model never saw.")
        for number, line in enumerate(lines, first_line):
            if self.advised_splitting or not MAY_HOLD_SEVERAL.search(line):
                continue
            if len(self.translator.sentences(line)) > 1:
                self.advised_splitting = True
                note(
                    f"Line {number} holds several sentences. A model that learned single ones may "
                    "fuse or drop them: add --split-sentences."
                )
