"""Word order. English keeps its verbs together; German wraps them round the rest of the clause.

main clause      Er  hat  gestern die Tür  aufgemacht.      finite verb second
question             Hat  er gestern die Tür  aufgemacht?   finite verb first
subordinate   ..., weil   er gestern die Tür  aufgemacht hat.   finite verb last
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .inflection import THIRD
from .nominals import NounPhrase, with_kein
from .phrases import COMMA, GermanWord, Phrase, Tree
from .verbs import BE, Verb

Tense = Literal[
    "present", "progressive", "past", "perfect", "will", "can", "must", "should", "want", "like"
]

# Each is indexed by the subject's agreement: I, he, they, you.
DO, HAVE = ("do", "does", "do", "do"), ("have", "has", "have", "have")
AM, WAS = ("am", "is", "are", "are"), ("was", "was", "were", "were")
HABEN, WAR = ("habe", "hat", "haben", "hast"), ("war", "war", "waren", "warst")
MODALS = {
    "will": ("werde", "wird", "werden", "wirst"),
    "can": ("kann", "kann", "können", "kannst"),
    "must": ("muss", "muss", "müssen", "musst"),
    "should": ("sollte", "sollte", "sollten", "solltest"),
    "want": ("will", "will", "wollen", "willst"),
}
# "Must not" forbids, whereas "muss nicht" is "need not".
DUERFEN = ("darf", "darf", "dürfen", "darfst")
WITH_TO = ("want", "like")  # "wants to sing" is "will singen", and "likes to sing" "singt gern"


@dataclass(slots=True)
class Clause:
    """What is said, in no order yet."""

    subject: NounPhrase
    verb: Verb
    tense: Tense = "present"
    negated: bool = False
    recipient: NounPhrase | None = None
    object: NounPhrase | None = None
    complements: Sequence[Phrase] = ()  # in English order; the first is the closest to the verb
    adverb: Phrase | None = None  # before the English verb: "often"
    time: Phrase | None = None  # at the end in English: "yesterday"
    content: Phrase | None = None  # a subordinate clause, at the end in both languages


@dataclass(slots=True)
class Predicate:
    """A clause without its subject, cut into the parts that move."""

    operator: Tree | None  # the English verb that goes before the subject in a question
    rest: list[Tree]
    finite: GermanWord
    prefix: list[GermanWord]  # the finite verb's separable prefix, if it has one
    middle: list[GermanWord]
    nonfinite: list[GermanWord]
    tail: list[GermanWord]

    def english(self) -> list[Tree]:
        return [Tree("VP", [self.operator, *self.rest])] if self.operator else self.rest

    def after_finite(self) -> list[GermanWord]:
        return self.middle + self.prefix + self.nonfinite + self.tail

    def verb_last(self) -> list[GermanWord]:
        finite = self.finite
        for prefix in self.prefix:
            finite = (prefix[0] + finite[0], *dict.fromkeys(finite[1:] + prefix[1:]))
        return [*self.middle, *self.nonfinite, finite, *self.tail]


def statement(clause: Clause, opening: Phrase | None = None) -> Phrase:
    """An `opening` takes the one place before the German verb, so the subject moves behind it."""
    parts = predicate(clause)
    english = [clause.subject.english, *parts.english()]
    subject = german_subject(clause)
    if opening is None:
        return Phrase(Tree("S", english), [*subject, parts.finite, *parts.after_finite()])
    before, german = [opening.english], opening.german
    if opening.english.label == "SBAR":
        before.append(Tree(",", ","))
        german = [*german[1:], (",", before[-1])]
    german = [*german, parts.finite, *subject, *parts.after_finite()]
    return Phrase(Tree("S", before + english), german)


def question(clause: Clause, question_word: Phrase | None = None) -> Phrase:
    parts = predicate(clause, inverted=True)
    assert parts.operator
    english = Tree("SQ", [parts.operator, clause.subject.english, *parts.rest])
    german = [parts.finite, *german_subject(clause), *parts.after_finite()]
    if question_word is None:
        return Phrase(english, german)
    return Phrase(Tree("SBARQ", [question_word.english, english]), question_word.german + german)


def subject_question(clause: Clause) -> Phrase:
    """The subject is "who", so nothing moves."""
    parts = predicate(clause)
    english = Tree("SBARQ", [clause.subject.english, Tree("SQ", parts.english())])
    return Phrase(english, [*clause.subject.german, parts.finite, *parts.after_finite()])


def subordinate(link: Phrase, clause: Clause) -> Phrase:
    """`link` is a conjunction or a relative pronoun, which may itself be the subject."""
    parts = predicate(clause)
    english, german = parts.english(), parts.verb_last()
    if link is not clause.subject:
        english, german = [clause.subject.english, *english], german_subject(clause) + german
    return Phrase(Tree("SBAR", [link.english, Tree("S", english)]), [COMMA, *link.german, *german])


def attach_relative(phrase: NounPhrase, relative: Phrase) -> None:
    phrase.english = Tree("NP", [phrase.english, relative.english])
    phrase.relative = [*relative.german, COMMA]


def german_subject(clause: Clause) -> list[GermanWord]:
    return [*clause.subject.german, *clause.subject.relative]


def predicate(clause: Clause, inverted: bool = False) -> Predicate:
    verb, tense, agreement = clause.verb, clause.tense, clause.subject.agreement
    operator, tag = english_operator(clause, inverted)
    particle = Tree("RP", verb.english_particle) if verb.english_particle else None
    dependents = english_dependents(clause, particle)
    if verb is BE and tense in ("present", "past"):
        assert operator
        head, rest = operator, dependents
    else:
        head = Tree("VB", verb.english_forms["VB"])
        if tense not in WITH_TO:
            head = Tree(tag, verb.english_forms[tag])
        rest = [Tree("VP", [head, *dependents])]
    auxiliary_source = operator or head
    if tense in WITH_TO:
        auxiliary_source = Tree(tag, tense + "s" if tag == "VBZ" else tense)
        infinitive = Tree("S", [Tree("VP", [Tree("TO", "to"), *rest])])
        rest = [Tree("VP", [auxiliary_source, infinitive])]
    if clause.adverb:
        rest.insert(0, clause.adverb.english)
    negation = None
    if clause.negated and tense == "can":
        negation = operator  # "cannot" is one word
    elif clause.negated:
        negation = Tree("RB", "not")
        rest.insert(0, negation)

    finite: GermanWord
    prefix: list[GermanWord] = []
    nonfinite: list[GermanWord] = []
    sources: tuple[Tree, ...] = (head, particle) if particle else (head,)
    if tense in ("present", "progressive", "like"):
        finite = (verb.present[agreement], head)
        if tense == "progressive":
            finite = (*finite, auxiliary_source)
        if verb.prefix:
            prefix = [(verb.prefix, particle or head)]
    elif verb is BE and tense == "past":
        finite = (WAR[agreement], head)
    elif tense in ("past", "perfect"):  # spoken German uses the perfect for both
        finite = ((BE.present if verb.takes_sein else HABEN)[agreement], auxiliary_source)
        nonfinite = [(verb.participle, *sources)]
    else:
        modal = DUERFEN if tense == "must" and clause.negated else MODALS[tense]
        finite = (modal[agreement], auxiliary_source)
        nonfinite = [(verb.infinitive, *sources)]

    # An object's relative clause waits until the verbs are said.
    tail = list(clause.object.relative) if clause.object else []
    if clause.content:
        tail += clause.content.german
    return Predicate(
        operator, rest, finite, prefix, middle_field(clause, negation), nonfinite, tail
    )


def english_operator(clause: Clause, inverted: bool) -> tuple[Tree | None, str]:
    """The English auxiliary, if there is one, and the tag of the verb that comes next."""
    tense, agreement = clause.tense, clause.subject.agreement
    finite_tag = "VBZ" if agreement == THIRD else "VBP"
    if tense == "progressive" or (clause.verb is BE and tense == "present"):
        return Tree(finite_tag, AM[agreement]), "VBG"
    if clause.verb is BE and tense == "past":
        return Tree("VBD", WAS[agreement]), "VBG"
    if tense == "perfect":
        return Tree(finite_tag, HAVE[agreement]), "VBN"
    needs_do = inverted or clause.negated
    if tense == "past":
        return (Tree("VBD", "did"), "VB") if needs_do else (None, "VBD")
    if tense == "present" or tense in WITH_TO:
        return (Tree(finite_tag, DO[agreement]), "VB") if needs_do else (None, finite_tag)
    return Tree("MD", "cannot" if tense == "can" and clause.negated else tense), "VB"


def english_dependents(clause: Clause, particle: Tree | None) -> list[Tree]:
    phrases = (clause.recipient, clause.object, *clause.complements, clause.time, clause.content)
    trees = [phrase.english for phrase in phrases if phrase]
    if particle:  # "pick up the child", but "pick him up"
        position = 1 if clause.object and clause.object.is_pronoun else 0
        trees.insert(position, Tree("PRT", [particle]))
    return trees


def middle_field(clause: Clause, negation: Tree | None) -> list[GermanWord]:
    """Known things come first, then the time and "nicht", then new things and places."""
    known: list[GermanWord] = []
    new: list[GermanWord] = []
    if clause.recipient:
        known += clause.recipient.german
    if clause.object and clause.object.is_definite:
        known += clause.object.german
    elif clause.object and clause.object.kein and negation and clause.tense != "like":
        new, negation = with_kein(clause.object, negation), None
    elif clause.object:
        new += clause.object.german
    for adverbial in (clause.time, clause.adverb):
        if adverbial:
            known += adverbial.german
    if negation:
        known.append(("nicht", negation))
    if clause.tense == "like":
        known.append(("gern",))
    for complement in reversed(clause.complements):
        new += complement.german
    return known + new
