"""The verbs, and which subjects and objects make sense with each."""

from dataclasses import dataclass

from .. import verbs
from ..lexicon import Noun, Translation
from . import words
from .words import ANIMALS, FOOD, GOODS, LIVING, NOUNS, PEOPLE, PORTABLE, TEXTS, VEHICLES, named


@dataclass(eq=False)
class Verb(verbs.Verb):
    subjects: tuple[Noun, ...] = PEOPLE
    alone: float = 0  # the chance that a verb with objects comes without one
    names: tuple[Translation, ...] = ()  # objects without an article: "speak German"
    partner: words.Preposition | None = None  # "wait for the bus"
    command: str = ""  # the German imperative, for the verbs that have one here
    strict: bool = False  # with other nouns, the English verb is another German one
    weight: int = 1


MEALS = FOOD + words.FISH
MOVING = LIVING + VEHICLES * 2
WASHABLE = words.CLOTHES + VEHICLES + words.CONTAINERS + words.OPENINGS + words.FURNITURE
OPENABLE = words.OPENINGS * 4 + named("box bag bottle book letter shop")
GIFTS = PORTABLE + FOOD + words.DRINKS + words.MONEY
IDEAS = words.PUZZLES + TEXTS + words.SONGS
OWNED = GOODS + LIVING + ANIMALS + words.ROOMS + (words.PUZZLES + words.TIME + words.MONEY) * 2
WAIT_FOR = words.Preposition("for", "auf", PEOPLE + named("bus train") * 6, accusative=True)
PLAY_WITH = words.Preposition("with", "mit", LIVING + named("ball") * 8 + words.BELONGINGS)
SPEAK_TO = words.Preposition("to", "mit", PEOPLE)

