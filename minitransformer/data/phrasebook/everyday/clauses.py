"""Choosing one clause: its verb, tense, subject, objects and details."""

from dataclasses import replace

from ..clauses import Clause, Tense
from ..inflection import SEVERAL
from ..lexicon import Noun
from ..nominals import NounPhrase, noun_phrase, pronoun_phrase
from ..phrases import Phrase, Tree, join
from ..verbs import BE
from . import verbs, words
from .nominals import FREE_CHOICE, Nominals, text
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
BE_TENSES: tuple[Tense, ...] = (*PRESENT, *PRESENT, "past", "past", "past", "will", "want")
WITH = words.Preposition("with", "mit", words.LIVING)
FOR = words.Preposition("for", "für", words.LIVING, accusative=True)
DESCRIBED = words.NOUNS + words.PEOPLE * 3 + words.ANIMALS
LOCATED = words.LIVING * 2 + words.GOODS + words.PLACES


def leaves(tree: Tree) -> list[str]:
    if isinstance(tree.content, str):
        return [tree.content] if tree.content else []
    return [leaf for child in tree.content for leaf in leaves(child)]


class Clauses(Nominals):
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
        tense = self.pick(BE_TENSES)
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
        if subject is None and self.chance(0.18):  # often enough to learn "Lehrerin"
            nouns = words.PROFESSIONS + words.named("teacher doctor friend")
            relative = noun_phrase(self.pick(words.RELATIVES), "nominative", self.definite(False))
            subject = self.pick((relative, relative, text("she", "sie")))
        elif subject or self.chance(0.45):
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
        elif verb.gives and self.chance(0.95 if verb.english == "give" else 0.35):
            complements += self.add_gift(clause, verb)
        elif verb.objects and not self.chance(verb.alone):
            self.add_object(clause, verb)
        elif verb.moves and self.chance(0.8 if verb.english == "go" else 0.45):
            complements.append(self.destination(verb.english))
        bare = not complements and clause.object is None
        places = 0 if brief or clause.recipient else 0.35 if bare else 0.09
        if self.chance(0.85 if bare and verb.english in ("live", "sit", "stand") else places):
            place = self.location()
            if not (verb.moves and is_direction(place)):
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
        clause.object = self.noun_phrase(noun, "accusative", new=0.65, adjectives=0.05)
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
