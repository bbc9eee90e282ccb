"""The text decides the direction, whichever reader brings it."""

import codecs
import csv
import json
import zipfile
from itertools import product

import openpyxl
import pytest

from minitransformer.data.corpora import open_corpus
from minitransformer.data.readers.direction import check_direction, check_model_languages
from minitransformer.messages import UserError
from tests.data.samples import write_folder

WHO = [
    ("My neighbour", "Mein Nachbar", "Mon voisin"),
    ("The young teacher", "Die junge Lehrerin", "La jeune enseignante"),
    ("Our grandfather", "Unser Großvater", "Notre grand-père"),
    ("A child", "Ein Kind", "Un enfant"),
]
WHAT = [
    ("is waiting for the train.", "wartet auf den Zug.", "attend le train."),
    ("sleeps.", "schläft.", "dort."),
    ("writes a very long letter.", "schreibt einen sehr langen Brief.", "écrit une longue lettre."),
    ("would like some coffee.", "möchte etwas Kaffee.", "voudrait du café."),
    ("never forgets the keys.", "vergisst nie die Schlüssel.", "n'oublie jamais les clés."),
    ("lives in the mountains.", "wohnt in den Bergen.", "habite dans les montagnes."),
]
ROWS = [tuple(map(" ".join, zip(*parts, strict=True))) for parts in product(WHO, WHAT)]
PAIRS = [(en, de) for en, de, _ in ROWS]
SWAPPED = [(de, en) for en, de, _ in ROWS]
FRENCH = [(en, fr) for en, _, fr in ROWS]
CREDIT = "CC-BY 2.0 (France) Attribution: tatoeba.org #{} (A) & #7 (B)"


def read(path, langs=None, **options):
    return list(open_corpus(path, langs, **options).pairs("all"))


