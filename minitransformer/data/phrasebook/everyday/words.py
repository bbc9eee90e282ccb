"""Every word but the verbs, grouped by meaning."""

from dataclasses import dataclass, replace

from .. import lexicon
from ..inflection import SECOND, THIRD, number_words
from ..lexicon import Noun, Translation, pronoun, translations

IRREGULAR_PLURALS = {"man": "men", "woman": "women", "child": "children", "mouse": "mice"}
IRREGULAR_PLURALS |= {"baby": "babies", "story": "stories", "city": "cities", "wife": "wives"}
IRREGULAR_PLURALS |= {"library": "libraries", "family": "families", "tomato": "tomatoes"}


def english_plural(singular: str) -> str:
    regular = singular + ("es" if singular.endswith(("s", "x", "ch")) else "s")
    return IRREGULAR_PLURALS.get(singular, regular)


def nouns(entries: str, adjectives: str) -> tuple[Noun, ...]:
    """Read "dog der Hund/Hunde, milk die Milch", and the English adjectives that suit them."""
    suitable = tuple((english, ADJECTIVES[english]) for english in adjectives.split())
    return tuple(
        replace(
            noun,
            english_plural=english_plural(noun.english) if noun.german_plural else "",
            adjectives=suitable,
        )
        for noun in lexicon.nouns(entries)
    )


def phrases(entries: str) -> tuple[Translation, ...]:
    """Read "at home = zu Hause; here = hier"."""
    sides = (" ".join(entry.split()).split(" = ") for entry in entries.split(";"))
    return tuple((english, german) for english, german in sides)


ADJECTIVES = dict(
    translations(
        """big groß, small klein, little klein, tall groß, long lang, short kurz, old alt, new neu,
        young jung, good gut, bad schlecht, beautiful schön, nice nett, friendly freundlich,
        clever klug, funny lustig, rich reich, strong stark, happy glücklich, sad traurig,
        angry wütend, tired müde, hungry hungrig, thirsty durstig, ill krank, busy beschäftigt,
        hot heiß, cold kalt, warm warm, fresh frisch, sweet süß, delicious lecker, fast schnell,
        slow langsam, loud laut, quiet ruhig, heavy schwer, clean sauber, dirty schmutzig,
        dark dunkel, empty leer, full voll, open offen, closed geschlossen, broken kaputt,
        cheap billig, expensive teuer, easy einfach, difficult schwierig, important wichtig,
        interesting interessant, boring langweilig, red rot, blue blau, green grün, yellow gelb,
        black schwarz, white weiß, brown braun"""
    )
)
ANY_ADJECTIVE = tuple(ADJECTIVES.items())
# These mean something else of a person: "I am cold" is "Mir ist kalt", and "full" is "satt".
NOT_OF_PEOPLE = frozenset({"hot", "cold", "warm", "full", "short", "broken"})
COLOURS = "red blue green yellow black white brown"
BEFORE_COLOURS = translations("big groß, small klein, little klein, old alt, new neu")
OF_THINGS = "big small old new good beautiful expensive cheap clean dirty broken"
OF_PEOPLE = """young old tall little good beautiful nice friendly clever funny rich strong happy
    happy sad angry tired tired hungry thirsty ill busy quiet"""

