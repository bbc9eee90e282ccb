"""Every word but the verbs, grouped by meaning so that the grammar can talk sense."""

from dataclasses import dataclass

from .inflection import FEMININE, FIRST, MASCULINE, NEUTER, SEVERAL, THIRD, Case, number_words

Translation = tuple[str, str]  # English, German


def translations(entries: str) -> tuple[Translation, ...]:
    """Read "old alt, new neu"."""
    return tuple((english, german) for english, german in map(str.split, entries.split(",")))


@dataclass(frozen=True, eq=False)
class Noun:
    english: str
    german: str
    gender: int
    english_plural: str  # empty for a noun that is used only in the singular
    german_plural: str
    adjectives: tuple[Translation, ...]


def nouns(entries: str, adjectives: str = "") -> tuple[Noun, ...]:
    """Read "man/men der Mann/Männer, mother die Mutter", all suited by the same adjectives."""
    genders = {"der": MASCULINE, "die": FEMININE, "das": NEUTER}
    suitable = translations(adjectives) if adjectives else ()
    found = []
    for english_forms, article, german_forms in map(str.split, entries.split(",")):
        english, _, english_plural = english_forms.partition("/")
        german, _, german_plural = german_forms.partition("/")
        found.append(
            Noun(english, german, genders[article], english_plural, german_plural, suitable)
        )
    return tuple(found)


# These take their plural's -(e)n in every case but the nominative: den Jungen, dem Studenten.
WEAK_NOUNS = frozenset({"Junge", "Student", "Tourist", "Nachbar", "Kollege", "Affe", "Elefant"})