DO = Verb("do", "machen macht gemacht")
KNOW = Verb("know", "wissen weiß gewusst", aspect="state")  # without an object
VERBS = (
    Verb("have", "haben hat gehabt", OWNED, aspect="state", subjects=LIVING, new_object=True,
         weight=8),
    Verb("have", "haben hat gehabt", words.OPENINGS * 3 + words.ROOMS + words.FURNITURE
         + words.TOWN, aspect="state", subjects=words.ROOMS + words.TOWN + VEHICLES,
         new_object=True),
    Verb("like", "mögen mag gemocht", NOUNS, aspect="state", subjects=LIVING,
         names=words.GAMES + words.CITIES + words.LANGUAGES, weight=4),
    Verb("love", "lieben liebt geliebt", NOUNS + LIVING, aspect="state", subjects=LIVING,
         names=words.GAMES + words.CITIES, weight=3),
    Verb("hate", "hassen hasst gehasst", NOUNS, aspect="state", subjects=LIVING),
    Verb("want", "wollen will gewollt", GOODS + ANIMALS, aspect="state", subjects=LIVING,
         new_object=True, weight=2),
    Verb("need", "brauchen braucht gebraucht", OWNED, aspect="state", subjects=LIVING,
         new_object=True, weight=2),
    Verb("know", "kennen kennt gekannt", PEOPLE + words.TOWN + TEXTS + words.SONGS, aspect="state",
         weight=2),
    Verb("understand", "verstehen versteht verstanden", IDEAS + PEOPLE[:8], aspect="state",
         alone=0.2, names=words.LANGUAGES),
    Verb("see", "sehen sieht gesehen", words.VISIBLE, subjects=LIVING, alone=0.03, weight=4),
    Verb("hear", "hören hört gehört", MOVING + (words.MUSIC + words.SONGS) * 6, subjects=LIVING),
    Verb("find", "finden findet gefunden", words.VISIBLE, subjects=LIVING, weight=2),
    Verb("lose", "verlieren verliert verloren", PORTABLE + words.MONEY),
    Verb("forget", "vergessen vergisst vergessen", PORTABLE + words.MONEY),
    Verb("eat", "essen isst gegessen", MEALS, alone=0.25, new_object=True, command="iss",
         weight=5),
    Verb("eat", "fressen frisst gefressen", MEALS + named("mouse flower"), subjects=ANIMALS,
         alone=0.25, new_object=True, weight=2),
    Verb("drink", "trinken trinkt getrunken", words.DRINKS, subjects=LIVING, alone=0.15,
         new_object=True, command="trink", weight=3),
    Verb("cook", "kochen kocht gekocht", MEALS, alone=0.4, new_object=True),
    Verb("bake", "backen backt gebacken", named("cake bread pizza"), alone=0.2, new_object=True),
    Verb("make", "machen macht gemacht", named("cake pizza soup coffee tea music"),
         new_object=True),
    Verb("buy", "kaufen kauft gekauft", GOODS + ANIMALS, new_object=True, command="kauf",
         weight=3),
    Verb("sell", "verkaufen verkauft verkauft", GOODS + ANIMALS),
    Verb("take", "nehmen nimmt genommen", GIFTS + VEHICLES, command="nimm"),
    Verb("carry", "tragen trägt getragen", PORTABLE + words.FURNITURE + named("baby child")),
    Verb("wear", "tragen trägt getragen", words.CLOTHES, new_object=True),
    Verb("read", "lesen liest gelesen", TEXTS, alone=0.3, new_object=True, command="lies",
         weight=2),
    Verb("write", "schreiben schreibt geschrieben", TEXTS + words.SONGS, alone=0.25, gives=True,
         new_object=True, command="schreib", weight=2),
    Verb("learn", "lernen lernt gelernt", words.SONGS, alone=0.3, names=words.LANGUAGES),
    Verb("speak", "sprechen spricht gesprochen", names=words.LANGUAGES, partner=SPEAK_TO,
         command="sprich"),
    Verb("open", "öffnen öffnet geöffnet", OPENABLE, command="öffne", weight=2),
    Verb("close", "schließen schließt geschlossen", OPENABLE, command="schließ"),
    Verb("wash", "waschen wäscht gewaschen", WASHABLE + ANIMALS + FOOD[:4], command="wasch"),
    Verb("clean", "putzen putzt geputzt", WASHABLE + words.ROOMS[:3] * 4, alone=0.1),
    Verb("repair", "reparieren repariert repariert", words.DEVICES + VEHICLES + words.OPENINGS
         + words.FURNITURE),
    Verb("build", "bauen baut gebaut", words.INDOORS + words.FURNITURE, new_object=True),
    Verb("turn on", "ein|schalten schaltet eingeschaltet", words.DEVICES, command="schalte"),
    Verb("turn off", "aus|schalten schaltet ausgeschaltet", words.DEVICES, command="schalte"),
    Verb("feed", "füttern füttert gefüttert", ANIMALS + named("baby")),
    Verb("chase", "jagen jagt gejagt", ANIMALS + named("ball boy car"), subjects=ANIMALS),
    Verb("help", "helfen hilft geholfen", PEOPLE, "dative", alone=0.1, command="hilf", weight=2),
    Verb("thank", "danken dankt gedankt", PEOPLE, "dative"),
    Verb("follow", "folgen folgt ist gefolgt", MOVING, "dative", subjects=LIVING),
    Verb("ask", "fragen fragt gefragt", PEOPLE, strict=True),
    Verb("ask", "stellen stellt gestellt", named("question"), strict=True, new_object=True),
    Verb("visit", "besuchen besucht besucht", PEOPLE * 2 + words.TOWN, names=words.CITIES),
    Verb("meet", "treffen trifft getroffen", PEOPLE),
    Verb("call", "an|rufen ruft angerufen", PEOPLE, alone=0.1, command="ruf", strict=True),
    Verb("give", "geben gibt gegeben", GIFTS, gives=True, command="gib", weight=3),
    Verb("bring", "bringen bringt gebracht", GIFTS, gives=True, command="bring"),
    Verb("show", "zeigen zeigt gezeigt", GOODS + words.ROOMS, gives=True, command="zeig"),
    Verb("send", "schicken schickt geschickt", TEXTS + words.BELONGINGS + words.MONEY, gives=True),
    Verb("sing", "singen singt gesungen", words.SONGS, subjects=PEOPLE + named("bird") * 5,
         alone=0.7, strict=True, weight=2),
    Verb("play", "spielen spielt gespielt", named("music song"), subjects=LIVING, alone=0.85,
         names=words.GAMES, partner=PLAY_WITH, strict=True, weight=3),
    Verb("drive", "fahren fährt ist gefahren", VEHICLES + named("car") * 5, alone=0.6, moves=True,
         strict=True, weight=2),
    Verb("go", "gehen geht ist gegangen", subjects=LIVING, moves=True, command="geh", weight=3),
    Verb("go", "fahren fährt ist gefahren", subjects=VEHICLES, moves=True),
    Verb("come", "kommen kommt ist gekommen", subjects=MOVING, moves=True, command="komm",
         weight=2),
    Verb("walk", "gehen geht ist gegangen", subjects=LIVING, moves=True),
    Verb("run", "laufen läuft ist gelaufen", subjects=LIVING, moves=True, command="lauf",
         weight=2),
    Verb("fly", "fliegen fliegt ist geflogen", subjects=PEOPLE + named("bird duck") * 9,
         moves=True),
    Verb("jump", "springen springt ist gesprungen", subjects=LIVING + ANIMALS, moves=True),
    Verb("swim", "schwimmen schwimmt ist geschwommen", subjects=LIVING + ANIMALS),
    Verb("arrive", "an|kommen kommt ist angekommen", subjects=MOVING),
    Verb("live", "leben lebt gelebt", subjects=LIVING, weight=2),
    Verb("work", "arbeiten arbeitet gearbeitet", weight=2),
    Verb("work", "funktionieren funktioniert funktioniert", subjects=words.DEVICES, aspect="state"),
    Verb("wait", "warten wartet gewartet", subjects=MOVING, partner=WAIT_FOR, command="warte",
         weight=2),
    Verb("sleep", "schlafen schläft geschlafen", subjects=LIVING, weight=2),
    Verb("sit", "sitzen sitzt gesessen", subjects=LIVING),
    Verb("stand", "stehen steht gestanden", subjects=MOVING + words.FURNITURE + words.CONTAINERS),
    Verb("dance", "tanzen tanzt getanzt"),
    Verb("laugh", "lachen lacht gelacht"),
    Verb("cry", "weinen weint geweint"),
)  # fmt: skip
WEIGHTED = tuple(verb for verb in VERBS for _ in range(verb.weight))
# The past forms of the others would be too rare to learn.
WITH_PAST = frozenset(
    {"have", "see", "find", "lose", "eat", "drink", "buy", "open", "help", "give", "play", "go"}
    | {"come", "work", "sleep"}
)
FAVOURS = frozenset({"buy", "cook", "bake", "make", "build", "sing", "work", "open", "carry"})
# "Eat" has one translation for people and one for animals, so its subject is never a free choice.
TIED_TO_SUBJECT = frozenset({"eat", "go", "work"})
