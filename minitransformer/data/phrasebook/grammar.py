"""What to say: the random choices that make one sentence, limited to those that make sense."""

from collections.abc import Sequence

from . import lexicon, verbs
from .choices import Chooser
from .clauses import (
    Clause,
    Tense,
    attach_relative,
    question,
    statement,
    subject_question,
    subordinate,
)
from .inflection import PLURAL, RELATIVE_PRONOUN, SEVERAL, Case
from .lexicon import NO_DETERMINER, THE, THIS, A, Adverbial, Noun, Pronoun, Translation
from .nominals import NounPhrase, adverbial_phrase, noun_phrase, place_phrase, pronoun_phrase
from .phrases import Example, Phrase, finish, join, word
from .verbs import BE, Verb

# An entry that is repeated is drawn more often.
FACTUAL: tuple[Tense, ...] = ("progressive", "past", "perfect")
# A yes-no question capitalises its finite verb, and only auxiliaries do that often enough to learn.
ASKABLE: tuple[Tense, ...] = ("past", "past", "perfect", "perfect", "will", "can", "want")
ONE_OFF: tuple[Tense, ...] = (*FACTUAL, *FACTUAL, "will", "can", "want", "must", "should")
ANY_TENSE: tuple[Tense, ...] = (*ONE_OFF, *("present",) * 6)
TIMES: dict[Tense, Sequence[Sequence[Adverbial]]] = {
    "past": lexicon.PAST_TIMES,
    "progressive": lexicon.PRESENT_TIMES,
    **dict.fromkeys(("will", "can", "must", "should", "want"), lexicon.FUTURE_TIMES),
}
DESCRIBABLE = verbs.GOODS + lexicon.PUZZLES + lexicon.TEXTS + lexicon.ANIMALS
PRICED = lexicon.CLOTHES + lexicon.BOOKS + lexicon.LUGGAGE + lexicon.CROCKERY + lexicon.DEVICES
AGED = lexicon.STRANGERS + lexicon.ACQUAINTANCES
RELATIVE_VERBS = {
    noun: [verb for verb in verbs.KEEPS_ITS_OBJECT if noun in verb.objects]
    for noun in dict.fromkeys(noun for verb in verbs.VERBS for noun in verb.objects)
}
# A separable verb has more forms than the others (macht ... auf, aufmacht), so it comes up twice.
MAIN_VERBS = verbs.VERBS + tuple(verb for verb in verbs.VERBS if verb.prefix)
FOR_ANYONE = tuple(verb for verb in verbs.VERBS if verb.subjects is lexicon.PEOPLE)