def tabs(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def table(folder, rows):
    with (folder / "pairs.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "pairs.csv"


def workbook(folder, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(folder / "pairs.xlsx")
    return folder / "pairs.xlsx"


def archive(folder, members):
    with zipfile.ZipFile(folder / "download.zip", "w", zipfile.ZIP_DEFLATED) as file:
        for name, text in members.items():
            file.writestr(name, text)
    return folder / "download.zip"


def json_lines(folder, pairs, names=("en", "de")):
    records = (json.dumps(dict(zip(names, pair, strict=True))) for pair in pairs)
    (folder / "pairs.jsonl").write_text("\n".join(records))
    return folder / "pairs.jsonl"


def tmx(folder, pairs):
    unit = '<tu><tuv lang="en"><seg>{}</seg></tuv><tuv lang="de"><seg>{}</seg></tuv></tu>'
    text = f"<tmx>{''.join(unit.format(*pair) for pair in pairs)}</tmx>"
    (folder / "pairs.tmx").write_bytes(text.encode())
    return folder / "pairs.tmx"


WRITERS = {
    "table": table,
    "table with a header": lambda folder, pairs: table(folder, [("en", "de"), *pairs]),
    "workbook": workbook,
    "JSON": json_lines,
    "JSON with roles": lambda folder, pairs: json_lines(folder, pairs, ("src", "tgt")),
    "TMX": tmx,
    "folder": lambda folder, pairs: write_folder(folder / "own", train=pairs),
    "zip": lambda folder, pairs: archive(folder, {"deu.txt": tabs(pairs)}),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_reader_swaps_what_is_backwards_and_refuses_another_language(tmp_path, writer):
    path = WRITERS[writer](tmp_path, SWAPPED)
    assert read(path) == PAIRS
    assert read(path, "de-en") == SWAPPED
    assert read(path, "en-de", columns="1,2") == SWAPPED
    with pytest.raises(UserError, match=r"text is in en and fr.*--langs en-fr"):
        read(WRITERS[writer](tmp_path, FRENCH))


@pytest.mark.parametrize(
    "header",
    [
        ("GermanText", "EnglishText"),
        ("saksa", "englanti"),
        ("Column1", "Column2"),
        ("0", "1"),
        ("Satz im Buch", "Bedeutung"),
        ("de", "Meaning"),
        ("source", "target"),
        ("Write down a sentence that you heard", "Now translate it for the others"),
    ],
    ids="-".join,
)
def test_a_header_is_not_trained_on_whatever_its_words(tmp_path, header):
    assert read(table(tmp_path, [header, *SWAPPED])) == PAIRS


@pytest.mark.parametrize(
    "rows",
    [
        [("Course:", "German A2"), ("Room:", "B 12"), (), ("Satz", "Lösung"), *SWAPPED],
        [("English", "German"), *PAIRS[:23], ("German", "English"), *SWAPPED[23:]],
        [("from", "into", "source", "target"), *(("de", "en", *pair) for pair in SWAPPED)],
        [("When", "What was said?", "In other words?"), *(("1/2/24", *p) for p in SWAPPED)],
    ],
    ids=["a title block", "two tables", "labels under a header", "words above dates"],
)
def test_only_the_pairs_are_read(tmp_path, rows):
    assert read(table(tmp_path, rows)) == PAIRS


def test_a_first_word_among_words_is_a_pair(tmp_path):
    words = [("Hund", "dog"), *SWAPPED, *[(f"Wort {c}", f"word {c}") for c in "abcdef"]]
    assert read(table(tmp_path, words), "de-en") == words


@pytest.mark.parametrize(
    "row",
    [
        lambda i, en, de, fr: (fr, de, en),
        lambda i, en, de, fr: ("Things that people do every day", de, en),
        lambda i, en, de, fr: (f"We checked this one with the class on day {i}.", de, en),
        lambda i, en, de, fr: (i, "deu", de, i + 100, "eng", en),
    ],
    ids=["a third language", "a topic", "a remark", "codes"],
)
def test_the_text_finds_the_pairs_among_other_columns(tmp_path, row):
    rows = [row(i, *texts) for i, texts in enumerate(ROWS)]
    assert read(table(tmp_path, rows)) == PAIRS
    assert read(json_lines(tmp_path, rows, "abcdef"[: len(rows[0])])) == PAIRS


@pytest.mark.parametrize(
    "rows",
    [
        [("id", "translation"), *((i, {"de": de, "en": en}) for i, (en, de) in enumerate(PAIRS))],
        [(i, list(pair)) for i, pair in enumerate(PAIRS)],
        [(en, f"https://example.org/{i}") for i, (en, _) in enumerate(PAIRS)],
        [(en, "positive") for en, _ in PAIRS],
    ],
    ids=["dictionaries", "lists", "addresses", "labels"],
)
def test_what_is_no_translation_is_refused(tmp_path, rows):
    with pytest.raises(UserError, match="are not the two languages"):
        read(table(tmp_path, rows))
    assert len(read(table(tmp_path, rows), columns="1,2")) == len(rows)


def test_rows_in_both_directions_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"go from en to de and \d+ from de to en"):
        read(table(tmp_path, PAIRS + SWAPPED))


DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


@pytest.mark.parametrize(
    ("pairs", "langs"),
    [
        ([(str(n), " ".join(DIGITS[int(d)] for d in str(n))) for n in range(300)], None),
        ([(codecs.encode(en, "rot13"), en) for en, _ in PAIRS], None),
        ([(de, de.lower()) for _, de in PAIRS], None),
        ([(fr, fr[:-1]) for _, fr in FRENCH], None),
        (SWAPPED, "question-answer"),
        ([("Jeg har en hund og en katt.", "Jeg har en hund og en kat.")] * 9, "da-nb"),
        ([("Hund", "dog")], None),
    ],
    ids=["numbers", "a cipher", "German twice", "French twice", "no languages", "close", "tiny"],
)
def test_text_that_cannot_be_judged_is_read_as_it_stands(tmp_path, pairs, langs):
    assert read(table(tmp_path, pairs), langs) == pairs


def test_one_known_language_is_enough(tmp_path):
    pairs = [(en, codecs.encode(de, "rot13")) for en, de in PAIRS]
    assert read(table(tmp_path, [pair[::-1] for pair in pairs]), "en-tlh") == pairs


def test_given_columns_are_labelled_by_their_text_unless_langs_says(tmp_path):
    path = table(tmp_path, ROWS)
    assert open_corpus(path, columns="2,1").languages == ("de", "en")
    assert open_corpus(path, columns="3,2").languages == ("fr", "de")
    assert open_corpus(path, "en-de", columns="3,2").languages == ("en", "de")


COVER = [("Author", "The evening class"), ("Level", "beginners"), ("Licence", "free to use")]


@pytest.mark.parametrize("header", [[], [("English", "German")]], ids=["bare", "header"])
def test_every_sheet_with_pairs_is_read_in_its_own_order(tmp_path, header, capsys):
    path = workbook(tmp_path, COVER, header + PAIRS[:12], FRENCH, SWAPPED[12:22], PAIRS[22:])
    assert read(path) == PAIRS
    left_out = [line for line in capsys.readouterr().err.splitlines() if "Not read" in line]
    assert len(left_out) == 2
    assert "'Sheet1'" in left_out[0] and "'Sheet3': the text is in en and fr" in left_out[1]


def test_sheets_that_cannot_be_judged_are_read_but_for_the_cover(tmp_path):
    pairs = [(f"a{n} b", f"b a{n}") for n in range(30)]
    path = workbook(tmp_path, COVER, pairs[:18], pairs[18:])
    assert read(path, "in-out") == pairs
    assert read(path, "in-out", columns="2,1") == [pair[::-1] for pair in pairs]


SIDES = {code: "".join(f"{pair[i]}\n" for pair in PAIRS) for i, code in enumerate(["en", "de"])}
DOWNLOADS = {
    "ManyThings": {"deu.txt": tabs(PAIRS), "_about.txt": "Terms of use, and warnings"},
    "with credits": {"deu.txt": tabs((*pair, CREDIT.format(i)) for i, pair in enumerate(PAIRS))},
    "OPUS": {f"Books.de-en.{code}": text for code, text in SIDES.items()}
    | {"Books.de-en.xml": "<cesAlign/>", "README": "Books, aligned", "LICENSE": "Free"},
    "macOS": {f"my pairs/train.{code}": text for code, text in SIDES.items()}
    | {"__MACOSX/my pairs/._train.en": "\0\5", ".DS_Store": "\0", "my pairs/._train.de": "\0"},
    "nested": {"a/b/pairs.tsv": tabs(SWAPPED), "a/README.md": "Pairs", "a/b/notes.txt": "A, B"},
}


@pytest.mark.parametrize("kind", DOWNLOADS)
def test_a_zip_is_read_as_downloaded_and_as_unpacked(tmp_path, kind):
    path = archive(tmp_path, DOWNLOADS[kind])
    with zipfile.ZipFile(path) as file:
        file.extractall(tmp_path / "unpacked")
    for data in (path, tmp_path / "unpacked"):
        assert read(data) == PAIRS
        assert read(data, "de-en") == SWAPPED
    assert open_corpus(path).name == "download"


def test_a_zip_may_hold_a_workbook_and_splits(tmp_path):
    content = workbook(tmp_path, SWAPPED[:20]).read_bytes()
    corpus = open_corpus(archive(tmp_path, {"train.xlsx": content, "test.tsv": tabs(PAIRS[20:])}))
    assert list(corpus.splits["train"].read()) == PAIRS[:20]
    assert list(corpus.pairs("test")) == PAIRS[20:]


@pytest.mark.parametrize(
    ("members", "damage", "message"),
    [
        ({"a.tsv": tabs(PAIRS)}, lambda b: b[:-30], "not a whole zip"),
        ({"a.tsv": tabs(PAIRS)}, lambda b: b[:60] + bytes(9) + b[69:], r"a\.tsv is not a whole"),
        ({"a.tsv": "a\tb", "b.tsv": "c\td"}, bytes, r"2 sets of training files \(a\.tsv, b\.tsv"),
        ({"a.tsv": "\n" * 17_000_000}, bytes, "expands past the limit"),
        ({}, bytes, "holds no files"),
    ],
    ids=["cut", "damaged", "two corpora", "bomb", "empty"],
)
def test_a_bad_zip_is_refused(tmp_path, members, damage, message):
    path = archive(tmp_path, members)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match=message):
        read(path)


def test_a_swapped_reading_has_a_cache_entry_of_its_own(tmp_path):
    for path in (table(tmp_path, SWAPPED), write_folder(tmp_path / "own", train=SWAPPED)):
        earlier = open_corpus(path, readings=["by headings and names"])
        assert list(earlier.pairs("all")) == SWAPPED
        assert earlier.signature() != open_corpus(path).signature()


def test_a_model_is_scored_only_in_its_own_direction():
    check_direction(PAIRS, ("en", "de"), "test")
    with pytest.raises(UserError, match=r"from de to en, but the model's direction is en-de"):
        check_direction(SWAPPED, ("en", "de"), "test")
    with pytest.raises(UserError, match=r"in en and fr, but the model's direction is en-de"):
        check_direction(FRENCH, ("en", "de"), "test")
    check_model_languages("en-de", "eng-de-CH")
    for other in ("de-en", "fr-de"):
        with pytest.raises(UserError, match=f"is en-de, so it cannot be used for {other}"):
            check_model_languages("en-de", other)
