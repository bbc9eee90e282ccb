"""phrasebook-1: its splits, its annotations and its grammar."""

import hashlib
import re
from collections import Counter
from dataclasses import astuple

import pytest

from minitransformer.data.phrasebook import examples, inflection, lexicon, verbs
from minitransformer.data.phrasebook.clauses import (
    Clause,
    attach_relative,
    question,
    statement,
    subordinate,
)
from minitransformer.data.phrasebook.grammar import Grammar
from minitransformer.data.phrasebook.lexicon import THE, THIS, A
from minitransformer.data.phrasebook.nominals import (
    adverbial_phrase,
    noun_phrase,
    place_phrase,
    pronoun_phrase,
)
from minitransformer.data.phrasebook.phrases import finish, word

NOUNS = {noun.english: noun for noun in lexicon.PEOPLE + lexicon.ANIMALS + lexicon.FOOD}
NOUNS |= {noun.english: noun for noun in verbs.GOODS + lexicon.OPENINGS}
PRONOUNS = {pronoun.english_subject: pronoun for pronoun in lexicon.PRONOUNS}
LEAF = re.compile(r"\((\S+) ([^\s()]+)\)")


@pytest.fixture(scope="module")
def corpus():
    return examples("train") + examples("val") + examples("test")


def test_sizes():
    assert 23_000 <= len(examples("train")) <= 25_000
    assert len(examples("val")) == len(examples("test")) == 500


def test_an_unknown_split_names_the_real_ones():
    with pytest.raises(ValueError, match="train, val and test"):
        examples("dev")


def test_it_is_generated_once():
    assert examples("train") is examples("train")


@pytest.mark.parametrize("side", ["english", "german"])
def test_no_sentence_occurs_twice_within_or_across_splits(corpus, side):
    assert len({getattr(pair, side) for pair in corpus}) == len(corpus)


def test_the_corpus_is_the_same_everywhere(corpus):
    digest = hashlib.sha256(repr([astuple(pair) for pair in corpus[::10]]).encode("utf-8"))
    digest.update("".join(pair.english + pair.german for pair in corpus).encode("utf-8"))
    assert digest.hexdigest()[:16] == "f452ab9cb6f663da", (
        "Runs begun on phrasebook-1 resume only if its pairs never change."
    )


def test_the_german_is_a_function_of_the_english(corpus):
    german_of = {pair.english: pair.german for pair in corpus}
    grammar = Grammar(seed=1)
    repeats = 0
    for _ in range(10_000):
        pair = grammar.sentence()
        repeats += pair.english in german_of
        assert german_of.setdefault(pair.english, pair.german) == pair.german
    assert repeats > 500, "Only a sentence that comes up twice tests anything."


def test_it_has_at_least_300_english_lemmas():
    inflected_tags = {"NNS", "VBZ", "VBP", "VBG", "VBD", "VBN", ".", ","}
    inflected_words = {"an", "these", "me", "us", "him", "them", "whom", "cannot"}
    leaves = {leaf for pair in examples("train") for leaf in LEAF.findall(pair.tree)}
    lemmas = {form.lower() for tag, form in leaves if tag not in inflected_tags}
    assert len(lemmas - inflected_words) >= 300


@pytest.mark.parametrize("side", ["english_words", "german_words"])
def test_every_word_form_is_frequent_in_training(corpus, side):
    counts = Counter(form for pair in examples("train") for form in getattr(pair, side))
    assert min(counts[form] for pair in corpus for form in getattr(pair, side)) >= 20


def test_sentences_are_short_and_alike_in_every_split():
    for split in ("train", "val", "test"):
        lengths = [len(pair.english.split()) for pair in examples(split)]
        assert 7.5 < sum(lengths) / len(lengths) < 8.5
        assert min(lengths) >= 3 and max(lengths) <= 20


