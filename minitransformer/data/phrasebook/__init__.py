"""The generated English-German corpora that need no download (docs/phrasebook.md).

inflection, lexicon, verbs    single words
phrases, nominals, clauses    how to say something in both languages
grammar, annotated            "phrasebook-1": what to say, and its splits
everyday/                     "phrasebook": its own words, what to say, and its splits
spelling                      how people type, and which words each version has
"""

from .annotated import examples
from .phrases import Example
from .spelling import respell, unknown_words

__all__ = ["NAMES", "SUGGESTIONS", "Example", "examples", "pairs", "respell", "unknown_words"]

NAMES = ("phrasebook", "phrasebook-1")
# Sentences to try on the default model, which a test holds to these translations.
SUGGESTIONS = {
    "The cat sees the dog.": "Die Katze sieht den Hund.",
    "Where is my red bicycle?": "Wo ist mein rotes Fahrrad?",
    "We do not have a garden.": "Wir haben keinen Garten.",
}


def pairs(split: str, name: str = "phrasebook", source: str = "en") -> list[tuple[str, str]]:
    """The (English, German) pairs of a split. In "phrasebook", the `source` language is written
    as people type, and the other one correctly.
    """
    if name == "phrasebook-1":
        return [(example.english, example.german) for example in examples(split)]
    from .everyday.splits import splits  # `translate` needs this package, but not the grammar

    return list(splits(source)[split])
