"""The verbs: their forms, and which subjects, objects and places make sense with each."""

from dataclasses import dataclass
from typing import Literal

from . import lexicon as words
from .inflection import Case, english_verb_forms, second_person
from .lexicon import Noun, Place

# One can want to do an action, but an event just happens, and a state is only in the present.
Aspect = Literal["action", "event", "state"]


@dataclass(eq=False)
class Verb:
    """`english` is "turn on" and `german` its principal parts, "ein|schalten schaltet
    eingeschaltet". The bar marks a separable prefix, and "ist" before the participle means that
    the perfect is made with sein.
    """

    english: str
    german: str
    objects: tuple[Noun, ...] = ()
    case: Case = "accusative"
    aspect: Aspect = "action"
    subjects: tuple[Noun, ...] = words.PEOPLE
    places: tuple[Place, ...] = ()
    moves: bool = False  # the place is a destination
    gives: bool = False  # there is a recipient, in the dative
    new_object: bool = False  # one often buys "a book", but often cleans "the kitchen"

    def __post_init__(self) -> None:
        base, _, self.english_particle = self.english.partition(" ")
        self.english_forms = english_verb_forms(base)
        infinitive, third, *perfect = self.german.split()
        self.prefix, _, plural = infinitive.rpartition("|")
        first = plural.removesuffix("n").removesuffix("e") + "e"
        irregular = {
            "mögen": ("mag", "mögen"),
            "wissen": ("weiß", "wissen"),
            "wollen": ("will", "wollen"),
            "sein": ("bin", "sind"),
        }
        first, several = irregular.get(plural, (first, plural))
        self.present = (first, third, several, second_person(third))
        self.infinitive = self.prefix + plural
        self.participle = perfect[-1]
        self.takes_sein = perfect[0] == "ist"


GOODS = words.PORTABLE + words.CROCKERY + words.DEVICES + words.FURNITURE + words.VEHICLES
GIFTS = words.BOOKS + words.BELONGINGS + words.CLOTHES + words.PRODUCE + words.BAKED
MACHINES = words.DEVICES + words.VEHICLES
IN_TOWN = words.OUTDOORS + words.STATIONS + words.WORKPLACES