def test_the_text_is_its_words_punctuated_as_people_write(corpus):
    for pair in corpus:
        for text, words in ((pair.english, pair.english_words), (pair.german, pair.german_words)):
            assert re.fullmatch(r"[A-ZÄÖÜ][\w'-]*(,? [\w'-]+)+[.?]", text)
            assert tuple(re.findall(r"[\w'-]+|[,.?]", text)) == words
        assert not re.search(r"\ba [aeiou]|\ban [^aeiou]", pair.english)


def test_each_tree_is_one_sentence_whose_leaves_are_the_words(corpus):
    for pair in corpus:
        assert tuple(form for _, form in LEAF.findall(pair.tree)) == pair.english_words
        assert pair.tree.split()[0] in ("(S", "(SQ", "(SBARQ")
        reduced, changed = LEAF.subn("x", pair.tree)
        while changed:
            reduced, changed = re.subn(r"\([A-Z]+( x)+\)", "x", reduced)
        assert reduced == "x", pair.tree


def test_only_do_to_and_commas_go_unaligned(corpus):
    for pair in corpus:
        assert list(pair.alignment) == sorted(set(pair.alignment))
        english, german = map(set, zip(*pair.alignment, strict=True))
        assert english <= set(range(len(pair.english_words)))
        assert german <= set(range(len(pair.german_words)))
        english_left = {w.lower() for i, w in enumerate(pair.english_words) if i not in english}
        assert english_left <= {"do", "does", "did", "to"}, pair
        assert {w for i, w in enumerate(pair.german_words) if i not in german} <= {","}, pair


def test_aligned_words_translate_each_other(corpus):
    expected = {
        "child": {"Kind"},
        "children": {"Kinder", "Kindern"},
        "yesterday": {"gestern"},
        "off": {"aus", "ausschaltet", "ausschalten", "ausgeschaltet"},
        "whom": {"den", "die", "das", "dem", "der", "denen"},
        "twenty-one": {"einundzwanzig"},
    }
    found = {english: set() for english in expected}
    for pair in corpus:
        for i, j in pair.alignment:
            if pair.english_words[i] in found:
                found[pair.english_words[i]].add(pair.german_words[j])
    assert found == expected


@pytest.mark.parametrize(
    ("english", "german", "at_least"),
    [
        pytest.param(r"\ba ", r"\beinen \w+en [A-Z]", 500, id="accusative"),
        pytest.param(r"\bwith ", r"\bmit (dem|der|einem|einer) ", 100, id="dative"),
        pytest.param(r"\bchildren", r"\bKindern\b", 20, id="dative plural"),
        pytest.param(r"\bthe student\b", r"\bde[nm] Studenten", 30, id="weak noun"),
        pytest.param(r"\bbecause ", r", weil .* (hat|haben)\.", 500, id="weil"),
        pytest.param(r"\bthat ", r", dass .* (hat|haben)\.", 400, id="dass"),
        pytest.param(r"^If ", r"^Wenn .*, w[ie]rd\w* .* sein\.", 400, id="wenn"),
        pytest.param(r"\bwho ", r", (der|die|das) .*, ", 1000, id="relative clause"),
        pytest.param(r"\bwhom ", r", denen ", 20, id="dative relative"),
        pytest.param(
            r"^Yesterday ", r"^Gestern (hat|habe|haben|ist|bin|sind) ", 50, id="inversion"
        ),
        pytest.param(r"\bhas ", r" hat .* ge\w+\.", 300, id="perfect with haben"),
        pytest.param(r"\bhas ", r" ist .* \w*ge\w+\.", 50, id="perfect with sein"),
        pytest.param(r"", r" (an|auf|aus|ein|zu|mit|ab)\.", 500, id="separable verb"),
        pytest.param(r"\bcan ", r" (kann|können) .*en\.", 300, id="modal"),
        pytest.param(r"\bmust not ", r" (darf|dürfen) ", 50, id="must not"),
        pytest.param(r"\bnot ", r" nicht\b", 1000, id="nicht"),
        pytest.param(r"\bnot ", r" kein", 300, id="kein"),
        pytest.param(r"^(Did|Has|Have) .*\?", r"^(Hat|Haben|Ist|Sind) .*\?", 500, id="question"),
        pytest.param(r"ty-", r"\wund\w+[zß]ig\b", 400, id="number word"),
        pytest.param(r" that .* (who|because) ", r", dass .*, ", 400, id="nested clauses"),
    ],
)
def test_each_construction_is_common(english, german, at_least):
    pairs = examples("train")
    matching = [p for p in pairs if re.search(german, p.german) and re.search(english, p.english)]
    assert len(matching) >= at_least