PROFESSIONS = nouns(
    """teacher der Lehrer/Lehrer, doctor der Arzt/Ärzte, student der Student/Studenten,
    farmer der Landwirt/Landwirte, baker der Bäcker/Bäcker""",
    OF_PEOPLE,
)
PEOPLE = PROFESSIONS + nouns(
    """man der Mann/Männer, woman die Frau/Frauen, child das Kind/Kinder, boy der Junge/Jungen,
    girl das Mädchen/Mädchen, baby das Baby/Babys, father der Vater/Väter,
    mother die Mutter/Mütter, brother der Bruder/Brüder, sister die Schwester/Schwestern,
    son der Sohn/Söhne, daughter die Tochter/Töchter, uncle der Onkel/Onkel,
    aunt die Tante/Tanten, grandfather der Großvater/Großväter,
    grandmother die Großmutter/Großmütter, family die Familie/Familien,
    friend der Freund/Freunde, neighbour der Nachbar/Nachbarn, guest der Gast/Gäste""",
    OF_PEOPLE,
)
# For "she is a teacher".
FEMININE_FORMS = {
    noun.english: noun
    for noun in nouns(
        """teacher die Lehrerin, doctor die Ärztin, student die Studentin, farmer die Landwirtin,
        baker die Bäckerin, friend die Freundin, neighbour die Nachbarin""",
        OF_PEOPLE,
    )
}
ANIMALS = nouns(
    """dog der Hund/Hunde, cat die Katze/Katzen, horse das Pferd/Pferde, bird der Vogel/Vögel,
    mouse die Maus/Mäuse, rabbit das Kaninchen/Kaninchen, cow die Kuh/Kühe,
    pig das Schwein/Schweine, duck die Ente/Enten, elephant der Elefant/Elefanten,
    fish der Fisch""",
    "big small little old young hungry tired happy fast slow strong black white brown",
)
OF_FOOD = "good bad fresh sweet delicious hot cold warm cheap"
FOOD = nouns(
    """apple der Apfel/Äpfel, banana die Banane/Bananen, orange die Orange/Orangen,
    tomato die Tomate/Tomaten, egg das Ei/Eier, cake der Kuchen/Kuchen, pizza die Pizza/Pizzas""",
    f"{OF_FOOD} big small red green yellow",
) + nouns(
    """bread das Brot, cheese der Käse, soup die Suppe, rice der Reis, meat das Fleisch,
    chocolate die Schokolade, food das Essen""",
    OF_FOOD,
)
FISH = ANIMALS[-1:]
DRINKS = nouns(
    """water das Wasser, coffee der Kaffee, tea der Tee, milk die Milch, juice der Saft,
    beer das Bier, wine der Wein""",
    OF_FOOD,
)
CLOTHES = nouns(
    """shirt das Hemd/Hemden, jacket die Jacke/Jacken, coat der Mantel/Mäntel, hat der Hut/Hüte,
    dress das Kleid/Kleider, shoe der Schuh/Schuhe""",
    f"{COLOURS} new old warm long short dirty beautiful expensive",
)
OF_TEXTS = "long short good bad new old funny interesting boring important"
TEXTS = nouns(
    """book das Buch/Bücher, letter der Brief/Briefe, story die Geschichte/Geschichten,
    newspaper die Zeitung/Zeitungen""",
    OF_TEXTS,
)
SONGS, FILMS = nouns("song das Lied/Lieder", OF_TEXTS), nouns("film der Film/Filme", OF_TEXTS)
PUZZLES = nouns(
    "question die Frage/Fragen, problem das Problem/Probleme",
    "easy difficult important interesting big small good",
)
BELONGINGS = nouns(
    """key der Schlüssel/Schlüssel, ball der Ball/Bälle, pen der Stift/Stifte,
    picture das Bild/Bilder, flower die Blume/Blumen""",
    f"{COLOURS} big small new old beautiful",
)
CONTAINERS = nouns(
    """bag die Tasche/Taschen, box die Kiste/Kisten, cup die Tasse/Tassen, glass das Glas/Gläser,
    bottle die Flasche/Flaschen""",
    f"{OF_THINGS} empty full heavy red blue",
)
DEVICES = nouns(
    """lamp die Lampe/Lampen, computer der Computer/Computer, phone das Telefon/Telefone,
    radio das Radio/Radios""",
    OF_THINGS,
)
FURNITURE = nouns(
    "table der Tisch/Tische, chair der Stuhl/Stühle, bed das Bett/Betten, sofa das Sofa/Sofas",
    f"{OF_THINGS} heavy white brown",
)
VEHICLES = nouns(
    """car das Auto/Autos, bicycle das Fahrrad/Fahrräder, boat das Boot/Boote, train der Zug/Züge,
    bus der Bus/Busse""",
    f"{OF_THINGS} {COLOURS} fast fast slow slow loud full",
)
OPENINGS = nouns(
    "door die Tür/Türen, window das Fenster/Fenster", f"{OF_THINGS} open open closed closed green"
)
OF_PLACES = "big small old new beautiful clean dirty dark quiet loud empty full"
ROOMS = nouns(
    """house das Haus/Häuser, room das Zimmer/Zimmer, kitchen die Küche/Küchen,
    garden der Garten/Gärten""",
    f"{OF_PLACES} warm cold",
)
TOWN = nouns(
    """city die Stadt/Städte, park der Park/Parks, school die Schule/Schulen,
    shop der Laden/Läden, office das Büro/Büros, restaurant das Restaurant/Restaurants,
    hotel das Hotel/Hotels, hospital das Krankenhaus/Krankenhäuser, cinema das Kino/Kinos,
    library die Bibliothek/Bibliotheken, station der Bahnhof/Bahnhöfe, market der Markt/Märkte,
    street die Straße/Straßen""",
    f"{OF_PLACES} open closed",
)
NATURE = nouns(
    """tree der Baum/Bäume, forest der Wald/Wälder, lake der See/Seen, river der Fluss/Flüsse,
    beach der Strand/Strände""",
    "big small beautiful green dark quiet long old",
)
SKY = nouns("sun die Sonne, sky der Himmel, weather das Wetter", "beautiful warm cold blue good")
MONEY, MUSIC = nouns("money das Geld", "new"), nouns("music die Musik", "loud good beautiful")
TIME = nouns("time die Zeit", "good")

