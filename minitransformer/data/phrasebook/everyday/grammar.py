"""Choosing sentences. Their word order comes from ../clauses.py."""

import re

from ..clauses import Clause, Tense, predicate, question, statement, subject_question
from ..inflection import FIRST, SEVERAL, STRONG_ENDING, Case
from ..lexicon import Noun, Translation
from ..nominals import NounPhrase, noun_phrase, pronoun_phrase
from ..phrases import Phrase, Tree, join
from ..verbs import BE
from . import verbs, words
from .clauses import DESCRIBED, LOCATED, Clauses, leaves
from .nominals import both, text
from .verbs import Verb

COMMANDS = tuple(verb for verb in verbs.VERBS if verb.command)
GERUNDS = {verb.english_forms["VB"]: verb.english_forms["VBG"] for verb in (*verbs.VERBS, verbs.DO)}
FOR_ANY_SUBJECT = tuple(
    verb for verb in verbs.WEIGHTED if verb.english not in verbs.TIED_TO_SUBJECT
)
ACTIONS = tuple(verb for verb in verbs.WEIGHTED if verb.aspect == "action")
LINKS = (("and", "und"), ("and", "und"), ("but", ", aber"), (", but", ", aber"))
WHY, WHEN, WHERE, HOW = words.phrases("why = warum; when = wann; where = wo; how = wie")


def written(sentence: Phrase, mark: str) -> Translation:
    """Both sides as text. The first word is not capitalised yet."""
    english = " ".join(leaves(sentence.english))
    german = " ".join(each[0] for each in sentence.german)
    return english.replace(" ,", ",") + mark, german.replace(" ,", ",") + mark


