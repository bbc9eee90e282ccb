"""Whether pairs go from the source language to the target language, judged by their text.

Headings and file names only say what a file should hold. Every reader's pairs pass through
`is_backwards`, and so do those of `evaluate` and `score`. Text that cannot be judged passes as it
is: unknown or closely related languages, toy tasks, one language on both sides, a few words.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from minitransformer.data.languages import code_of, split_languages
from minitransformer.data.readers.identification import Guess, can_identify
from minitransformer.data.readers.notes import quietly
from minitransformer.data.text import Pair
from minitransformer.messages import UserError

SAMPLE_PAIRS = 200
SAMPLED_AMONG = 20_000  # the first pairs of a file
SAMPLE_CHARACTERS = 1_000
# More different trigrams than the words for numbers or dates have.
RICH_VOCABULARY = 300
BOTH_WAYS_ONE_IN = 10

SENTENCE_END = re.compile(r"[.!?…。！？؟।][\"'“”„«»‘’)」\s]*$")
_RECORD = re.compile(r"[\[{(]\s*[\"'].*[\]})]")
_IDENTIFIER = re.compile(r"[!-~]*(\d|_|://|www\.)[!-~]*")
_ATTRIBUTION = "Attribution: tatoeba.org"  # manythings.org's third column


class WrongText(UserError):
    """The pairs are not translations from the one language into the other."""

    def __init__(self, name: str, problem: str, fix: str) -> None:
        super().__init__(
            f"{name}: {problem}. {fix}\nTo read it unchecked, add --columns, such as 1,2."
        )
        self.problem = problem


def sample_of(pairs: Iterable[Pair]) -> list[Pair]:
    """Complete pairs, evenly spread over the beginning of a file."""
    with quietly():
        first = [
            (source[:SAMPLE_CHARACTERS], target[:SAMPLE_CHARACTERS])
            for source, target in islice(pairs, SAMPLED_AMONG)
            if source.strip() and target.strip()
        ]
    count = min(SAMPLE_PAIRS, len(first))
    return [first[i * len(first) // count] for i in range(count)]


def fits(first: Guess, second: Guess, languages: tuple[str, str]) -> bool:
    """Whether two sides are clearly in these languages, in this order.

    Of a language that cannot be identified, it is enough that its side is unlike the other one.
    """
    source, target = languages
    if can_identify(source) and can_identify(target):
        return first.is_in(source, rather_than=target) and second.is_in(target, rather_than=source)
    if can_identify(source):
        return first.language == code_of(source) and not second.could_be(source)
    return can_identify(target) and fits(second, first, (target, source))


def in_languages(sample: Sequence[Pair], languages: tuple[str, str]) -> bool:
    """Whether the two sides look like these languages, in either order. A few words may do."""
    first, second = (Guess(pair[side] for pair in sample) for side in (0, 1))
    return any(
        fits(a, b, languages) or (a.leans_to(*languages) and b.leans_to(*languages[::-1]))
        for a, b in ((first, second), (second, first))
    )


def languages_in(sample: Sequence[Pair], default: tuple[str, str]) -> tuple[str, str]:
    """The two sides' languages, if the text is surely in others than `default`."""
    first, second = (Guess(pair[side] for pair in sample) for side in (0, 1))
    if fits(second, first, default):
        return default[1], default[0]
    return _other_languages(first, second, default) or default


def is_backwards(sample: Sequence[Pair], languages: tuple[str, str], name: str) -> bool:
    """Whether the sides are surely swapped. Raises WrongText if no order would be right."""
    if not sample:
        return False
    sides = [pair[0] for pair in sample], [pair[1] for pair in sample]
    first, second = map(Guess, sides)
    if all(map(can_identify, languages)):
        _refuse_both_directions(sample, languages, name)
        _refuse_bookkeeping(sides[0], sides[1], second, languages, name)
        _refuse_bookkeeping(sides[1], sides[0], first, languages, name)
    if fits(second, first, languages):
        return True
    if found := _other_languages(first, second, languages):
        fix = f"--langs is {'-'.join(languages)}: add {langs_to_suggest(found, languages)}."
        raise WrongText(name, f"the text is in {found[0]} and {found[1]}", fix)
    return False


