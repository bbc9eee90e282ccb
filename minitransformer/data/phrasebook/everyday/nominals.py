"""Choosing noun phrases, places and times."""

from collections.abc import Sequence
from typing import cast

from ..choices import Chooser
from ..inflection import CONTRACTIONS, SEVERAL, Case
from ..lexicon import NO_DETERMINER, SPEAKER, SPEAKERS, THE, THIS, A, Noun, Translation
from ..nominals import NounPhrase, noun_phrase, pronoun_phrase
from ..phrases import Phrase, Tree, join, word
from . import words

# The chance of a word that need not make sense. Without some, a model guesses the word from
# its neighbours and does not read it.
FREE_CHOICE = 0.08
NO, ONE = ("no", "kein"), ("one", "ein")


def text(english: str, german: str) -> NounPhrase:
    """Words that never change."""
    return NounPhrase(Tree("X", english), [(german,)])


def both(first: Phrase, link: Translation, second: Phrase) -> NounPhrase:
    joined = join("X", first, word("CC", *link), second)
    return NounPhrase(joined.english, joined.german, SEVERAL)


class Nominals(Chooser):
    def participant(
        self, nouns: Sequence[Noun], case: Case, pronouns: float, new: float, plain: bool = False
    ) -> NounPhrase:
        """A subject or object. `new` is the chance of an indefinite one. A `plain` one has no
        quantifier and no "and", so that its clause can be negated.
        """
        noun = self.pick_new(nouns)
        if self.chance(pronouns):
            if noun not in words.HUMAN:
                return pronoun_phrase(self.pick((words.IT, words.IT, words.PRONOUNS[4])), case)
            if self.chance(0.92):
                pronoun = self.pick_new(words.PRONOUNS)
                if pronoun in (SPEAKER, SPEAKERS):  # no "we help me"
                    self.mentioned.update((SPEAKER, SPEAKERS))
                return pronoun_phrase(pronoun, case)
            name = self.pick_new(words.NAMES)
            phrase = text(name, name)
        else:
            phrase = self.noun_phrase(noun, case, new, plain)
        if not plain and len(nouns) > 1 and len(phrase.german) < 3 and self.chance(0.07):
            other = self.participant(nouns, case, pronouns / 2, new, plain=True)
            # "You and Tom" would need the plural "ihr".
            if len(other.german) < 3 and other.german[0][0] != "du":
                either = case != "nominative" and self.chance(0.25)
                pair = both(phrase, ("or", "oder") if either else ("and", "und"), other)
                pair.is_definite = phrase.is_definite
                return pair
        return phrase

    def noun_phrase(
        self,
        noun: Noun,
        case: Case,
        new: float,
        plain: bool = True,
        plural: bool | None = None,
        adjectives: float = 0.27,
    ) -> NounPhrase:
        if plural is None:
            # A dative plural is one more form, which only the commonest nouns can afford.
            is_rare = case == "dative" and noun not in words.IN_GROUPS
            plural = bool(noun.english_plural) and not is_rare and self.chance(0.33)
        is_new = noun not in words.SKY and self.chance(new)
        if noun in words.SKY:
            determiner = THE
        elif is_new:
            determiner = self.indefinite(noun, case, plural, plain)
        else:
            determiner = self.definite(plural)
        adjective = (
            self.adjective(noun)
            if self.chance(adjectives / (2 if case == "dative" else 1))
            else None
        )
        # No adjective opens a sentence: with a German capital, its forms would double.
        if determiner == NO_DETERMINER and (plain or case == "nominative"):
            adjective = None
        phrase = noun_phrase(noun, case, determiner, adjective, plural)
        phrase.is_definite = not is_new
        if adjective and determiner != NO_DETERMINER and case != "dative":
            is_colour = adjective[0] in words.COLOURS.split()
            if self.chance(0.25 if is_colour else 0.06):  # "a big red car", "a very old car"
                first = self.pick(words.BEFORE_COLOURS) if is_colour else ("very", "sehr")
                other = noun_phrase(noun, case, determiner, first, plural)
                leaves = [*other.english.content[:2], *phrase.english.content[1:]]
                phrase.english = Tree("NP", cast(list[Tree], leaves))
                phrase.german.insert(1, other.german[1] if is_colour else ("sehr",))
        return phrase

    def definite(self, plural: bool) -> Translation:
        draw = self.random()
        if draw < 0.55:
            return THE
        if draw < 0.88:
            return self.pick(words.POSSESSIVES)
        return THIS if draw < 0.96 else ("those" if plural else "that", "dies")

    def indefinite(self, noun: Noun, case: Case, plural: bool, plain: bool) -> Translation:
        quantified = not plain and self.chance(0.5 if plural else 0.15)
        if plural and quantified:
            n = "n" if case == "dative" else ""
            others = (("many", "viele" + n), ("many", "viele" + n), ("some", "einige" + n), NO)
            return self.pick(words.NUMBERS if self.chance(0.6) else others)
        if plural:
            return NO_DETERMINER
        if noun in words.MASS and not (noun in words.SERVED and self.chance(0.25)):
            return self.pick((NO, ("some", "etwas"))) if quantified else NO_DETERMINER
        return self.pick((NO, ONE)) if quantified else A

    def adjective(self, noun: Noun) -> Translation:
        adjective = self.pick(words.ANY_ADJECTIVE if self.chance(FREE_CHOICE) else noun.adjectives)
        if noun in words.HUMAN and adjective[0] in words.NOT_OF_PEOPLE:
            return self.pick(noun.adjectives)
        # Only the living are "nett".
        if adjective[0] == "nice" and noun not in words.HUMAN and noun not in words.ANIMAL:
            return "nice", "schön"
        if noun not in words.HUMAN and self.chance(0.03):
            return "nice", "nett" if noun in words.ANIMAL else "schön"
        return adjective

    def quality(self, noun: Noun) -> Phrase:
        """What follows "is": "old", "very old" or "old and slow"."""
        adjective = self.adjective(noun)
        phrase = text(*adjective)
        if self.chance(0.22):
            return join("ADJP", text(*self.pick(words.DEGREES)), phrase)
        if self.chance(0.1) and (other := self.adjective(noun))[1] != adjective[1]:
            link = self.pick((("and", "und"), ("and", "und"), ("but", ", aber"), ("or", "oder")))
            return both(phrase, link, text(*other))
        return phrase

    def prepositional(self, preposition: words.Preposition, pronouns: float = 0) -> Phrase:
        case: Case = "accusative" if preposition.accusative else "dative"
        noun = self.pick_new(preposition.nouns)
        if noun in words.HUMAN and self.chance(pronouns):
            phrase = self.participant((noun,), case, pronouns=1, new=0)
        elif not pronouns and self.chance(0.5):
            phrase = noun_phrase(noun, case)
        else:
            plural = None if noun in words.HUMAN or noun in words.ANIMAL else False
            phrase = self.noun_phrase(noun, case, new=0.25, plural=plural)
        joined = join("PP", word("IN", preposition.english, preposition.german), phrase)
        if contraction := CONTRACTIONS.get((preposition.german, phrase.german[0][0])):
            joined.german[:2] = [(contraction,)]
        return joined

    def location(self) -> Phrase:
        draw = self.random()
        if draw < 0.22:
            return text(*self.pick(words.SET_LOCATIONS))
        if draw < 0.28:
            english, german = self.pick(words.CITIES)
            return text(f"in {english}", f"in {german}")
        return self.prepositional(self.pick(words.LOCATIONS))

    def destination(self, verb: str) -> Phrase:
        draw = self.random()
        if verb == "come" and draw < 0.1:
            return text("here", "hierher")
        if verb == "jump" and draw < 0.5:
            return self.prepositional(words.ONTO)
        if draw < 0.3:
            return text(*self.pick(words.SET_DESTINATIONS))
        if draw < 0.42:
            english, german = self.pick(words.CITIES)
            if verb == "come" and self.chance(0.6):
                return text(f"from {english}", f"aus {german}")
            return text(f"to {english}", f"nach {german}")
        return self.prepositional(self.pick(words.DESTINATIONS))

    def manner(self) -> Phrase:
        manner = self.pick(words.MANNERS)
        if manner in words.GRADABLE_MANNERS and self.chance(0.25):
            return join("ADVP", text(*self.pick(words.DEGREES)), text(*manner))
        return text(*manner)

    def time(self, past: bool, negated: bool) -> Phrase:
        draw = self.random()
        if draw < 0.12:
            return text(*self.pick(words.WEEKDAYS))
        if past:
            return text("yesterday", "gestern")
        # "Not every day" would need another word order.
        habits = words.HABITS[3:] if negated else words.HABITS
        return text(*self.pick(habits if draw < 0.5 else words.DAYS))