class EverydayGrammar(Clauses):
    """An endless, repeatable stream of (English, German)."""

    def sentence(self) -> Translation:
        self.mentioned.clear()
        draw = self.random()
        if draw < 0.025:
            return self.greeting()
        if draw < 0.035:
            return self.fragment()
        if draw < 0.06:
            return written(self.command(), self.pick("..!"))
        if draw < 0.27:
            sentence, mark = self.question(), "?"
        elif draw < 0.37:
            sentence, mark = self.verb_first_question(), "?"
        elif draw < 0.405:
            sentence, mark = self.two_clauses(), "."
        else:
            sentence, mark = self.statement(), "!" if self.chance(0.04) else "."
        if len(sentence.german) < 5 and self.chance(0.04):
            sentence = both(text(*self.pick(words.GREETINGS)), (",", ","), sentence)
        english, german = written(sentence, mark)
        return self.reworded(english) if self.chance(0.55) else english, german

    def reworded(self, english: str) -> str:
        """Other English for the same German: "likes swimming", "has to go"."""
        english = re.sub(r"\b(likes?) to (\w+)", lambda m: f"{m[1]} {GERUNDS[m[2]]}", english)
        if self.chance(0.8):
            verb, third = self.pick((("have", "has"), ("need", "needs")))
            english = re.sub(r"^(I|you|we|they) must ", rf"\1 {verb} to ", english)
            english = re.sub(r"^(he|she) must ", rf"\1 {third} to ", english)
        return english

    def greeting(self) -> Translation:
        draw = self.random()
        if draw < 0.35:
            phrase: Phrase = text(*self.pick(words.GREETINGS))
            if self.chance(0.35):
                person = noun_phrase(self.pick(words.PEOPLE), "nominative", ("my", "mein"))
                name = self.pick(words.NAMES)
                whom = self.pick((person, text(name, name)))
                phrase = both(phrase, (self.pick((",", ",", "")), ","), whom)
            return written(phrase, self.pick(".!"))
        asks = draw < 0.58
        phrase = text(*self.pick(words.SET_QUESTIONS if asks else words.SET_STATEMENTS))
        if self.chance(0.15):
            phrase = both(text(*self.pick(words.GREETINGS[:4])), (",", ","), phrase)
        return written(phrase, "?" if asks else self.pick("...!"))

    def fragment(self) -> Translation:
        noun = self.pick(words.NOUNS)
        if self.chance(0.3):
            return noun.english + ".", noun.german + "."
        return written(self.noun_phrase(noun, "nominative", new=0.4), ".")

    def command(self) -> Phrase:
        verb, negated = self.pick(COMMANDS), self.chance(0.12)
        parts = predicate(
            self.action(verb, "present", negated, pronoun_phrase(words.YOU, "dative"))
        )
        phrase = Phrase(Tree("S", parts.english()), [(verb.command,), *parts.after_finite()])
        draw, please = self.random(), text("please", "bitte")
        if draw < 0.25:
            return join("S", please, phrase)
        return both(phrase, (",", ","), please) if draw < 0.35 else phrase

    def statement(self) -> Phrase:
        if self.chance(0.035):
            return self.existence(asks=False)
        clause = self.clause(negated=self.chance(0.2))
        if clause.time and not clause.adverb and self.chance(0.2):
            opening, clause.time = clause.time, None
            return statement(clause, opening)
        return statement(clause)

    def two_clauses(self) -> Phrase:
        """Joined by "and" or "but", perhaps with one subject for both."""
        first, second = (self.clause(self.chance(0.1), brief=True) for _ in range(2))
        first.tense = second.tense = "present"
        if self.chance(0.3) and not first.negated:
            verb = self.pick(FOR_ANY_SUBJECT)
            parts = predicate(self.action(verb, "present", False, first.subject, brief=True))
            rest = Phrase(Tree("VP", parts.english()), [parts.finite, *parts.after_finite()])
            return both(statement(first), ("and", "und"), rest)
        return both(statement(first), self.pick(LINKS), statement(second))

    def verb_first_question(self) -> Phrase:
        """A German verb has its capital only here, so every verb is asked about often."""
        verb = self.pick(verbs.VERBS)
        subject = self.subject(verb)
        if verb.subjects[0] in words.HUMAN and (self.chance(0.25) or subject.agreement == FIRST):
            subject = pronoun_phrase(words.YOU, "nominative")
        tense: Tense = "progressive" if verb.aspect != "state" and self.chance(0.2) else "present"
        return question(self.action(verb, tense, False, subject, brief=self.chance(0.6)))

    def question(self) -> Phrase:
        draw = self.random()
        if draw < 0.02:
            return self.existence(asks=True)
        if draw < 0.12:
            return question(self.description(negated=False))
        if draw < 0.16:  # "Can you help me?"
            return question(self.action(self.pick(ACTIONS), "can", False, brief=True))
        if draw < 0.35:
            clause = self.clause(negated=self.chance(0.04))
            # "Do I sing?" is seldom asked, and would add a form to every verb.
            if clause.subject.agreement == FIRST and clause.verb.aspect == "action":
                clause.tense = "can"
            return question(clause)
        if draw < 0.44:
            return question(self.clause(self.chance(0.25), brief=True), text(*WHY))
        if draw < 0.62:
            return self.question_with_be()
        verb = self.pick(verbs.WEIGHTED)
        if draw < 0.71:
            if verb.subjects[0] in words.HUMAN and self.chance(0.8):
                who = self.action(verb, self.tense(verb), False, text("who", "wer"))
                return subject_question(who)
            return subject_question(self.description(False, text("who", "wer")))
        if draw < 0.72:
            doing = Clause(self.subject(verb), verbs.DO, self.tense(verbs.DO))
            return question(doing, text("what", "was"))
        clause = self.action(verb, self.tense(verb), False, brief=self.chance(0.7))
        if verb.objects and (verb.aspect == "state" or self.chance(0.6)):
            clause.object, clause.recipient, clause.complements = None, None, ()
            return question(clause, self.asked_object(verb))
        asked = self.pick((WHERE, WHERE, WHERE, WHEN, WHEN, HOW))
        if asked is WHEN:
            clause.time = clause.adverb = None
        elif asked is WHERE:
            clause.complements = ()
            asked = ("where", "wohin") if verb.english in ("go", "drive", "fly") else WHERE
        return question(clause, text(*asked))

    def asked_object(self, verb: Verb) -> Phrase:
        noun, draw = self.pick(verb.objects), self.random()
        if draw < 0.17 and noun.english_plural and verb.case == "accusative":
            return noun_phrase(noun, verb.case, ("how many", "wie viele"), plural=True)
        if draw < 0.3:
            return self.which(noun, verb.case)
        if noun in words.HUMAN or verb.case == "dative":
            return text("who", "wem" if verb.case == "dative" else "wen")
        return text("what", "was")

    def which(self, noun: Noun, case: Case) -> NounPhrase:
        return noun_phrase(noun, case, ("which", "welch" + STRONG_ENDING[case][noun.gender]))

    def question_with_be(self) -> Phrase:
        draw = self.random()
        noun = self.pick(LOCATED if draw < 0.5 else DESCRIBED)
        subject = self.participant((noun,), "nominative", 0.2 if noun in words.HUMAN else 0.05, 0)
        if draw < 0.5:
            return question(Clause(subject, BE), text(*WHERE))
        if draw < 0.68:
            english, german = ("old", "alt") if self.chance(0.5) else self.adjective(noun)
            return question(Clause(subject, BE), text(f"how {english}", f"wie {german}"))
        if draw < 0.76:
            asker = self.pick((self.which(noun, "nominative"), text("what", "was")))
            said = self.location() if asker.german[0][0] == "was" else self.quality(noun)
            return subject_question(Clause(asker, BE, complements=[said]))
        asked = ("who", "wer") if noun in words.HUMAN else ("what", "was")
        if self.chance(0.4):
            subject = self.demonstrative(plural=noun not in words.HUMAN and self.chance(0.1))
        return question(Clause(subject, BE), text(*asked))

    def existence(self, asks: bool) -> Phrase:
        """German says "es gibt" for "there is", except in a statement that names the place."""
        place = self.location() if self.chance(0.75) else None
        fronted = place is not None and not asks
        noun = self.pick(words.LIVING + words.GOODS + words.TOWN)
        thing = self.noun_phrase(
            noun, "nominative" if fronted else "accusative", 1, self.chance(0.5)
        )
        be = text(*(("are", "sind") if thing.agreement == SEVERAL else ("is", "ist")))
        there, rest = text("there", "es"), [thing, place] if place else [thing]
        english = join("S", *((be, there) if asks else (there, be)), *rest).english
        if place and fronted:
            return Phrase(english, place.german + be.german + thing.german)
        opening = "gibt es" if asks else "es gibt"
        return Phrase(english, [(opening,), *join("X", *reversed(rest)).german])
