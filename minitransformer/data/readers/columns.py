"""Which two of several columns or fields hold the pairs. Tables, JSON and Parquet all ask here.

Headings that name both languages decide. Failing that the text does, and then headings that name
the roles, such as "source" and "target". direction.py then checks the choice.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import permutations
from statistics import StatisticsError, correlation

from minitransformer.data.languages import code_of, codes_for, is_common_language, same_code
from minitransformer.data.readers.direction import (
    SENTENCE_END,
    fits,
    is_identifier,
    langs_to_suggest,
)
from minitransformer.data.readers.identification import Guess, can_identify
from minitransformer.data.readers.options import Options, given_columns
from minitransformer.messages import UserError

Places = tuple[int, int]  # the source's and the target's column, from 0

SOURCE, TARGET = "source", "target"
_ENGLISH_ROLES = dict.fromkeys(["source", "src", "front", "input", "question", "term"], SOURCE)
_ENGLISH_ROLES |= dict.fromkeys(["target", "tgt", "trg", "back", "output", "answer"], TARGET)
_ENGLISH_ROLES |= dict.fromkeys(["translation", "definition", "reference", "ref"], TARGET)
_OTHER_ROLES = dict.fromkeys(["vorderseite", "quelle"], SOURCE)
_OTHER_ROLES |= dict.fromkeys(["rückseite", "übersetzung", "ziel", "traduction", "cible"], TARGET)
_ROLES = _ENGLISH_ROLES | _OTHER_ROLES | {"original": SOURCE}
_FILLERS = {"text", "sentence", "sentences", "phrase", "phrases", "word", "words", "satz", "texte"}
_SCRIPTS = "latn|cyrl|arab|deva|hans|hant|jpan|hang|kore|thai|grek|hebr"
_CODE_WITH_SUBTAGS = re.compile(rf"[a-z]{{2,3}}(-(?!id$)([a-z]{{2}}|\d{{3}}|{_SCRIPTS}))+")
MAX_COLUMNS_COMPARED = 20


def meaning_of(heading: str, languages: tuple[str, str]) -> str | None:
    """One of `languages`, another language's code, SOURCE, TARGET, or None for any other text."""
    if exact := [language for language in languages if same_code(heading.strip(), language)]:
        return exact[0]
    if len(heading) > 60 or SENTENCE_END.search(heading):
        return None
    heading = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", heading).casefold()  # as in GermanText
    # The second try is for remarks such as "English (US)".
    for text in (heading, re.sub(r"\(.*\)|\[.*\]", "", heading)):
        words = re.findall(r"[^\W_]+", text)
        rest = [word for word in words if word not in _FILLERS and word not in _ROLES]
        roles = {_ROLES[word] for word in words if word in _ROLES} or {SOURCE}
        if words and not rest and len(roles) == 1:
            return roles.pop()
        tag = "-".join(rest)
        if _CODE_WITH_SUBTAGS.fullmatch(tag) and tag in text.replace("_", "-"):
            rest = [tag]
        if len(codes := set(map(code_of, rest))) == 1:
            if len(asked := codes_for(rest[0], languages)) == 1:
                return asked[0]
            if is_common_language(code := codes.pop()) and rest[0] not in ("id", "no"):
                return code
    return None


def named_columns(headings: Sequence[str], languages: tuple[str, str]) -> list[list[int]]:
    """The columns that the headings give to the source and to the target, or else nothing."""
    meanings = [meaning_of(heading, languages) for heading in headings]

    def columns_of(meaning: str) -> list[int]:
        places = [i for i, other in enumerate(meanings) if other == meaning]
        if meaning in languages and code_of(meaning) != meaning:  # pt-BR beside pt-PT
            return [i for i in places if same_code(headings[i], meaning)] or places
        return places

    source, target = languages
    # A language beats a role, and a role never contradicts a language.
    orders = [(source, target), (source, TARGET), (SOURCE, target), (TARGET, target)]
    orders += [(source, SOURCE)]
    # "reference, Quelle" is a vocabulary entry: the roles in a header are in one language.
    words = {heading.casefold() for heading in headings}
    if not (words & _ENGLISH_ROLES.keys() and words & _OTHER_ROLES.keys()):
        orders.append((SOURCE, TARGET))
    for order in orders:
        if all(sides := list(map(columns_of, order))):
            return sides
    return []


