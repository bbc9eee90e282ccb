"""Choosing sentences. Word order and agreement are those of the first phrasebook (clauses.py)."""

import re
from dataclasses import replace

from ..clauses import Clause, Tense, predicate, question, statement, subject_question
from ..inflection import FIRST, SEVERAL, STRONG_ENDING, Case
from ..lexicon import Noun, Translation
from ..nominals import NounPhrase, noun_phrase, pronoun_phrase
from ..phrases import Phrase, Tree, join
from ..verbs import BE
from . import verbs, words
from .nominals import FREE_CHOICE, Nominals, both, text
from .verbs import Verb

# An entry that is repeated is drawn more often.
PRESENT: tuple[Tense, ...] = ("present",) * 21
OTHER_TENSES: tuple[Tense, ...] = (
    "past",
    "past",
    "past",
    "perfect",
    "perfect",
    "will",
    "can",
    "can",
)
TENSES: tuple[Tense, ...] = (*PRESENT, *("progressive",) * 6, *OTHER_TENSES)
TENSES += ("want", "want", "like", "must")
STATE_TENSES: tuple[Tense, ...] = (*PRESENT, "past")
COMMANDS = tuple(verb for verb in verbs.VERBS if verb.command)
WITH = words.Preposition("with", "mit", words.LIVING)
FOR = words.Preposition("for", "für", words.LIVING, accusative=True)
DESCRIBED = words.NOUNS + words.PEOPLE * 3 + words.ANIMALS
LOCATED = words.LIVING * 2 + words.GOODS + words.PLACES
GERUNDS = {verb.english_forms["VB"]: verb.english_forms["VBG"] for verb in (*verbs.VERBS, verbs.DO)}
FOR_ANY_SUBJECT = tuple(
    verb for verb in verbs.WEIGHTED if verb.english not in verbs.TIED_TO_SUBJECT
)
ACTIONS = tuple(verb for verb in verbs.WEIGHTED if verb.aspect == "action")
LINKS = (("and", "und"), ("and", "und"), ("but", ", aber"), (", but", ", aber"))
WHY, WHEN, WHERE, HOW = words.phrases("why = warum; when = wann; where = wo; how = wie")


def leaves(tree: Tree) -> list[str]:
    if isinstance(tree.content, str):
        return [tree.content] if tree.content else []
    return [leaf for child in tree.content for leaf in leaves(child)]


def written(sentence: Phrase, mark: str) -> Translation:
    """Both sides as text. The first word is not capitalised yet."""
    english = " ".join(leaves(sentence.english))
    german = " ".join(each[0] for each in sentence.german)
    return english.replace(" ,", ",") + mark, german.replace(" ,", ",") + mark


