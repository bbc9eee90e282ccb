"""How people type a sentence, and which words a phrasebook has."""

import json
import re
from functools import cache
from pathlib import Path

from .choices import Chooser

# Each version's words by language, stored so that `translate` need not generate the corpus.
WORD_LISTS = Path(__file__).with_name("word_lists.json")
WORD = re.compile(r"\w+(?:['’-]\w+)*")
CONTRACTIONS = {
    "I am": "I'm", "you are": "you're", "we are": "we're", "they are": "they're", "he is": "he's",
    "she is": "she's", "it is": "it's", "that is": "that's", "there is": "there's",
    "what is": "what's", "where is": "where's", "who is": "who's", "do not": "don't",
    "does not": "doesn't", "did not": "didn't", "is not": "isn't", "are not": "aren't",
    "cannot": "can't",
}  # fmt: skip
CONTRACTIBLE = re.compile(rf"\b({'|'.join(CONTRACTIONS)})\b(?= )")
# Only these are ever capitalised at the start. A capital on every noun, verb and adjective would
# make hundreds more words to learn, so `respell` takes capitals off instead.
OPENERS = frozenset(
    re.findall(
        r"\S+",
        """the a an this that these those my your his her our their you he she it we they there
        is are am do does did can will what where who when why how which today please
        hello good thank yes no""",
    )
)


def as_typed(english: str, choose: Chooser) -> str:
    """With or without contractions, the first capital and the final mark."""
    if choose.chance(0.3):
        english = CONTRACTIBLE.sub(lambda found: CONTRACTIONS[found[0]], english)
    if choose.chance(0.4) and re.split(r"\W", english, maxsplit=1)[0] in OPENERS:
        english = english[0].upper() + english[1:]
    return perhaps_unfinished(english, choose)


def perhaps_unfinished(sentence: str, choose: Chooser) -> str:
    """Word order tells a question from a statement, but only its mark tells an exclamation."""
    return sentence[:-1] if sentence[-1] != "!" and choose.chance(0.25) else sentence


@cache
def known_words(name: str, language: str) -> frozenset[str]:
    return frozenset(json.loads(WORD_LISTS.read_text(encoding="utf-8"))[name][language].split())


@cache
def _usual_spellings() -> dict[str, str]:
    # Capitals sort first, so that a word with both spellings keeps its lower-case one.
    return {word.lower(): word for word in sorted(known_words("phrasebook", "en"))}


def respell(line: str, name: str, language: str = "en") -> str:
    """A source line for a model of the corpus `name`, with known words in their usual case:
    "THE Cat" -> "the cat". Only the English of "phrasebook" is ever changed.
    """
    if (name, language) != ("phrasebook", "en"):
        return line
    usual = _usual_spellings()
    return WORD.sub(lambda word: usual.get(word[0].lower().replace("’", "'"), word[0]), line)


def unknown_words(line: str, name: str, language: str = "en") -> list[str]:
    """The words of `line` that this version's training pairs never contain, once each."""
    known = known_words(name, language)
    words = dict.fromkeys(WORD.findall(line))
    return [word for word in words if respell(word, name, language) not in known]
