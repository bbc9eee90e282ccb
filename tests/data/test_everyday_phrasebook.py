"""The default phrasebook: its splits, its German, its word lists, and text as people type it."""

import hashlib
import re
from pathlib import Path

import pytest

from minitransformer.data.phrasebook import NAMES, pairs, respell, unknown_words
from minitransformer.data.phrasebook.everyday import verbs, words
from minitransformer.data.phrasebook.spelling import WORD, known_words

PAGE = Path(__file__).parents[2] / "docs" / "phrasebook.md"


def plain(sentence):
    return sentence.lower().rstrip(".?!")


@pytest.fixture(scope="module")
def corpus():
    return pairs("train") + pairs("val") + pairs("test")


def test_it_is_the_same_everywhere(corpus):
    assert [len(pairs(split)) for split in ("train", "val", "test")] == [50_000, 500, 500]
    assert hashlib.sha256(repr(corpus).encode("utf-8")).hexdigest()[:16] == "ccc3629e589d8d61"


@pytest.mark.parametrize("side", [0, 1])
def test_no_held_out_sentence_occurs_elsewhere_however_it_is_typed(side):
    held_out = {plain(pair[side]) for pair in pairs("val") + pairs("test")}
    assert len(held_out) == 1000
    assert held_out.isdisjoint(plain(pair[side]) for pair in pairs("train"))


def test_the_english_determines_the_german(corpus):
    german_of = {}
    for english, german in corpus:
        assert german_of.setdefault(plain(english), plain(german)) == plain(german)


def test_only_the_source_is_written_carelessly():
    for source, target in (("en", 1), ("de", 0)):
        both = pairs("val", source=source)
        assert all(re.fullmatch(r"[A-ZÄÖÜ].*[.?!]", pair[target]) for pair in both)
        assert 50 < sum(pair[1 - target][-1].isalpha() for pair in both) < 200


@pytest.mark.parametrize(
    ("english", "german"),
    [
        (r"^you (see|read|eat|sleep|work) ", r"^Du (siehst|liest|isst|schläfst|arbeitest)\b"),
        (r"^she is a (teacher|doctor)$", r"^Sie ist (Lehrerin|Ärztin)\b"),
        (r"^the (dog|cat|horse) eats", r" frisst"),
        (r"^(i|we|you|they) do not have an? ", r" kein"),
        (r"^(he|she) (is not|isn't) (old|tired|happy|sad|young)$", r" ist nicht "),
        (r" helps? (me|him|them)$", r" (mir|ihm|ihnen)\b"),
        (r" (sees?|likes?|loves?|meets?|asks?) the boy\b", r" den Jungen\b"),
        (r" in the kitchen", r"[iI]n der Küche"),
        (r"(?<!next) to the station", r" zum Bahnhof"),
        (r"^today (i|we|he) ", r"^Heute \w+ (ich|wir|er)\b"),
        (r"\blikes? (to swim|swimming|to read|reading)", r" gern\b"),
        (r"^(where|what|who|do|does|is|are) (?!not)", r"\?$"),
    ],
)  # fmt: skip
def test_a_construction_always_has_its_german(corpus, english, german):
    found = [pair for pair in corpus if re.search(english, plain(pair[0]))]
    assert len(found) >= 5
    assert not [pair for pair in found if not re.search(german, pair[1])]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("side", "language"), [(0, "en"), (1, "de")])
def test_the_stored_word_lists_are_those_of_the_training_pairs(name, side, language):
    found = {word for pair in pairs("train", name) for word in WORD.findall(pair[side])}
    assert not found ^ known_words(name, language), "Add or remove these in word_lists.json."


def test_the_page_lists_the_words():
    section = PAGE.read_text(encoding="utf-8").partition("## The words")[2].partition("\n## ")[0]
    cells = " ".join(re.findall(r"^\|[^|]+\| (.+) \|$", section, re.MULTILINE)[1:])
    assert unknown_words(cells, "phrasebook") == []

    listed = set(WORD.findall(cells.lower()))
    listed |= {noun.english_plural for noun in words.NOUNS if noun.english in listed}
    forms = [verb.english_forms for verb in (*verbs.VERBS, verbs.DO)]
    listed |= {form for each in forms if each["VB"] in listed for form in each.values()}
    known = {word.lower() for word in known_words("phrasebook", "en") if "'" not in word}
    assert known - listed == {"rains"}


def test_respelling_changes_only_the_case_of_known_words():
    typed = "THE Cat ISN’T in berlin, i Think: NASA!"
    assert respell(typed, "phrasebook") == "the cat isn't in Berlin, I Think: NASA!"
    assert respell(typed, "phrasebook-1") == respell(typed, "phrasebook", "de") == typed


def test_unknown_words_depend_on_the_version_and_the_language():
    line = "My niece has 2 Zebras, 2 CATS and a mouse."
    assert unknown_words(line, "phrasebook") == ["niece", "2", "Zebras"]
    assert unknown_words(line, "phrasebook-1") == ["2", "Zebras", "CATS", "and", "mouse"]
    assert unknown_words("Die Katze sieht the Zebra.", "phrasebook", "de") == ["the", "Zebra"]