class EverydayGrammar(Nominals):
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

    # Sentences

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

    # Clauses

    def clause(self, negated: bool, brief: bool = False) -> Clause:
        draw = self.random()
        if draw < 0.3:
            clause = self.description(negated)
            if not brief and clause.object is None:
                self.add_time(clause, 0.08)
            return clause
        if draw < 0.308:
            speaker = pronoun_phrase(self.pick(words.PRONOUNS), "nominative")
            return Clause(speaker, verbs.KNOW, negated=self.chance(0.5))
        verb = self.pick(verbs.WEIGHTED)
        return self.action(verb, self.tense(verb), negated, brief=brief)

    def description(self, negated: bool, subject: NounPhrase | None = None) -> Clause:
        """A clause with "be": what something is like, where it is, or what it is."""
        draw = self.random()
        noun = self.pick(words.PEOPLE if subject else DESCRIBED if draw < 0.58 else LOCATED)
        tense: Tense = "past" if self.chance(0.06) else "present"
        if draw >= 0.76:
            return self.identity(negated, tense, subject)
        if subject is None and draw < 0.03:
            noun, subject = (
                self.pick(words.GOODS + words.SKY * 20),
                pronoun_phrase(words.IT, "nominative"),
            )
            subject = subject if self.chance(0.6) else self.demonstrative(plural=False)
        if subject is None:
            pronouns = 0.5 if noun in words.HUMAN else 0.04
            nouns = (noun, self.pick(words.PEOPLE)) if noun in words.HUMAN else (noun,)
            subject = self.participant(nouns, "nominative", pronouns, new=0.1, plain=negated)
        said = self.quality(noun) if draw < 0.58 else self.location()
        if subject.is_pronoun and noun not in words.HUMAN and "nice" in leaves(said.english):
            said = text("nice", "nett" if subject.agreement == SEVERAL else "schön")
        if noun in words.HUMAN and self.chance(0.08):
            said = self.age_or_origin()
        elif noun not in words.HUMAN and self.chance(0.02):
            said = self.prepositional(FOR, pronouns=0.5)
        return Clause(subject, BE, tense, negated, complements=[said])

    def age_or_origin(self) -> Phrase:
        if self.chance(0.4):
            english, german = self.pick(words.CITIES)
            return text(f"from {english}", f"aus {german}")
        return join("ADJP", text(*self.pick(words.NUMBERS)), text("years old", "Jahre alt"))

    def identity(self, negated: bool, tense: Tense, subject: NounPhrase | None) -> Clause:
        """Such as "this is my book", "the dog is my friend" or "she is a teacher"."""
        nouns: tuple[Noun, ...] = words.NOUNS
        if subject or self.chance(0.5):
            nouns = words.PEOPLE + words.PROFESSIONS * 3 + words.named("friend") * 4
            people = words.LIVING if self.chance(0.3) else words.PEOPLE
            subject = subject or self.participant(people, "nominative", 0.55, new=0, plain=True)
            nouns = words.LIVING if people is words.LIVING else nouns
        noun = self.pick_new(nouns)
        if subject is None:
            plural = bool(noun.english_plural) and self.chance(0.2)
            it = pronoun_phrase(words.IT, "nominative")
            subject = it if not plural and self.chance(0.3) else self.demonstrative(plural)
        plural = subject.agreement == SEVERAL and bool(noun.english_plural)
        is_profession = noun in words.PROFESSIONS and subject.german[0][0] not in ("das", "es")
        if leaves(subject.english)[-1] in words.FEMALE:
            noun = words.FEMININE_FORMS.get(noun.english, noun)
        if subject.agreement != SEVERAL and self.chance(0.04):
            name = self.pick_new(words.NAMES)
            return Clause(subject, BE, tense, negated, complements=[text(name, name)])
        said = self.noun_phrase(noun, "nominative", new=0.6, plural=plural)
        if is_profession and leaves(said.english) == ["a", noun.english]:
            del said.german[0]  # "Sie ist Lehrerin."
        if said.kein:
            return Clause(subject, BE, tense, negated, object=said)
        return Clause(subject, BE, tense, negated, complements=[said])  # after "nicht"

    def demonstrative(self, plural: bool) -> NounPhrase:
        if plural:
            return replace(text(self.pick(("these", "those")), "das"), agreement=SEVERAL)
        return text(self.pick(("this", "this", "that")), "das")

    def tense(self, verb: Verb) -> Tense:
        tense = self.pick(STATE_TENSES if verb.aspect == "state" else TENSES)
        if tense in ("past", "perfect") and verb.english not in verbs.WITH_PAST:
            return "present"
        return tense

    def subject(self, verb: Verb, plain: bool = True) -> NounPhrase:
        nouns = verb.subjects
        if verb.english not in verbs.TIED_TO_SUBJECT and self.chance(FREE_CHOICE):
            nouns = words.ANIMALS if self.chance(0.75) else words.VISIBLE
        pronouns = 0.55 if nouns[0] in words.HUMAN else 0
        if pronouns and self.chance(pronouns):
            if verb.english not in verbs.TIED_TO_SUBJECT and self.chance(0.05):
                return pronoun_phrase(words.IT, "nominative")
            return self.participant(words.PEOPLE, "nominative", pronouns=1, new=0)
        return self.participant(nouns, "nominative", pronouns=0, new=0.2, plain=plain)

    def action(
        self,
        verb: Verb,
        tense: Tense,
        negated: bool,
        subject: NounPhrase | None = None,
        brief: bool = False,
    ) -> Clause:
        """A clause with any verb but "be". A `brief` one has only what its verb needs."""
        if negated and tense == "must":  # "must not" is another verb in German
            tense = "can"
        clause = Clause(subject or self.subject(verb, plain=negated), verb, tense, negated)
        complements: list[Phrase] = []
        if verb.names and self.chance(0.06 if verb.alone == 0 and verb.objects else 0.35):
            clause.object = text(*self.pick(verb.names))
            if verb.aspect != "state" and verb.names is not words.CITIES:
                clause.object.is_definite, clause.object.kein = False, "kein"
        elif verb.partner and self.chance(0.45):
            complements.append(self.prepositional(verb.partner, pronouns=0.4))
        elif verb.gives and self.chance(0.95 if verb.english == "give" else 0.45):
            complements += self.add_gift(clause, verb)
        elif verb.objects and not self.chance(verb.alone):
            self.add_object(clause, verb)
        elif verb.moves and self.chance(0.8 if verb.english == "go" else 0.45):
            complements.append(self.destination(verb.english))
        bare = not complements and clause.object is None
        needs_place = bare and verb.english in ("live", "sit", "stand")
        if self.chance(
            0.85 if needs_place else 0 if brief or clause.recipient else 0.35 if bare else 0.09
        ):
            if (place := self.location()) and not (verb.moves and is_direction(place)):
                complements.append(place)
        clause.complements = complements
        if not brief and clause.recipient is None and len(complements) < 2:
            self.add_details(clause, bare)
        return clause

    def add_object(self, clause: Clause, verb: Verb) -> None:
        is_free = not verb.strict and verb.case == "accusative" and self.chance(FREE_CHOICE)
        nouns = words.NOUNS if is_free else verb.objects
        noun = self.pick(nouns)
        pronouns = 0.45 if noun in words.HUMAN and not verb.new_object else 0.05
        if verb.strict and noun not in words.HUMAN:
            pronouns = 0
        clause.object = self.participant(
            nouns if self.chance(0.5) and pronouns else (noun,),
            verb.case,
            pronouns,
            new=0.7 if verb.new_object else 0.4,
            plain=clause.negated,
        )

    def add_gift(self, clause: Clause, verb: Verb) -> list[Phrase]:
        """An object and its recipient. Returns what else "gives the book to him" needs."""
        noun = self.pick_new(verb.objects)
        clause.object = self.noun_phrase(noun, "accusative", new=0.65, adjectives=0.1)
        if self.chance(0.6):
            recipient = self.participant(words.PEOPLE, "dative", pronouns=1, new=0, plain=True)
        else:
            person = self.pick_new(words.LIVING)
            plural = person in words.IN_GROUPS and self.chance(0.33)
            recipient = noun_phrase(person, "dative", self.definite(plural), plural=plural)
        if self.chance(0.7):
            clause.recipient = recipient
            return []
        clause.recipient = NounPhrase(Tree("X", ""), recipient.german)
        return [Phrase(Tree("PP", [Tree("TO", "to"), recipient.english]), [])]

    def add_details(self, clause: Clause, bare: bool) -> None:
        """Perhaps how, with or for whom, and when."""
        complements, draw = list(clause.complements), self.random()
        indefinite = clause.object is not None and not clause.object.is_definite
        if clause.verb.aspect == "state":
            if clause.verb.english in ("like", "love") and not indefinite and draw < 0.06:
                complements.append(text("very much", "sehr"))
        elif draw < (0.25 if bare else 0.07):
            manner = self.manner()
            if leaves(manner.english) == ["a lot"] and clause.object:
                return
            if indefinite and clause.object:  # "spricht gut Deutsch"
                if clause.negated:
                    return
                clause.object.german[:0] = manner.german
                complements.insert(0, Phrase(manner.english, []))
            elif complements and complements[0].german and self.chance(0.6):
                complements[0] = join("X", manner, complements[0])
            else:
                complements.append(manner)
        elif draw > (0.88 if bare else 0.94):
            is_favour = clause.verb.english in verbs.FAVOURS and self.chance(0.7)
            if is_favour or bare or clause.verb.moves:
                complements.append(self.prepositional(FOR if is_favour else WITH, pronouns=0.4))
        if len(complements) == len(clause.complements):
            self.add_time(clause, 0.05 if clause.verb.aspect == "state" else 0.13)
        clause.complements = complements

    def add_time(self, clause: Clause, chance: float) -> None:
        if clause.tense != "perfect" and self.chance(chance):
            clause.time = self.time(clause.tense == "past", clause.negated)
        nominals = [each for each in (clause.subject, clause.object) if each]
        negative = clause.negated or any("no" in leaves(each.english) for each in nominals)
        if clause.tense == "present" and not negative and self.chance(chance):
            clause.adverb = text(*self.pick(words.FREQUENCIES))


def is_direction(place: Phrase) -> bool:
    """After a verb of motion these say where to, and German would use other words."""
    first = leaves(place.english)[0]
    return first in ("here", "there", "outside", "on", "under", "behind")