@pytest.mark.parametrize(
    ("noun", "determiner", "adjective", "plural", "english", "german"),
    [
        ("man", THE, "young jung", False, "the young man",
         "der junge Mann, den jungen Mann, dem jungen Mann"),
        ("coat", A, "old alt", False, "an old coat",
         "ein alter Mantel, einen alten Mantel, einem alten Mantel"),
        ("orange", A, "ripe reif", False, "a ripe orange",
         "eine reife Orange, eine reife Orange, einer reifen Orange"),
        ("car", ("our", "unser"), "expensive teuer", False, "our expensive car",
         "unser teures Auto, unser teures Auto, unserem teuren Auto"),
        ("girl", THIS, "clever klug", False, "this clever girl",
         "dieses kluge Mädchen, dieses kluge Mädchen, diesem klugen Mädchen"),
        ("child", THIS, "little klein", True, "these little children",
         "diese kleinen Kinder, diese kleinen Kinder, diesen kleinen Kindern"),
        ("book", ("three", "drei"), "new neu", True, "three new books",
         "drei neue Bücher, drei neue Bücher, drei neuen Büchern"),
        ("woman", THE, "", True, "the women", "die Frauen, die Frauen, den Frauen"),
        ("boy", THE, "", False, "the boy", "der Junge, den Jungen, dem Jungen"),
        ("neighbour", ("her", "ihr"), "", False, "her neighbour",
         "ihr Nachbar, ihren Nachbarn, ihrem Nachbarn"),
    ],
)  # fmt: skip
def test_declension(noun, determiner, adjective, plural, english, german):
    cases = ("nominative", "accusative", "dative")
    for case, expected in zip(cases, german.split(", "), strict=True):
        phrase = noun_phrase(NOUNS[noun], case, determiner, tuple(adjective.split()), plural)
        assert " ".join(leaf.content for leaf in phrase.english.content) == english
        assert " ".join(spelling for spelling, *_ in phrase.german) == expected


@pytest.mark.parametrize(
    "forms",
    [
        "try tries trying tried tried",
        "play plays playing played played",
        "wash washes washing washed washed",
        "bake bakes baking baked baked",
        "go goes going went gone",
        "run runs running ran run",
    ],
)
def test_english_verb_forms(forms):
    found = inflection.english_verb_forms(forms.split()[0])
    assert [found[tag] for tag in ("VB", "VBZ", "VBG", "VBD", "VBN")] == forms.split()


@pytest.mark.parametrize(
    ("number", "english", "german"),
    [
        (7, "seven", "sieben"),
        (16, "sixteen", "sechzehn"),
        (21, "twenty-one", "einundzwanzig"),
        (30, "thirty", "dreißig"),
        (67, "sixty-seven", "siebenundsechzig"),
        (76, "seventy-six", "sechsundsiebzig"),
    ],
)
def test_number_words(number, english, german):
    assert inflection.number_words(number) == (english, german)


def clause(description, tense, negated=False):
    """Read "he/pick up/she" or "they/buy/a book": a subject, a verb and its object or place."""
    subject, verb_name, other = description.split("/")
    (verb,) = verbs.named(verb_name)
    built = Clause(pronoun_phrase(PRONOUNS[subject], "nominative"), verb, tense, negated)
    if verb.places:
        (place,) = (place for place in verb.places if place.noun.english == other)
        built.complements = [place_phrase(place, towards=verb.moves)]
    elif other in PRONOUNS:
        built.object = pronoun_phrase(PRONOUNS[other], verb.case)
    else:
        article, noun = other.split()
        built.object = noun_phrase(NOUNS[noun], verb.case, A if article == "a" else THE)
    return built


