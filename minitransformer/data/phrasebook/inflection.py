"""The forms of single words: German endings, English verb forms and number words."""

from typing import Literal

Case = Literal["nominative", "accusative", "dative"]
# German has no genders in the plural, so the plural behaves as a fourth gender.
MASCULINE, FEMININE, NEUTER, PLURAL = range(4)
# The only subjects that occur: "I", "he" and the like, any plural, and the singular "you".
FIRST, THIRD, SEVERAL, SECOND = range(4)

Table = dict[Case, tuple[str, str, str, str]]

DEFINITE_ARTICLE: Table = {
    "nominative": ("der", "die", "das", "die"),
    "accusative": ("den", "die", "das", "die"),
    "dative": ("dem", "der", "dem", "den"),
}
RELATIVE_PRONOUN: Table = {**DEFINITE_ARTICLE, "dative": ("dem", "der", "dem", "denen")}
STRONG_ENDING: Table = {
    "nominative": ("er", "e", "es", "e"),
    "accusative": ("en", "e", "es", "e"),
    "dative": ("em", "er", "em", "en"),
}
WEAK_ENDING: Table = {
    "nominative": ("e", "e", "e", "en"),
    "accusative": ("en", "e", "e", "en"),
    "dative": ("en", "en", "en", "en"),
}
EIN_ENDING: Table = {
    "nominative": ("", "e", "", "e"),
    "accusative": ("en", "e", "", "e"),
    "dative": ("em", "er", "em", "en"),
}
EIN_WORDS = frozenset({"ein", "kein", "mein", "dein", "sein", "ihr", "unser"})
CONTRACTIONS = {
    ("in", "dem"): "im",
    ("in", "das"): "ins",
    ("an", "dem"): "am",
    ("von", "dem"): "vom",
    ("zu", "dem"): "zum",
    ("zu", "der"): "zur",
}


def decline_determiner(determiner: str, gender: int, case: Case) -> str:
    """Decline "der", "dies" or an ein-word. Number words do not change."""
    if determiner == "der":
        return DEFINITE_ARTICLE[case][gender]
    if determiner == "dies":
        return determiner + STRONG_ENDING[case][gender]
    if determiner in EIN_WORDS:
        return determiner + EIN_ENDING[case][gender]
    return determiner


def decline_adjective(adjective: str, determiner: str, gender: int, case: Case) -> str:
    """The adjective shows gender and case exactly when the determiner before it does not."""
    already_shown = (
        decline_determiner(determiner, gender, case) != determiner or determiner == "der"
    )
    stem = {"teuer": "teur", "dunkel": "dunkl", "müde": "müd"}.get(adjective, adjective)
    return stem + (WEAK_ENDING if already_shown else STRONG_ENDING)[case][gender]


def second_person(third: str) -> str:
    """The form for du, from that for er: sieht -> siehst, liest -> liest, mag -> magst."""
    if third == "ist":
        return "bist"
    stem = third.removesuffix("t")
    return stem + ("t" if stem.endswith(("s", "ß", "z")) else "st")


def dative_plural(plural: str) -> str:
    """Kinder -> Kindern, but Frauen and Autos stay."""
    return plural if plural.endswith(("n", "s")) else plural + "n"


def indefinite_article(next_word: str) -> str:
    """Spelling decides, as the lexicon has no word like "hour" or "uniform"."""
    return "an" if next_word[0] in "aeiou" else "a"


IRREGULAR_PAST = {
    "be": ("was", "been"),
    "break": ("broke", "broken"),
    "bring": ("brought", "brought"),
    "build": ("built", "built"),
    "buy": ("bought", "bought"),
    "choose": ("chose", "chosen"),
    "come": ("came", "come"),
    "cost": ("cost", "cost"),
    "do": ("did", "done"),
    "drink": ("drank", "drunk"),
    "drive": ("drove", "driven"),
    "eat": ("ate", "eaten"),
    "feed": ("fed", "fed"),
    "find": ("found", "found"),
    "fly": ("flew", "flown"),
    "forget": ("forgot", "forgotten"),
    "get": ("got", "got"),
    "give": ("gave", "given"),
    "go": ("went", "gone"),
    "have": ("had", "had"),
    "hear": ("heard", "heard"),
    "know": ("knew", "known"),
    "lose": ("lost", "lost"),
    "make": ("made", "made"),
    "meet": ("met", "met"),
    "read": ("read", "read"),
    "run": ("ran", "run"),
    "say": ("said", "said"),
    "see": ("saw", "seen"),
    "sell": ("sold", "sold"),
    "send": ("sent", "sent"),
    "show": ("showed", "shown"),
    "sing": ("sang", "sung"),
    "sit": ("sat", "sat"),
    "sleep": ("slept", "slept"),
    "speak": ("spoke", "spoken"),
    "stand": ("stood", "stood"),
    "steal": ("stole", "stolen"),
    "swim": ("swam", "swum"),
    "take": ("took", "taken"),
    "think": ("thought", "thought"),
    "understand": ("understood", "understood"),
    "wear": ("wore", "worn"),
    "write": ("wrote", "written"),
}
DOUBLES_LAST_LETTER = frozenset({"forget", "get", "run", "sit", "swim"})


def english_verb_forms(base: str) -> dict[str, str]:
    """The forms of a verb by Penn tag: try, try, tries, trying, tried, tried."""
    y_becomes_i = base[-1] == "y" and base[-2] not in "aeiou"
    stem = base[:-1] + "i" if y_becomes_i else base
    third = stem + ("es" if y_becomes_i or base.endswith(("s", "sh", "ch", "o")) else "s")
    if base == "have":
        third = "has"
    if base in DOUBLES_LAST_LETTER:
        gerund = base + base[-1] + "ing"
    else:
        gerund = (base if base in ("be", "see") else base.removesuffix("e")) + "ing"
    regular_past = stem.removesuffix("e") + "ed"
    past, participle = IRREGULAR_PAST.get(base, (regular_past, regular_past))
    return {"VB": base, "VBP": base, "VBZ": third, "VBG": gerund, "VBD": past, "VBN": participle}


ENGLISH_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen"""
GERMAN_UNITS = """null ein zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn
    vierzehn fünfzehn sechzehn siebzehn achtzehn neunzehn"""
ENGLISH_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
GERMAN_TENS = "zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig"


def number_words(number: int) -> tuple[str, str]:
    """English and German for a number from 2 to 99. German says the units first."""
    english_units, german_units = ENGLISH_UNITS.split(), GERMAN_UNITS.split()
    if number < 20:
        return english_units[number], german_units[number]
    tens, units = divmod(number, 10)
    english, german = ENGLISH_TENS.split()[tens - 2], GERMAN_TENS.split()[tens - 2]
    if units == 0:
        return english, german
    return f"{english}-{english_units[units]}", f"{german_units[units]}und{german}"