TRANSITIVE = (
    Verb("buy", "kaufen kauft gekauft", GOODS + words.PRODUCE, new_object=True),
    Verb("sell", "verkaufen verkauft verkauft", GOODS, subjects=words.ADULTS, new_object=True),
    Verb("order", "bestellen bestellt bestellt", words.DISHES + words.DRINKS + words.FURNITURE,
         new_object=True),
    Verb("rent", "mieten mietet gemietet", words.VEHICLES + words.BUILDINGS, subjects=words.ADULTS,
         new_object=True),
    Verb("build", "bauen baut gebaut", words.BUILDINGS + words.FURNITURE, subjects=words.ADULTS,
         new_object=True),
    Verb("eat", "essen isst gegessen", words.FOOD, new_object=True),
    Verb("drink", "trinken trinkt getrunken", words.DRINKS, new_object=True),
    Verb("cook", "kochen kocht gekocht", words.DISHES, new_object=True),
    Verb("bake", "backen backt gebacken", words.BAKED, new_object=True),
    Verb("read", "lesen liest gelesen", words.BOOKS + words.TEXTS, new_object=True),
    Verb("write", "schreiben schreibt geschrieben", words.TEXTS, new_object=True),
    Verb("translate", "übersetzen übersetzt übersetzt", words.TEXTS + words.BOOKS, new_object=True),
    Verb("bring", "mit|bringen bringt mitgebracht", words.FOOD + words.DRINKS, new_object=True),
    Verb("try on", "an|probieren probiert anprobiert", words.CLOTHES, new_object=True),
    Verb("photograph", "fotografieren fotografiert fotografiert", words.ANIMALS,
         new_object=True),
    Verb("repair", "reparieren repariert repariert", MACHINES + words.FURNITURE + words.OPENINGS,
         subjects=words.ADULTS),
    Verb("wash", "waschen wäscht gewaschen", words.CLOTHES + words.VEHICLES + words.PRODUCE),
    Verb("clean", "putzen putzt geputzt", words.ROOMS + words.OPENINGS + words.VEHICLES),
    Verb("tidy", "auf|räumen räumt aufgeräumt", words.ROOMS),
    Verb("open", "auf|machen macht aufgemacht", words.OPENINGS + words.LUGGAGE),
    Verb("close", "zu|machen macht zugemacht", words.OPENINGS),
    Verb("unpack", "aus|packen packt ausgepackt", words.LUGGAGE + words.CROCKERY),
    Verb("turn on", "ein|schalten schaltet eingeschaltet", words.DEVICES),
    Verb("turn off", "aus|schalten schaltet ausgeschaltet", words.DEVICES),
    Verb("feed", "füttern füttert gefüttert", words.ANIMALS),
    Verb("explain", "erklären erklärt erklärt", words.PUZZLES),
    Verb("visit", "besuchen besucht besucht", words.PEOPLE),
    Verb("call", "an|rufen ruft angerufen", words.ADULTS),
    Verb("invite", "ein|laden lädt eingeladen", words.PEOPLE),
    Verb("pick up", "ab|holen holt abgeholt", words.PEOPLE, subjects=words.ADULTS),
    Verb("help", "helfen hilft geholfen", words.PEOPLE, "dative"),
    Verb("thank", "danken dankt gedankt", words.PEOPLE, "dative"),
    Verb("answer", "antworten antwortet geantwortet", words.PEOPLE, "dative"),
    Verb("follow", "folgen folgt ist gefolgt", words.STRANGERS + words.CHILDREN, "dative"),
    Verb("find", "finden findet gefunden", words.PORTABLE, aspect="event"),
    Verb("see", "sehen sieht gesehen", words.PEOPLE, aspect="event"),
    Verb("lose", "verlieren verliert verloren", words.BELONGINGS + words.LUGGAGE, aspect="event"),
    Verb("forget", "vergessen vergisst vergessen", words.PORTABLE, aspect="event"),
    Verb("break", "zerbrechen zerbricht zerbrochen", words.CROCKERY, aspect="event"),
    Verb("miss", "verpassen verpasst verpasst", words.TRANSPORT, aspect="event"),
    Verb("like", "mögen mag gemocht", words.PEOPLE, aspect="state"),
    Verb("know", "kennen kennt gekannt", words.PEOPLE, aspect="state"),
    Verb("trust", "vertrauen vertraut vertraut", words.PEOPLE, "dative", aspect="state"),
    Verb("need", "brauchen braucht gebraucht", GOODS, aspect="state", new_object=True),
    Verb("understand", "verstehen versteht verstanden", words.PUZZLES, aspect="state"),
)  # fmt: skip
DITRANSITIVE = (
    Verb("give", "geben gibt gegeben", GIFTS, gives=True),
    Verb("send", "schicken schickt geschickt", words.TEXTS + words.BOOKS, gives=True),
    Verb("show", "zeigen zeigt gezeigt", GOODS, gives=True),
    Verb("offer", "an|bieten bietet angeboten", words.PRODUCE + words.BAKED, gives=True),
)
INTRANSITIVE = (
    Verb("go", "gehen geht ist gegangen", places=IN_TOWN, moves=True),
    Verb("run", "rennen rennt ist gerannt", places=IN_TOWN, moves=True),
    Verb("drive", "fahren fährt ist gefahren", subjects=words.ADULTS,
         places=words.STATIONS + words.WORKPLACES + words.CITIES, moves=True),
    Verb("fly", "fliegen fliegt ist geflogen", places=words.CITIES, moves=True),
    Verb("arrive", "an|kommen kommt ist angekommen", places=words.STATIONS + words.CITIES),
    Verb("work", "arbeiten arbeitet gearbeitet", subjects=words.ADULTS, places=words.WORKPLACES),
    Verb("wait", "warten wartet gewartet", places=IN_TOWN),
    Verb("play", "spielen spielt gespielt", subjects=words.CHILDREN, places=words.OUTDOORS),
    Verb("dance", "tanzen tanzt getanzt", places=words.OUTDOORS),
    Verb("sing", "singen singt gesungen", places=words.OUTDOORS + words.CITIES),
    Verb("live", "wohnen wohnt gewohnt", aspect="state", places=words.CITIES),
)  # fmt: skip
VERBS = TRANSITIVE + DITRANSITIVE + INTRANSITIVE

BE = Verb("be", "sein ist ist gewesen", aspect="state")
COST = Verb("cost", "kosten kostet gekostet", aspect="state")
REPORTING = (
    Verb("know", "wissen weiß gewusst", aspect="state"),
    Verb("think", "denken denkt gedacht", aspect="state"),
    Verb("believe", "glauben glaubt geglaubt", aspect="state"),
    Verb("say", "sagen sagt gesagt", aspect="state"),
)
KNOW_THAT, SAY = REPORTING[0], REPORTING[-1]


def named(names: str) -> tuple[Verb, ...]:
    by_name = {verb.english: verb for verb in VERBS}
    return tuple(by_name[name.strip()] for name in names.split(","))


# Reasons for a feeling.
WELCOME = named(
    """bake, cook, bring, repair, wash, clean, tidy, feed, explain, visit, call, invite, help,
    find, give, send, pick up"""
)
UNWELCOME = named("lose, forget, break, miss")
TIRING = named("build, repair, clean, tidy, run, drive, work, dance")

# Nobody eats the apple that someone has eaten, or bakes the cake that someone has bought.
KEEPS_ITS_OBJECT = named(
    """buy, order, rent, build, cook, bake, write, translate, bring, repair, wash, clean, find,
    feed, explain, visit, call, invite, help, thank, see, trust"""
)
OBTAINS_ITS_OBJECT = frozenset(named("buy, order, rent, build, cook, bake, write"))