@pytest.mark.parametrize(
    ("description", "tense", "negated", "english", "german", "verb_last"),
    [
        ("he/open/the door", "present", False, "He opens the door.",
         "Er macht die Tür auf.", "er die Tür aufmacht"),
        ("she/pick up/he", "progressive", True, "She is not picking him up.",
         "Sie holt ihn nicht ab.", "sie ihn nicht abholt"),
        ("we/turn off/the lamp", "perfect", False, "We have turned off the lamp.",
         "Wir haben die Lampe ausgeschaltet.", "wir die Lampe ausgeschaltet haben"),
        ("I/eat/a apple", "past", True, "I did not eat an apple.",
         "Ich habe keinen Apfel gegessen.", "ich keinen Apfel gegessen habe"),
        ("they/go/cinema", "past", False, "They went to the cinema.",
         "Sie sind ins Kino gegangen.", "sie ins Kino gegangen sind"),
        ("I/drive/library", "perfect", True, "I have not driven to the library.",
         "Ich bin nicht zur Bibliothek gefahren.", "ich nicht zur Bibliothek gefahren bin"),
        ("he/arrive/station", "will", False, "He will arrive at the station.",
         "Er wird am Bahnhof ankommen.", "er am Bahnhof ankommen wird"),
        ("she/help/they", "can", True, "She cannot help them.",
         "Sie kann ihnen nicht helfen.", "sie ihnen nicht helfen kann"),
        ("we/feed/the monkey", "must", True, "We must not feed the monkey.",
         "Wir dürfen den Affen nicht füttern.", "wir den Affen nicht füttern dürfen"),
        ("he/rent/a car", "want", False, "He wants to rent a car.",
         "Er will ein Auto mieten.", "er ein Auto mieten will"),
    ],
)  # fmt: skip
def test_word_order(description, tense, negated, english, german, verb_last):
    pair = finish(statement(clause(description, tense, negated)), ".")
    assert (pair.english, pair.german) == (english, german)

    embedded = subordinate(word("IN", "that", "dass"), clause(description, tense, negated))
    assert " ".join(spelling for spelling, *_ in embedded.german) == f", dass {verb_last}"


def test_an_opening_adverb_puts_the_subject_after_the_verb():
    opening = adverbial_phrase(lexicon.LAST_WEEK)
    pair = finish(statement(clause("he/call/I", "past"), opening), ".")

    assert pair.english == "Last week he called me."
    assert pair.german == "Letzte Woche hat er mich angerufen."


def test_a_question_with_a_relative_clause_and_its_annotations():
    main = clause("he/see/the boy", "past")
    inner = Clause(pronoun_phrase(PRONOUNS["we"], "nominative"), *verbs.named("help"), "past")
    whom = Grammar(seed=0).relative_pronoun(NOUNS["boy"], plural=False, case="dative")
    attach_relative(main.object, subordinate(whom, inner))
    pair = finish(question(main), "?")

    assert pair.english == "Did he see the boy whom we helped?"
    assert pair.german == "Hat er den Jungen gesehen, dem wir geholfen haben?"
    assert pair.alignment == (
        (0, 0), (1, 1), (2, 4), (3, 2), (4, 3), (5, 6), (6, 7), (7, 8), (7, 9), (8, 10),
    )  # fmt: skip
    assert pair.tree == (
        "(SQ (VBD Did) (NP (PRP he)) (VP (VB see) (NP (NP (DT the) (NN boy))"
        " (SBAR (WHNP (WP whom)) (S (NP (PRP we)) (VP (VBD helped)))))) (. ?))"
    )