def other_languages(headings: Sequence[str], languages: tuple[str, str]) -> str | None:
    """What to tell the user, if the headings name two languages."""
    named = {
        code: heading if code not in languages and re.fullmatch(r"..[-_]\w+", heading) else code
        for heading in headings
        if (code := meaning_of(heading, languages)) not in (None, SOURCE, TARGET)
    }
    if len(named) < 2:
        return None
    return (
        f"the columns are {', '.join(named.values())}, but --langs is {'-'.join(languages)}. "
        f"Add {langs_to_suggest(list(named.values()), languages)}"
    )


def choose_columns(
    headings: Sequence[str], columns: Mapping[int, Sequence[str]], options: Options, where: str
) -> Places | None:
    """`columns` holds a sample of each column of text. None means that nothing decides."""
    named = named_columns(headings, options.languages)
    by_language = named and all(
        meaning_of(headings[side[0]], options.languages) in options.languages for side in named
    )
    if options.by_text and not by_language:
        first = [side[0] for side in named if side[0] in columns]
        if places := columns_by_text(
            {i: columns[i] for i in (*first, *columns)}, options.languages
        ):
            return places
    return find_columns(headings, options.languages, where)


def find_columns(headings: Sequence[str], languages: tuple[str, str], where: str) -> Places | None:
    """The columns that the headings alone give."""
    named = named_columns(headings, languages)
    for side, language in zip(named, languages, strict=False):
        if len(side) > 1:
            raise UserError(
                f"{where}: the columns {headings[side[0]]!r} and {headings[side[1]]!r} could "
                f"both be the {language} text. Choose with --columns SOURCE,TARGET."
            )
    return (named[0][0], named[1][0]) if named else None


def columns_by_text(
    columns: Mapping[int, Sequence[str]], languages: tuple[str, str]
) -> Places | None:
    """The first two columns that translate each other, if they are surely in these languages."""
    order = list(columns)[:MAX_COLUMNS_COMPARED]
    guesses = {i: Guess(columns[i]) for i in order}

    def may_be(i: int, language: str) -> bool:
        return not (guesses[i].language and can_identify(language)) or guesses[i].could_be(language)

    scores = {
        (i, j): _likeness(columns[i], columns[j])
        for i, j in permutations(order, 2)
        if may_be(i, languages[0]) and may_be(j, languages[1])
    }
    good = [places for places in scores if scores[places] >= 0.6 * max(scores.values())]
    for i, j in sorted(good, key=lambda places: sorted(map(order.index, places), reverse=True)):
        if fits(guesses[i], guesses[j], languages):
            return i, j
        if not fits(guesses[j], guesses[i], languages) and _variety(columns[i], columns[j]) > 0.5:
            return None  # These may be the pairs, in words too few to judge.
    return None


def _variety(first: Sequence[str], second: Sequence[str]) -> float:
    return min(len(set(first)), len(set(second))) / len(first)


def _likeness(first: Sequence[str], second: Sequence[str]) -> float:
    """High for translations: unlike notes their lengths correlate, and unlike labels they vary."""
    score = 0.5 * _variety(first, second)
    with suppress(StatisticsError):
        score += max(0, correlation(list(map(len, first)), list(map(len, second))))
    return score


def text_columns(rows: Sequence[Sequence[object]], width: int) -> dict[int, list[str]]:
    """The cells of those columns that are mostly words, and not ids, dates or addresses."""
    columns = {
        i: [cell if i < len(row) and isinstance(cell := row[i], str) else "" for row in rows]
        for i in range(width)
    }
    return {
        i: cells for i, cells in columns.items() if 2 * sum(map(is_identifier, cells)) <= len(cells)
    }


def choose_fields(
    records: Sequence[Mapping[str, object]], names: Sequence[str], options: Options, where: str
) -> tuple[str, str]:
    """The source's and the target's field. A nested one is named "translation.en"."""
    headings = [name.rpartition(".")[2] for name in names]
    if options.columns:
        places = given_columns(names, options.columns) or given_columns(headings, options.columns)
    else:
        rows = [[record.get(name) for name in names] for record in records]
        texts = text_columns(rows, len(names)) if rows else {}
        places = choose_columns(headings, texts, options, where)
        if not places and (problem := other_languages(headings, options.languages)):
            raise UserError(f"{where}: {problem}.")
    if places:
        return names[places[0]], names[places[1]]
    raise UserError(
        f"{where} has the columns {', '.join(names[:8])}, and not "
        f"{' and '.join(options.columns or options.languages)}. "
        "Choose two with --columns SOURCE,TARGET."
    )