STRANGERS = nouns(
    """man/men der Mann/Männer, woman/women die Frau/Frauen, teacher/teachers der Lehrer/Lehrer,
    doctor/doctors der Arzt/Ärzte, student/students der Student/Studenten,
    tourist/tourists der Tourist/Touristen, farmer/farmers der Landwirt/Landwirte,
    guest/guests der Gast/Gäste, lady/ladies die Dame/Damen, baker der Bäcker,
    waiter der Kellner, waitress die Kellnerin, actress die Schauspielerin,
    nurse die Krankenschwester, engineer der Ingenieur, artist der Künstler""",
    "young jung, friendly freundlich, polite höflich, clever klug, rich reich, nice nett",
)
ACQUAINTANCES = nouns(
    """brother/brothers der Bruder/Brüder, sister/sisters die Schwester/Schwestern,
    friend/friends der Freund/Freunde, neighbour/neighbours der Nachbar/Nachbarn,
    colleague/colleagues der Kollege/Kollegen, son/sons der Sohn/Söhne,
    daughter/daughters die Tochter/Töchter, niece die Nichte, boss der Chef"""
)
ELDERS = nouns(
    """father der Vater, mother die Mutter, uncle der Onkel, aunt die Tante,
    grandfather der Großvater, grandmother die Großmutter"""
)
CHILDREN = nouns(
    "child/children das Kind/Kinder, boy/boys der Junge/Jungen, girl/girls das Mädchen/Mädchen",
    "little klein, shy schüchtern, curious neugierig, polite höflich, clever klug",
)
PETS = nouns(
    """dog/dogs der Hund/Hunde, cat/cats die Katze/Katzen, horse/horses das Pferd/Pferde,
    rabbit das Kaninchen, bird/birds der Vogel/Vögel""",
    "hungry hungrig, black schwarz, white weiß, brown braun, young jung",
)
OTHER_ANIMALS = nouns(
    """cow die Kuh, goat die Ziege, pig das Schwein, duck die Ente,
    monkey/monkeys der Affe/Affen, elephant/elephants der Elefant/Elefanten""",
    "hungry hungrig, big groß, young jung",
)
PRODUCE = nouns(
    """apple/apples der Apfel/Äpfel, banana/bananas die Banane/Bananen, pear die Birne,
    orange/oranges die Orange/Orangen, tomato/tomatoes die Tomate/Tomaten, peach der Pfirsich""",
    "fresh frisch, ripe reif, big groß",
)
BAKED = nouns(
    """cake/cakes der Kuchen/Kuchen, pizza die Pizza, biscuit/biscuits der Keks/Kekse,
    pretzel/pretzels die Brezel/Brezeln""",
    "delicious lecker, big groß, small klein",
)
DISHES = nouns("soup die Suppe, rice der Reis, meat das Fleisch, fish der Fisch", "hot heiß")
DRINKS = nouns(
    "coffee der Kaffee, tea der Tee, milk die Milch, water das Wasser, juice der Saft", "cold kalt"
)
CLOTHES = nouns(
    """shirt/shirts das Hemd/Hemden, jacket/jackets die Jacke/Jacken, coat der Mantel,
    hat/hats der Hut/Hüte, scarf der Schal, jumper der Pullover, cap die Mütze""",
    "red rot, blue blau, green grün, yellow gelb, black schwarz, white weiß, new neu, warm warm",
)
BOOKS = nouns(
    """book/books das Buch/Bücher, novel/novels der Roman/Romane,
    magazine/magazines die Zeitschrift/Zeitschriften""",
    "interesting interessant, boring langweilig, new neu, good gut",
)
TEXTS = nouns(
    """letter/letters der Brief/Briefe, story/stories die Geschichte/Geschichten,
    poem/poems das Gedicht/Gedichte, report der Bericht, message die Nachricht""",
    "long lang, short kurz, funny lustig, interesting interessant",
)
BELONGINGS = nouns(
    """key/keys der Schlüssel/Schlüssel, ring der Ring, watch die Uhr, umbrella der Regenschirm,
    ball/balls der Ball/Bälle, pencil/pencils der Bleistift/Bleistifte, wallet die Brieftasche""",
    "new neu, old alt, small klein",
)
LUGGAGE = nouns(
    "bag/bags die Tasche/Taschen, suitcase/suitcases der Koffer/Koffer, backpack der Rucksack",
    "heavy schwer, big groß, brown braun, blue blau",
)
CROCKERY = nouns(
    """cup/cups die Tasse/Tassen, plate/plates der Teller/Teller, glass/glasses das Glas/Gläser,
    vase die Vase, bowl die Schüssel""",
    "beautiful schön, green grün, expensive teuer, small klein",
)
DEVICES = nouns(
    """lamp/lamps die Lampe/Lampen, computer der Computer, radio das Radio, camera die Kamera,
    television der Fernseher, printer der Drucker, phone das Telefon""",
    "new neu, old alt, expensive teuer, cheap billig",
)
FURNITURE = nouns(
    """table/tables der Tisch/Tische, chair/chairs der Stuhl/Stühle, bed das Bett,
    cupboard der Schrank, shelf das Regal""",
    "old alt, beautiful schön, heavy schwer, cheap billig",
)
VEHICLES = nouns(
    "car das Auto, bicycle/bicycles das Fahrrad/Fahrräder, boat das Boot, motorcycle das Motorrad",
    "fast schnell, red rot, old alt",
)
BUILDINGS = nouns(
    "house das Haus, garage die Garage, hut die Hütte", "big groß, small klein, beautiful schön"
)
ROOMS = nouns(
    "kitchen die Küche, room das Zimmer, bathroom das Badezimmer, cellar der Keller",
    "dirty schmutzig, dark dunkel",
)
OPENINGS = nouns(
    "door/doors die Tür/Türen, window/windows das Fenster/Fenster, gate das Tor",
    "big groß, heavy schwer, old alt",
)
TRANSPORT = nouns("train der Zug, bus der Bus, tram die Straßenbahn, ferry die Fähre")
PUZZLES = nouns(
    """question/questions die Frage/Fragen, problem das Problem, rule/rules die Regel/Regeln,
    sentence der Satz""",
    "difficult schwierig, simple einfach, important wichtig",
)

ADULTS = STRANGERS + ACQUAINTANCES + ELDERS
PEOPLE = ADULTS + CHILDREN
ANIMALS = PETS + OTHER_ANIMALS
FOOD = PRODUCE + BAKED + DISHES
PORTABLE = CLOTHES + BOOKS + BELONGINGS + LUGGAGE

HUMAN = frozenset(PEOPLE)
UNCOUNTABLE = frozenset(DISHES + DRINKS)
ALWAYS_SOMEONES = frozenset(ACQUAINTANCES + ELDERS)  # "my aunt", not "an aunt"
OFTEN_SOMEONES = frozenset(PETS + PORTABLE + DEVICES + VEHICLES + FURNITURE + ROOMS + BUILDINGS)


@dataclass(frozen=True, eq=False)
class Pronoun:
    english_subject: str
    english_object: str
    german: dict[Case, str]
    agreement: int


def pronoun(english: str, german: str, agreement: int) -> Pronoun:
    subject, object_ = english.split()
    nominative, accusative, dative = german.split()
    forms: dict[Case, str] = {"nominative": nominative, "accusative": accusative, "dative": dative}
    return Pronoun(subject, object_, forms, agreement)


SPEAKER = pronoun("I me", "ich mich mir", FIRST)
SPEAKERS = pronoun("we us", "wir uns uns", SEVERAL)
PRONOUNS = (
    SPEAKER,
    SPEAKERS,
    pronoun("he him", "er ihn ihm", THIRD),
    pronoun("she her", "sie sie ihr", THIRD),
    pronoun("they them", "sie sie ihnen", SEVERAL),
)

