"""Which columns a row of headings names: by language, by role, or as `--columns` spells them."""

import csv
import re
from collections.abc import Sequence

from minitransformer.data.languages import CODE_OF, code_of, codes_for, same_code
from minitransformer.messages import UserError

Columns = tuple[str, str]  # as typed: each a heading, or a number from 1

SOURCE, TARGET = "source", "target"
_ENGLISH_ROLES = dict.fromkeys(["source", "src", "front", "input", "question", "term"], SOURCE)
_ENGLISH_ROLES |= dict.fromkeys(["target", "tgt", "trg", "back", "output", "answer"], TARGET)
_ENGLISH_ROLES |= dict.fromkeys(["translation", "definition", "reference"], TARGET)
_OTHER_ROLES = dict.fromkeys(["vorderseite", "quelle"], SOURCE)
_OTHER_ROLES |= dict.fromkeys(["rückseite", "übersetzung", "ziel", "traduction", "cible"], TARGET)
_ROLES = _ENGLISH_ROLES | _OTHER_ROLES | {"original": SOURCE}
_FILLERS = {"text", "sentence", "sentences", "phrase", "phrases", "word", "words", "satz", "texte"}
_SCRIPTS = "latn|cyrl|arab|deva|hans|hant|jpan|hang|kore|thai|grek|hebr"
_SUBTAGS = re.compile(rf"[a-z]{{2,3}}([-_](?!id$)([a-z]{{2}}|\d{{3}}|{_SCRIPTS}))+")


def parse_columns(text: str) -> Columns:
    names = [name.strip() for name in next(csv.reader([" ".join(text.splitlines())]), [])]
    if len(names) != 2 or names[0] == names[1] or not all(name.strip("0") for name in names):
        raise UserError(
            f"--columns {text}: give the source's and the target's column, by heading or by "
            "number from 1, such as --columns 2,1 or --columns English,German."
        )
    return names[0], names[1]


def given_columns(headings: Sequence[str], columns: Columns) -> tuple[int, int] | None:
    """Where the columns of `--columns` are, or None if this row lacks one of them."""
    folded = [heading.casefold() for heading in headings]
    places = []
    for name in columns:
        if name.isdecimal() and int(name) <= len(headings):
            places.append(int(name) - 1)
        elif folded.count(name.casefold()) == 1:
            places.append(folded.index(name.casefold()))
    return (places[0], places[1]) if len(set(places)) == 2 else None


def meaning_of(heading: str, languages: tuple[str, str]) -> str | None:
    """One of `languages`, another language's code, SOURCE, TARGET, or None for any other text."""
    heading = heading.strip().casefold()
    if exact := [language for language in languages if same_code(heading, language)]:
        return exact[0]
    if heading.endswith((".", "!", "?")):
        return None
    # The second try is for remarks such as "English (US)".
    for text in (heading, re.sub(r"\(.*\)|\[.*\]", "", heading)):
        words = _words(text)
        rest = [word for word in words if word not in _FILLERS and word not in _ROLES]
        roles = {_ROLES[word] for word in words if word in _ROLES} or {SOURCE}
        if words and not rest and len(roles) == 1:
            return roles.pop()
        if rest and (language := _language_named(rest, text, languages)):
            return language
    return None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _language_named(words: list[str], text: str, languages: tuple[str, str]) -> str | None:
    code = "-".join(words)
    is_code = _SUBTAGS.fullmatch(code) and code in text.replace("_", "-")
    names = {code_of(code)} if is_code else set(map(code_of, words))
    if len(names) > 1:
        return None
    asked = codes_for(code if is_code else words[0], languages)
    return asked[0] if len(asked) == 1 else next(iter(names & CODE_OF.keys()), None)


def find_columns(
    headings: Sequence[str], languages: tuple[str, str], where: str
) -> tuple[int, int] | None:
    """The source's and the target's column, or None if these headings do not name them."""
    meanings = [meaning_of(heading, languages) for heading in headings]

    def column_of(meaning: str) -> int:
        places = [i for i, other in enumerate(meanings) if other == meaning]
        if code_of(meaning) != meaning:  # pt-BR beside pt-PT
            places = [i for i in places if same_code(headings[i], meaning)] or places
        if len(places) > 1:
            raise UserError(
                f"{where}: the columns {headings[places[0]]!r} and {headings[places[1]]!r} could "
                f"both be the {meaning} text. Choose with --columns SOURCE,TARGET."
            )
        return places[0]

    source, target = languages
    # A language beats a role, and a role never contradicts a language.
    candidates = [(source, target), (source, TARGET), (SOURCE, target)]
    candidates += [(TARGET, target), (source, SOURCE)]
    # "reference, Quelle" is a vocabulary entry: the roles in a header are in one language.
    words = {word for heading in headings for word in _words(heading)}
    if not (words & _ENGLISH_ROLES.keys() and words & _OTHER_ROLES.keys()):
        candidates.append((SOURCE, TARGET))
    for first, second in candidates:
        if first in meanings and second in meanings:
            return column_of(first), column_of(second)
    return None


def languages_named(headings: Sequence[str], languages: tuple[str, str]) -> list[str]:
    meanings = dict.fromkeys(meaning_of(heading, languages) for heading in headings)
    return [meaning for meaning in meanings if meaning and meaning not in (SOURCE, TARGET)]


def langs_to_suggest(headings: Sequence[str], languages: tuple[str, str]) -> str:
    """--langs for two languages that these headings name. One that was asked for keeps its side."""
    codes = {}
    for heading in headings:
        for code in languages_named([heading], languages):
            is_variety = code not in languages and _SUBTAGS.fullmatch(heading.casefold())
            codes[code] = heading if is_variety else code
    first, second = sorted(codes, key=lambda code: code not in languages)[:2]
    if first == languages[1]:
        first, second = second, first
    return f"--langs {codes[first]}-{codes[second]}"


def choose_fields(
    names: Sequence[str], languages: tuple[str, str], columns: Columns | None, where: str
) -> tuple[str, str]:
    """The source's and the target's field of a record. A nested one is named "translation.en"."""
    headings = [name.rpartition(".")[2] for name in names]
    if columns:
        places = given_columns(names, columns) or given_columns(headings, columns)
    else:
        places = find_columns(headings, languages, where)
    if places:
        return names[places[0]], names[places[1]]
    if not columns and len(named := languages_named(headings, languages)) > 1:
        raise UserError(
            f"{where}: the columns are {', '.join(named)}, but --langs is "
            f"{'-'.join(languages)}. Add {langs_to_suggest(headings, languages)}."
        )
    raise UserError(
        f"{where} has the columns {', '.join(names[:8])}, and not "
        f"{' and '.join(columns or languages)}. Choose two with --columns SOURCE,TARGET."
    )