class Grammar(Chooser):
    """An endless, repeatable stream of sentences."""

    # Sentences

    def sentence(self) -> Example:
        self.mentioned.clear()
        draw = self.random()
        if draw < 0.16:
            return finish(self.question(), "?")
        if draw < 0.5:
            sentence = self.simple_statement()
        elif draw < 0.63:
            sentence = statement(self.description(negation=0.25))
        elif draw < 0.76:
            sentence = statement(self.with_relative(depth=2))
        elif draw < 0.83:
            sentence = self.feeling_statement()
        elif draw < 0.88:
            sentence = self.conditional()
        else:
            sentence = statement(self.report())
        return finish(sentence, ".")

    def simple_statement(self) -> Phrase:
        clause = self.detailed_clause(ANY_TENSE, negation=0.27)
        if clause.time and not clause.adverb and clause.tense != "perfect" and self.chance(0.55):
            opening, clause.time = clause.time, None
            return statement(clause, opening)
        return statement(clause)

    def question(self) -> Phrase:
        draw = self.random()
        if draw < 0.12:
            return question(self.description(negation=0))
        if draw < 0.47:
            return question(self.detailed_clause(ASKABLE, negation=0))
        if draw < 0.55:
            who = word("WP", "who", "wer")
            subject = NounPhrase(join("WHNP", who).english, who.german)
            verb = self.pick_new(verbs.VERBS)
            return subject_question(self.clause(verb, self.tense(verb, FACTUAL), subject=subject))

        verb = self.pick_new(verbs.VERBS)
        clause = self.clause(verb, self.tense(verb, FACTUAL))
        asked = ("why", "warum")
        if draw < 0.7 and verb.objects and verb.objects[0] not in lexicon.HUMAN and not verb.gives:
            clause.object = None
            return question(clause, join("WHNP", word("WP", "what", "was")))
        if draw < 0.85 and verb.places:
            clause.complements = ()
            asked = ("where", "wohin" if verb.moves else "wo")
        elif clause.tense == "past":
            asked = ("when", "wann")
        elif verb.aspect == "event":
            return question(clause)
        return question(clause, join("WHADVP", word("WRB", *asked)))

    def feeling_statement(self) -> Phrase:
        feeling, reason = self.feeling_and_cause(FACTUAL)
        because = subordinate(word("IN", "because", "weil"), reason)
        if self.chance(0.2):
            return statement(feeling, because)
        feeling.content = because
        return statement(feeling)

    def conditional(self) -> Phrase:
        feeling, condition = self.feeling_and_cause(("present",))
        feeling.tense = "will"
        if_clause = subordinate(word("IN", "if", "wenn"), condition)
        if self.chance(0.6):
            return statement(feeling, if_clause)
        feeling.content = if_clause
        return statement(feeling)

    # Clauses that contain clauses

    def report(self) -> Clause:
        verb = self.pick(verbs.REPORTING)
        pronouns = 0 if verb is verbs.SAY else 0.65  # "I say that" and "we say that" are odd
        subject = self.person(lexicon.PEOPLE, "nominative", pronouns, adjectives=0)
        clause = Clause(subject, verb)
        link = word("IN", "that", "dass")
        if verb is verbs.KNOW_THAT and self.chance(0.5):
            clause.negated, link = True, word("IN", "whether", "ob")
        draw = self.random()
        if draw < 0.15:
            content = self.with_relative(depth=1)
        elif draw < 0.3 and not clause.negated:
            content, reason = self.feeling_and_cause(FACTUAL)
            content.content = subordinate(word("IN", "because", "weil"), reason)
        else:
            content = self.detailed_clause(ANY_TENSE, negation=0 if clause.negated else 0.15)
        clause.content = subordinate(link, content)
        return clause

    def feeling_and_cause(self, tenses: Sequence[Tense]) -> tuple[Clause, Clause]:
        draw = self.random()
        if draw < 0.15:
            verb = self.pick_new(verbs.TIRING)
            # The same person twice, which only a pronoun can say without repeating a noun.
            pronoun = self.pronoun(allow_speaker=False)
            cause = self.clause(
                verb, self.tense(verb, tenses), pronoun_phrase(pronoun, "nominative")
            )
            subject, feelings = pronoun_phrase(pronoun, "nominative"), lexicon.WEARY
        else:
            subject = self.person(lexicon.PEOPLE, "nominative", pronouns=0.5, adjectives=0)
            welcome = draw < 0.8
            verb = self.pick_new(verbs.WELCOME if welcome else verbs.UNWELCOME)
            cause = self.clause(verb, self.tense(verb, tenses), negated=self.chance(0.25))
            if welcome:
                feelings = lexicon.UPSET if cause.negated else lexicon.PLEASED
            else:
                feelings = lexicon.RELIEVED if cause.negated else lexicon.UPSET
        return Clause(subject, BE, complements=[self.quality(feelings)]), cause

    def with_relative(self, depth: int) -> Clause:
        """A clause whose subject or object has a relative clause, which may have one in turn."""
        if self.chance(0.5):
            verb = self.pick_new(verbs.TRANSITIVE)
            clause = self.clause(verb, self.tense(verb, ONE_OFF))
            self.give_object_a_relative(clause)
            return clause

        verb = self.pick_new(verbs.VERBS)
        noun, plural = self.noun_and_number(
            [noun for noun in verb.subjects if noun not in lexicon.ALWAYS_SOMEONES]
        )
        subject = noun_phrase(noun, "nominative", plural=plural)
        inner_verb = self.pick_new(FOR_ANYONE)
        who = self.relative_pronoun(noun, plural, "nominative")
        inner = self.clause(inner_verb, self.tense(inner_verb, FACTUAL), subject=who)
        if depth > 1 and self.chance(0.3):
            self.give_object_a_relative(inner)
        attach_relative(subject, subordinate(who, inner))
        if depth == 1 or self.chance(0.4):
            return Clause(subject, BE, complements=[self.quality(lexicon.CONDITIONS)])
        return self.clause(verb, self.tense(verb, ONE_OFF), subject=subject)

    def give_object_a_relative(self, clause: Clause) -> None:
        """Replace the object by one like "the book that she bought", where a verb suits it."""
        verb = clause.verb
        if not verb.objects or verb.gives or verb in verbs.OBTAINS_ITS_OBJECT:
            return
        noun, plural = self.noun_and_number(verb.objects)
        candidates = [each for each in RELATIVE_VERBS[noun] if each not in self.mentioned]
        if not candidates or noun in lexicon.ALWAYS_SOMEONES:
            return
        inner_verb = self.pick_new(candidates)
        subject = self.person(inner_verb.subjects, "nominative", pronouns=0.5, adjectives=0)
        inner = Clause(subject, inner_verb, self.tense(inner_verb, ("past",)))
        clause.object = noun_phrase(noun, verb.case, plural=plural)
        link = self.relative_pronoun(noun, plural, inner_verb.case)
        attach_relative(clause.object, subordinate(link, inner))

    # Single clauses

    def tense(self, verb: Verb, tenses: Sequence[Tense]) -> Tense:
        if verb.aspect == "state":
            return "present"
        tense = self.pick(tenses)
        if verb.aspect == "event" and len(tenses) > 1 and tense != "perfect":
            tense = "past"
        # "They read" would be both present and past.
        return "perfect" if tense == "past" and verb.english == "read" else tense

    def clause(
        self,
        verb: Verb,
        tense: Tense,
        subject: NounPhrase | None = None,
        negated: bool = False,
        habit: bool = False,
    ) -> Clause:
        """A verb with just the phrases it needs."""
        if subject is None:
            # "ich kaufe" would add a rare form to every verb, so "I" comes with an auxiliary.
            allow_speaker = tense not in ("present", "progressive")
            subject = self.person(
                verb.subjects, "nominative", pronouns=0.35, allow_speaker=allow_speaker
            )
        clause = Clause(subject, verb, tense, negated)
        if verb.gives:
            clause.recipient = self.person(lexicon.PEOPLE, "dative", pronouns=0.3)
        if verb.places:
            clause.complements = [place_phrase(self.pick(verb.places), towards=verb.moves)]
        elif verb.objects[0] in lexicon.HUMAN:
            indefinite = 0 if negated or verb.aspect == "state" else 0.3
            clause.object = self.person(
                verb.objects, verb.case, pronouns=0.25, indefinite=indefinite
            )
        else:
            clause.object = self.thing(clause, habit)
        return clause

    def detailed_clause(self, tenses: Sequence[Tense], negation: float) -> Clause:
        """A clause that may also say when, how often and with whom."""
        verb = self.pick_new(MAIN_VERBS)
        tense = self.tense(verb, tenses)
        habit = tense == "present" and verb.aspect == "action" and self.chance(0.6)
        negated = not habit and self.chance(negation)
        clause = self.clause(verb, tense, negated=negated, habit=habit)
        if habit:
            frequencies = lexicon.FREQUENCIES if negation else lexicon.FREQUENCIES[:2]
            clause.adverb = adverbial_phrase(self.pick(frequencies))
        elif tense == "perfect" and verb.aspect == "action" and self.chance(0.4):
            if negated:
                clause.time = adverbial_phrase(lexicon.YET)
            else:
                clause.adverb = adverbial_phrase(lexicon.ALREADY)
        elif tense in TIMES and self.chance(0.55):
            times = self.pick(TIMES[tense])
            if times is not lexicon.CLOCK_TIMES or not negated:
                clause.time = adverbial_phrase(self.pick(times))
        if verb.places and not negated and self.chance(0.35):
            companion = self.person(verb.subjects, "dative", pronouns=0.2, indefinite=0.4)
            clause.complements = [
                *clause.complements,
                join("PP", word("IN", "with", "mit"), companion),
            ]
        return clause

    def description(self, negation: float) -> Clause:
        """Someone's age, a price, or what something is like."""
        draw = self.random()
        if draw < 0.3:
            noun = self.pick(AGED)
            years = join("NP", word("CD", *self.pick(lexicon.AGES)), word("NNS", "years", "Jahre"))
            subject = noun_phrase(noun, "nominative", self.definite_determiner(noun))
            return Clause(subject, BE, complements=[join("ADJP", years, word("JJ", "old", "alt"))])
        if draw < 0.6:
            noun, plural = self.noun_and_number(PRICED)
            price = join("NP", word("CD", *self.pick(lexicon.PRICES)), word("NNS", "euros", "Euro"))
            adjective = self.adjective(noun, 0.4)
            if adjective and adjective[0] in ("cheap", "expensive"):
                adjective = None  # the price might contradict it
            subject = noun_phrase(noun, "nominative", self.pick((THE, THIS)), adjective, plural)
            return Clause(subject, verbs.COST, complements=[price])
        noun, plural = self.noun_and_number(DESCRIBABLE)
        subject = noun_phrase(noun, "nominative", self.definite_determiner(noun), plural=plural)
        quality = self.quality(noun.adjectives)
        return Clause(subject, BE, negated=self.chance(negation), complements=[quality])

    # Phrases

    def quality(self, adjectives: Sequence[Translation]) -> Phrase:
        very = [word("RB", "very", "sehr")] if self.chance(0.2) else []
        english, german = self.pick(adjectives)
        if english in lexicon.UNGRADABLE:
            very = []
        return join("ADJP", *very, word("JJ", english, german))

    def pronoun(self, allow_speaker: bool) -> Pronoun:
        pronoun = self.pick_new(lexicon.PRONOUNS if allow_speaker else lexicon.PRONOUNS[1:])
        if pronoun in (lexicon.SPEAKER, lexicon.SPEAKERS):  # no "we help me"
            self.mentioned.update((lexicon.SPEAKER, lexicon.SPEAKERS))
        return pronoun

    def person(
        self,
        people: Sequence[Noun],
        case: Case,
        pronouns: float,
        adjectives: float = 0.25,
        indefinite: float = 0,
        allow_speaker: bool = True,
    ) -> NounPhrase:
        """The three numbers are the chances of a pronoun, of an adjective and of "a"."""
        if self.chance(pronouns):
            return pronoun_phrase(self.pronoun(allow_speaker), case)
        noun, plural = self.noun_and_number(people)
        determiner = self.definite_determiner(noun)
        if not plural and noun not in lexicon.ALWAYS_SOMEONES and self.chance(indefinite):
            determiner, adjectives = A, 0.7
        return noun_phrase(noun, case, determiner, self.adjective(noun, adjectives), plural)

    def thing(self, clause: Clause, habit: bool) -> NounPhrase:
        verb = clause.verb
        noun, plural = self.noun_and_number(verb.objects)
        if verb.gives or (verb.new_object and (habit or self.chance(0.75))):
            if noun in lexicon.UNCOUNTABLE or (plural and (clause.negated or habit)):
                return noun_phrase(noun, verb.case, NO_DETERMINER, plural=plural)
            determiner = self.pick(lexicon.COUNTS) if plural else A
        elif verb.new_object:
            determiner = self.pick((THE, THE, THIS))
        else:
            determiner = self.definite_determiner(noun)
        return noun_phrase(noun, verb.case, determiner, self.adjective(noun, 0.45), plural)

    def noun_and_number(self, nouns: Sequence[Noun]) -> tuple[Noun, bool]:
        noun = self.pick_new(nouns)
        return noun, bool(noun.english_plural) and self.chance(0.4)

    def definite_determiner(self, noun: Noun) -> Translation:
        if noun in lexicon.ALWAYS_SOMEONES or (noun in lexicon.OFTEN_SOMEONES and self.chance(0.4)):
            return self.pick(lexicon.POSSESSIVES)
        return THIS if self.chance(0.12) else THE

    def adjective(self, noun: Noun, probability: float) -> Translation | None:
        return self.pick(noun.adjectives) if noun.adjectives and self.chance(probability) else None

    def relative_pronoun(self, noun: Noun, plural: bool, case: Case) -> NounPhrase:
        """It takes its gender and number from the noun, but its case from its own clause."""
        german = RELATIVE_PRONOUN[case][PLURAL if plural else noun.gender]
        if noun in lexicon.HUMAN:
            pronoun = word("WP", "who" if case == "nominative" else "whom", german)
        else:
            pronoun = word("WDT", "that", german)
        phrase = NounPhrase(join("WHNP", pronoun).english, pronoun.german)
        if plural:
            phrase.agreement = SEVERAL
        return phrase
