"""Warnings about lines that a model has translated badly, though fluently."""

from collections.abc import Iterator, Sequence

from minitransformer.inference.loading import Loaded
from minitransformer.messages import note

MAX_LINES_NAMED = 5  # of those that arrive together
MAX_ITEMS_NAMED = 10
CUT_OFF = "the translation was cut off at the length limit, before the model ended it."


def never_seen(translator: Loaded, lines: Sequence[str]) -> Iterator[tuple[int, str]]:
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


def warn_of_unseen_text(translator: Loaded, lines: Sequence[str], first_line: int = 1) -> None:
    problems = list(never_seen(translator, lines))
    for index, problem in problems[:MAX_LINES_NAMED]:
        note(f"Warning: line {first_line + index}: {problem}")
    if (more := len(problems) - MAX_LINES_NAMED) > 0:
        note(f"Warning: {more:,} more line(s) have text that the model never saw.")


def warn_of_cut_outputs(name: str, line_numbers: list[int]) -> None:
    if numbers := list(dict.fromkeys(line_numbers)):
        named = ", line ".join(map(str, numbers[:MAX_ITEMS_NAMED]))
        more = len(numbers) - MAX_ITEMS_NAMED
        note(f"Warning: {name}, line {named}{f' and {more:,} more' if more > 0 else ''}: {CUT_OFF}")