LIVING = PEOPLE + ANIMALS
PORTABLE = CLOTHES + TEXTS + BELONGINGS + CONTAINERS + DEVICES
GOODS = PORTABLE + FOOD + DRINKS + FURNITURE + VEHICLES + ROOMS[:1] + MONEY
PLACES = ROOMS + TOWN + NATURE
VISIBLE = LIVING + GOODS + OPENINGS + ROOMS[1:] + TOWN + NATURE + SKY + FILMS
NOUNS = VISIBLE + SONGS + PUZZLES + MUSIC

HUMAN, ANIMAL = frozenset(PEOPLE), frozenset(ANIMALS)
MASS = frozenset(noun for noun in NOUNS + TIME if not noun.english_plural) - frozenset(SKY)
SERVED = frozenset(DRINKS + FISH)  # mass nouns that also take "a"
FEMALE = frozenset(
    {"she", "Anna", "woman", "girl", "mother", "sister", "daughter", "aunt", "grandmother"}
)

YOU, IT = pronoun("you you", "du dich dir", SECOND), pronoun("it it", "es es ihm", THIRD)
PRONOUNS = (*lexicon.PRONOUNS, lexicon.SPEAKER, YOU, YOU)
POSSESSIVES = (*lexicon.POSSESSIVES, ("your", "dein"), ("your", "dein"))
NAMES = ("Anna", "Tom")
NUMBERS = tuple(map(number_words, (2, 2, 2, 3, 3, *range(4, 13), 20, 30)))
LANGUAGES = translations("German Deutsch, English Englisch")
GAMES = translations("football Fußball, tennis Tennis")
CITIES = translations("Berlin Berlin, London London, Germany Deutschland, England England")


@dataclass(frozen=True)
class Preposition:
    english: str
    german: str
    nouns: tuple[Noun, ...]
    accusative: bool = False


def named(names: str) -> tuple[Noun, ...]:
    by_name = {noun.english: noun for noun in NOUNS}
    return tuple(by_name[name] for name in names.split())