def check_direction(pairs: Iterable[Pair], languages: tuple[str, str], name: str) -> None:
    """Refuse to score a model that translates `languages` on pairs that go another way."""
    source, target = languages
    try:
        if not is_backwards(sample_of(pairs), languages, name):
            return
        problem = f"the text goes from {target} to {source}"
        fix = f"Swap the two files, or use a {target}-{source} model."
    except WrongText as error:
        problem, fix = error.problem, "Check the files and the model."
    raise UserError(f"{name}: {problem}, but the model's direction is {source}-{target}. {fix}")


def check_model_languages(trained: str, asked: str | None, model: str = "the model") -> None:
    """Refuse a direction other than the model's."""
    if asked and any(
        code_of(wanted) != code_of(known)
        for wanted, known in zip(split_languages(asked), split_languages(trained), strict=True)
    ):
        raise UserError(
            f"The direction of {model} is {trained}, so it cannot be used for {asked}. "
            f"Leave --langs out, or use a model trained with --langs {asked}."
        )


def is_identifier(cell: str) -> bool:
    """A number, a date, a key, an address or a credit, as opposed to words."""
    is_key = " " not in cell and _IDENTIFIER.fullmatch(cell[:200])
    return bool(is_key) or _ATTRIBUTION in cell or not any(map(str.isalpha, cell))


def _refuse_both_directions(sample: Sequence[Pair], languages: tuple[str, str], name: str) -> None:
    guesses = [(Guess([source]), Guess([target])) for source, target in sample]
    forwards = sum(fits(first, second, languages) for first, second in guesses)
    backwards = sum(fits(second, first, languages) for first, second in guesses)
    if min(forwards, backwards) >= max(2, len(sample) // BOTH_WAYS_ONE_IN):
        source, target = languages
        problem = (
            f"of {len(sample)} pairs checked, {forwards} go from {source} to {target} and "
            f"{backwards} from {target} to {source}"
        )
        raise WrongText(name, problem, "Keep each language on one side.")


def _refuse_bookkeeping(
    side: list[str], other: list[str], guess: Guess, languages: tuple[str, str], name: str
) -> None:
    """Ids or labels beside sentences. Numbers beside their words are a toy task, and pass."""
    different = len(set(side))
    are_ids = _mostly(map(is_identifier, side)) and different >= max(3, 0.9 * len(side))
    are_labels = different <= 5 and len(set(other)) >= 20 * different
    are_sentences = guess.language and (
        guess.trigrams >= RICH_VOCABULARY or _mostly(map(SENTENCE_END.search, other))
    )
    if (are_ids or are_labels) and (are_sentences or _mostly(map(_RECORD.fullmatch, other))):
        problem = (
            f"{side[0][:40]!r} and {other[0][:60]!r} are not the two languages, "
            f"{' and '.join(languages)}"
        )
        raise WrongText(name, problem, "Give each language a column of its own.")


def _other_languages(
    first: Guess, second: Guess, languages: tuple[str, str]
) -> tuple[str, str] | None:
    """Two sure and unrelated languages, of which at least one is not what was asked for."""
    source, target = first.language, second.language
    if not source or not target or first.resembles(second):
        return None
    sides = zip((first, second), languages, strict=True)
    differs = any(can_identify(code) and not guess.could_be(code) for guess, code in sides)
    return (source, target) if differs else None


def langs_to_suggest(found: Sequence[str], languages: tuple[str, str]) -> str:
    """--langs for the languages of a file. One that was asked for keeps its side."""
    first, second = sorted(found, key=lambda code: code not in languages)[:2]
    return f"--langs {second}-{first}" if first == languages[1] else f"--langs {first}-{second}"


def _mostly(tests: Iterable[object]) -> bool:
    results = list(map(bool, tests))
    return sum(results) >= 0.8 * len(results)
