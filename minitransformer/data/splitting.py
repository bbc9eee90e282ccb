"""Where a text may be cut: between its sentences and, in a long sentence, between its clauses."""

import re
import unicodedata
from itertools import pairwise

import sentencex

# sentencex never cuts inside quotes or brackets, which may hold a whole paragraph, so they are
# hidden from it. An apostrophe inside a word is no quote.
QUOTE = re.compile(r"""["“”„«»‹›「」『』()（）\[\]]|(?<!\w)['‘’‚]|['‘’‚](?!\w)""")
CLOSING_QUOTES = re.compile(r"""(?:["“”«»‹›」』)）\]'‘’]|\s[»›"”](?=\s|$))*""")
CHINESE_CLOSING_QUOTES = re.compile(r"""[”’」』）)"]*""")  # with no space, “ opens the next one
# Punctuation with more text after it. Most lines have none, and need no closer look.
MAY_HOLD_SEVERAL = re.compile(r"[^\w\s,'-]\W*?\w")
LABEL = re.compile(r"\W*(?:\d+\.)*(?:\d+|[^\W\d_])\.")  # "2." before an item, "M." before a name
# These end a sentence only before a capital: numbers, dots, and abbreviations that sentencex lacks.
DOUBTFUL_END = re.compile(
    r"(?:\d\.|\.\.|…|\b(?:approx|appt|apt|est|figs|vol|incl|max|tel|lbs|kg|km|yrs?|hrs|govt)\.)$"
)
# German nouns have capitals, so only the word before tells "der 2. Mann" from "Er ist 2. Mann!"
GERMAN_ORDINAL = re.compile(
    r"\b(?:d(?:er|ie|as|em|en|es)|[aiu]m|[ai]ns|zu[mr]|vom|beim|als|und|bis|jede[mnrs]?"
    r"|(?:[dms]?ein|ihr|unser|euer|eur)(?:e[mnrs]?)?) \d{1,3}\.$",
    re.IGNORECASE,
)

# Words that begin a clause, with a column for each meaning. Other languages are cut at
# punctuation, or else at spaces.
CONJUNCTIONS = {
    "en": ("and", "but", "or", "while", "because", "although", "when"),
    "de": ("und", "aber", "oder", "während", "weil", "obwohl", "wenn"),
    "fr": ("et", "mais", "ou", "tandis que", "parce que", "bien que", "quand"),
    "es": ("y", "pero", "o", "mientras", "porque", "aunque", "cuando"),
    "it": ("e", "ma", "o", "mentre", "perché", "sebbene", "quando"),
    "pt": ("e", "mas", "ou", "enquanto", "porque", "embora", "quando"),
    "nl": ("en", "maar", "of", "terwijl", "omdat", "hoewel", "wanneer"),
}
COORDINATING = 3  # the first columns, whose words join main clauses
SHORTEST_CLAUSE = 12  # characters; anything shorter is an item of a list, or an aside
CLAUSE_MARKS = ",;:，、；：،؛"


def split_sentences(text: str, language: str) -> list[str]:
    """By the rules and abbreviations of the language. Only white space is left out."""
    if not MAY_HOLD_SEVERAL.search(text):
        return [text.strip()] if text.strip() else []
    cuts, end = [0], 0
    masked = QUOTE.sub(" ", text)
    for segment in filter(None, map(str.strip, sentencex.segment(language, masked))):
        end = masked.index(segment, end) + len(segment)
        closing = CHINESE_CLOSING_QUOTES if segment[-1] in "。！？" else CLOSING_QUOTES
        quotes = closing.match(text, end)
        cut = quotes.end() if quotes else end
        if _ends_a_sentence(text[cuts[-1] : cut], text[cut : cut + 80], cut > end, language):
            cuts.append(cut)
    return [each for a, b in pairwise([*cuts, len(text)]) if (each := text[a:b].strip())]


def _ends_a_sentence(before: str, after: str, in_quotes: bool, language: str) -> bool:
    """Whether to keep a cut that sentencex proposes."""
    before, after = before.strip(), after.lstrip()
    if not (re.search(r"\w", before) and re.search(r"\w", after)) or LABEL.fullmatch(before):
        return False
    goes_on = after[0].islower() or after[0] in CLAUSE_MARKS or after.startswith(("と", "って"))
    if goes_on and in_quotes:  # "Stop!" she cried.
        return False
    if DOUBTFUL_END.search(before[-20:]) and (goes_on or after[0].isdigit()):
        return False
    return not (language == "de" and GERMAN_ORDINAL.search(before[-20:]))


def without_conjunction(clause: str, source: str, target: str) -> tuple[str, str]:
    """The target language's word for the clause's first, if it is in our list, and the rest."""
    words = zip(CONJUNCTIONS.get(source, ()), CONJUNCTIONS.get(target, ()), strict=False)
    for word, translation in words:
        if clause.startswith(f"{word} "):
            return translation, clause.removeprefix(word).lstrip()
    return "", clause


def between_clauses(text: str, language: str) -> int | None:
    """The place nearest to the middle where one main clause ends and another begins."""
    coordinating = CONJUNCTIONS.get(language, ())[:COORDINATING]
    return _nearest_middle(text, rf"[;:]\s|[；：؛]|,\s{_before_any(coordinating)}")


def anywhere(text: str, language: str) -> int | None:
    """The least harmful place to halve a text that has no main clauses. None for one character."""
    return (
        _nearest_middle(text, r"[,.!?]\s|[，、،。—]|\s[-–]\s")
        or _nearest_middle(text, rf"\s{_before_any(CONJUNCTIONS.get(language, ()))}")
        or _between_words(text)
    )


def _before_any(words: tuple[str, ...]) -> str:
    return rf"(?=(?:{'|'.join(words)})\s)" if words else "(?!)"


def _nearest_middle(text: str, boundary: str) -> int | None:
    places = (found.end() for found in re.finditer(boundary, text))
    cut = min(places, key=lambda place: abs(2 * place - len(text)), default=0)
    return cut if SHORTEST_CLAUSE <= cut <= len(text) - SHORTEST_CLAUSE else None


def _between_words(text: str) -> int | None:
    """The space nearest to the middle or, in a script without spaces, the middle itself."""
    middle = len(text) // 2
    places = [found.end() for found in re.finditer(r"\S(?=\s)", text)]
    if places:
        return min(places, key=lambda place: abs(place - middle))
    # An accent or a vowel sign stays with its letter, unless there is nothing else.
    letters = (i for i in range(middle, len(text)) if unicodedata.category(text[i])[0] != "M")
    return next(letters, middle) or None