THE, THIS, A, NO_DETERMINER = ("the", "der"), ("this", "dies"), ("a", "ein"), ("", "")
POSSESSIVES = translations("my mein, my mein, our unser, his sein, her ihr, their ihr")

COUNTS = tuple(map(number_words, range(2, 7)))
HOURS = tuple(map(number_words, range(6, 12)))
# Not every number occurs, because each that does must be seen often.
LARGE_NUMBERS = (20, 21, 22, 23, 25, 28, 30, 31, 32, 37, 40, 42, 45, 49, 50, 54, 56, 60, 67)
AGES = tuple(map(number_words, LARGE_NUMBERS))
PRICES = tuple(map(number_words, (*range(11, 20), 20, 21, 25, 32, 49, 70, 75, 80, 89, 90, 99)))

PLEASED = translations("happy glücklich, glad froh, grateful dankbar, satisfied zufrieden")
RELIEVED = translations("relieved erleichtert, glad froh")
UPSET = translations("sad traurig, angry wütend, disappointed enttäuscht")
WEARY = translations("tired müde, exhausted erschöpft")
CONDITIONS = translations("ill krank, nervous nervös, busy beschäftigt, hungry hungrig, tired müde")
UNGRADABLE = frozenset(
    {"red", "blue", "green", "yellow", "black", "white", "brown", "new", "exhausted"}
)


@dataclass(frozen=True, eq=False)
class Place:
    """The noun decides the German preposition: "to" is zu, in or nach."""

    noun: Noun
    at: Translation
    towards: str
    is_name: bool = False


def places(entries: str, at: Translation, towards: str) -> tuple[Place, ...]:
    return tuple(Place(noun, at, towards) for noun in nouns(entries))


OUTDOORS = (
    *places("park der Park, garden der Garten, forest der Wald", ("in", "in"), "in"),
    *places("beach der Strand, lake der See", ("at", "an"), "zu"),
)
STATIONS = places(
    "station der Bahnhof, airport der Flughafen, harbour der Hafen", ("at", "an"), "zu"
)
WORKPLACES = (
    *places("office das Büro, museum das Museum, restaurant das Restaurant", ("in", "in"), "in"),
    *places("cinema das Kino, theatre das Theater, hospital das Krankenhaus", ("at", "in"), "in"),
    *places("library die Bibliothek, bakery die Bäckerei, hotel das Hotel", ("in", "in"), "zu"),
    *places("market der Markt", ("at", "auf"), "zu"),
)
CITIES = tuple(
    Place(Noun(english, german, NEUTER, "", "", ()), ("in", "in"), "nach", is_name=True)
    for english, german in translations(
        "Berlin Berlin, Munich München, Cologne Köln, Vienna Wien, Rome Rom, London London"
    )
)

# A phrase that is the same word for word: its label, then (tag, English, German) for each word.
Adverbial = tuple[str, tuple[tuple[str, str, str], ...]]


def adverbs(entries: str) -> tuple[Adverbial, ...]:
    return tuple(("ADVP", (("RB", *word),)) for word in translations(entries))


WEEKDAYS: tuple[Adverbial, ...] = tuple(
    ("PP", (("IN", "on", "am"), ("NNP", *day)))
    for day in translations(
        """Monday Montag, Tuesday Dienstag, Wednesday Mittwoch, Thursday Donnerstag,
        Friday Freitag, Saturday Samstag, Sunday Sonntag"""
    )
)
CLOCK_TIMES: tuple[Adverbial, ...] = tuple(
    ("PP", (("IN", "at", "um"), ("CD", *hour), ("RB", "o'clock", "Uhr"))) for hour in HOURS
)
LAST_WEEK: Adverbial = ("NP", (("JJ", "last", "letzte"), ("NN", "week", "Woche")))
NEXT_WEEK: Adverbial = ("NP", (("JJ", "next", "nächste"), ("NN", "week", "Woche")))
PAST_TIMES = (adverbs("yesterday gestern"), (LAST_WEEK,), WEEKDAYS, CLOCK_TIMES)
PRESENT_TIMES = (adverbs("today heute, now jetzt"),)
FUTURE_TIMES = (adverbs("tomorrow morgen, today heute"), (NEXT_WEEK,), WEEKDAYS, CLOCK_TIMES)
FREQUENCIES = adverbs("often oft, sometimes manchmal, never nie, rarely selten")
ALREADY, YET = adverbs("already schon, yet noch")