IN_GROUPS = frozenset(
    named("man woman child boy girl sister brother friend student neighbour dog cat")
)
RELATIVES = named("mother sister daughter aunt father brother son uncle")
INDOORS = ROOMS + named("school shop office restaurant hotel hospital cinema library")
ENCLOSING = INDOORS + named("city park forest lake river water car bed box bag")
LANDMARKS = FURNITURE + OPENINGS + PLACES + VEHICLES + CONTAINERS + LIVING
# The noun decides the German preposition. An entry that is repeated is drawn more often.
LOCATIONS = (
    *[Preposition("in", "in", ENCLOSING + ROOMS + CONTAINERS + named("park tree station"))] * 9,
    Preposition("in", "auf", named("street market")),
    *[Preposition("at", "in", INDOORS + named("park"))] * 2,
    *[Preposition("at", "an", named("station beach lake river table door window"))] * 2,
    Preposition("at", "auf", named("market")),
    *[Preposition("on", "auf", FURNITURE * 3 + named("street tree box lake river boat car"))] * 4,
    Preposition("on", "an", named("beach")),
    Preposition("on", "in", named("bus train")),
    Preposition("in", "in", named("bus train boat")),
    Preposition("in", "an", named("sky")),
    *[Preposition("under", "unter", FURNITURE + named("tree car window box book"))] * 2,
    Preposition("behind", "hinter", LANDMARKS),
    Preposition("next to", "neben", LANDMARKS),
    Preposition("near", "nahe", PLACES + OPENINGS + FURNITURE),
)
ENTERED = named("room kitchen garden city park office restaurant hospital cinema forest")
APPROACHED = tuple(noun for noun in PLACES + OPENINGS if noun not in ENTERED)
DESTINATIONS = (
    *[Preposition("to", "in", ENTERED, accusative=True)] * 3,
    *[Preposition("to", "zu", APPROACHED)] * 4,
    Preposition("to", "zu", PEOPLE + named("car table")),
    Preposition("into", "in", ENCLOSING, accusative=True),
    Preposition("from", "aus", ENTERED),
    Preposition("from", "von", APPROACHED),
)
ONTO = Preposition("on", "auf", FURNITURE + named("box car"), accusative=True)

SET_LOCATIONS = phrases(
    """here = hier; here = hier; there = dort; outside = draußen; at home = zu Hause;
    at home = zu Hause; at school = in der Schule; at work = bei der Arbeit; in bed = im Bett"""
)
SET_DESTINATIONS = phrases(
    """home = nach Hause; home = nach Hause; to school = zur Schule; to work = zur Arbeit;
    to bed = ins Bett; outside = nach draußen"""
)
MANNERS = phrases(
    """quickly = schnell; fast = schnell; slowly = langsam; well = gut; loudly = laut;
    quietly = leise; together = zusammen; alone = allein; a lot = viel"""
)
GRADABLE_MANNERS = MANNERS[:6]
FREQUENCIES = translations("often oft, always immer, never nie, sometimes manchmal, also auch")
DAYS = phrases("today = heute; today = heute; now = jetzt; tomorrow = morgen")
WEEKDAYS = tuple((f"on {day[1]}", f"am {day[2]}") for _, (_, day) in lexicon.WEEKDAYS)
HABITS = phrases(
    """every day = jeden Tag; every day = jeden Tag; every morning = jeden Morgen;
    in the morning = am Morgen; in the evening = am Abend; at night = in der Nacht"""
)
DEGREES = translations("very sehr, very sehr, very sehr, too zu, so so")

GREETINGS = phrases(
    """hello = hallo; hi = hallo; good morning = guten Morgen; good evening = guten Abend;
    good night = gute Nacht; goodbye = auf Wiedersehen; thank you = danke; thanks = danke;
    thank you very much = vielen Dank; sorry = Entschuldigung; yes = ja; no = nein"""
)
SET_STATEMENTS = phrases(
    """please = bitte; yes, please = ja, bitte; no, thank you = nein, danke;
    hello world = hallo Welt; I am fine = mir geht es gut; I am sorry = es tut mir leid;
    I am fine, thank you = mir geht es gut, danke; you are welcome = gern geschehen;
    see you tomorrow = bis morgen; it is raining = es regnet; it rains = es regnet;
    I am cold = mir ist kalt; I am hot = mir ist heiß; I am warm = mir ist warm;
    we are cold = uns ist kalt;
    my name is Anna = ich heiße Anna; my name is Tom = ich heiße Tom;
    her name is Anna = sie heißt Anna; his name is Tom = er heißt Tom"""
)
SET_QUESTIONS = phrases(
    """how are you = wie geht es dir; how are you today = wie geht es dir heute;
    what is your name = wie heißt du; what is his name = wie heißt er;
    what is her name = wie heißt sie; what time is it = wie spät ist es;
    where are you from = woher kommst du; are you cold = ist dir kalt;
    is it raining = regnet es; how is the weather = wie ist das Wetter"""
)
