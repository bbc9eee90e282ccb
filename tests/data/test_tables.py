import csv
import gzip
import io
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from minitransformer.data.corpora import open_corpus
from minitransformer.data.readers.tables import Table
from minitransformer.messages import UserError
from tests.data.samples import numbered_pairs

PAIRS = [
    ("Hello, Tom.", "Hallo, Tom."),
    ('"No," he said.', "„Nein“, sagte er."),
    ("It's late; go home.", "Es ist spät; geh heim."),
    ('"Run!"', '"Lauf!"'),
]
SWAPPED = [(german, english) for english, german in PAIRS]
CREDIT = "CC-BY 2.0 (France) Attribution: tatoeba.org #{} (CM)"


def raw(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def written(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(text, languages=("en", "de"), name="pairs.txt", columns=None):
        (tmp_path / name).write_bytes(text.encode())
        return list(Table(tmp_path / name, languages, "utf-8-sig", columns).pairs())

    return read


FORMS = {
    "tabs, quotes as text": raw(PAIRS),
    "manythings": raw((*pair, CREDIT.format(i)) for i, pair in enumerate(PAIRS)),
    "Tatoeba's export": "\ufeff" + raw((i, a, i + 50, b) for i, (a, b) in enumerate(PAIRS)),
    "a missing first id": raw((i or "n/a", a, i + 50, b) for i, (a, b) in enumerate(PAIRS)),
    "ids and dates": raw((f"s-{i}", "2024-01-02", *pair) for i, pair in enumerate(PAIRS)),
    "addresses": raw(
        (f"http://a.org/{c}", f"www.b.org/{c}", *p) for c, p in zip("wxyz", PAIRS, strict=True)
    ),
    "keys": raw((f"menu_{c}", *pair) for c, pair in zip("wxyz", PAIRS, strict=True)),
    "lined up by tabs": raw((a, *[""] * (i % 3), b) for i, (a, b) in enumerate(PAIRS)),
    "mostly two tabs": raw((a, *[""] * (i > 0), b) for i, (a, b) in enumerate(PAIRS)),
    "header with scripts": raw([("sentence_deu_Latn", "sentence_eng_Latn"), *SWAPPED]),
    "a column of notes": raw((*pair, f"seen on day {i}") for i, pair in enumerate(PAIRS)),
    "notes on one row": written([("en", "de", "Notes"), (*PAIRS[0], "formal"), *PAIRS[1:]]),
    "commas": written(PAIRS),
    "semicolons": written(PAIRS, ";"),
    "pipes": written(PAIRS, "|"),
    "tabs, quoted": written(PAIRS, "\t"),
    "all quoted": written(PAIRS, ";", quoting=csv.QUOTE_ALL),
    "Excel's sep line": "sep=;\r\n" + written(PAIRS, ";"),
    "header": written([("English", "German"), *PAIRS]),
    "header, swapped": written([("Deutsch", "Englisch"), *SWAPPED], ";"),
    "header of codes": raw([("de_DE", "en-US"), *SWAPPED]),
    "header with remarks": raw([("German sentence", "English (UK)"), *SWAPPED]),
    "header of roles": raw([("target_text", "source_text"), *SWAPPED]),
    "language beats role": raw([("Source (German)", "Target (English)"), *SWAPPED]),
    "language and role": raw([("Deutsch", "Übersetzung"), *SWAPPED]),
    "language and unknown": raw([("Deutsch", "Bedeutung"), *SWAPPED]),
    "unknown header over ids": raw([("id", "A", "B"), *((i, *p) for i, p in enumerate(PAIRS))]),
    "extra columns": written(
        [
            ("", "fr", "de", "notes", "en"),
            *((i, "Oui.", b, "", a) for i, (a, b) in enumerate(PAIRS)),
        ]
    ),
    "title and header": written([["My list, 2024"], ["By", "Tom"], [], ["en", "de"], *PAIRS]),
    "title, no header": written([["My list", ""], ["", ""], *PAIRS]),
    "comment, no header": "# made today, by Tom\n" + written(PAIRS),
    "blank rows": written([PAIRS[0], [], ["", ""], *PAIRS[1:], [" "]]),
    "empty columns": written(("", *pair, "", "") for pair in PAIRS),
    "repeated header": raw([("en", "de"), *PAIRS[:2], ("en", "de"), *PAIRS[2:]]),
    "a note on one row": raw([(*PAIRS[0], "informal"), *PAIRS[1:]]),
    "Anki": "#separator:tab\n#html:false\n#guid column:1\n#deck column:2\n#tags column:5\n"
    + written((("abc", "My deck", *pair, "easy") for pair in PAIRS), "\t"),
    "Anki's columns": "#separator:Semicolon\n#columns:German;English\n" + written(SWAPPED, ";"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pairs(read, form):
    assert read(FORMS[form]) == PAIRS


_SENTENCES = st.text("ab ,;|\"'ü", min_size=1).map(lambda text: f"{text.strip()}z")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
@given(st.lists(st.tuples(_SENTENCES, _SENTENCES), min_size=1), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_writes_under_a_header_is_read_back(read, pairs, delimiter):
    assert read(written([("en", "de"), *pairs], delimiter)) == pairs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Hi, Tom;Hallo, Tom\nNo, Al;Nein, Al\n",
            [("Hi, Tom", "Hallo, Tom"), ("No, Al", "Nein, Al")],
        ),
        ("dog, Hund\ncat, Katze\n", [("dog", "Hund"), ("cat", "Katze")]),
        ('"Go\tGeh\non"\tweiter\n', [('"Go', "Geh"), ('on"', "weiter")]),
        ('a\t"Geh\nb\tweiter"\n', [("a", '"Geh'), ("b", 'weiter"')]),
        ('"Go."\t"Geh."\nHi\tHallo\n', [('"Go."', '"Geh."'), ("Hi", "Hallo")]),
        ('"Hi, Al"\tHallo\ndog\tHund\n', [("Hi, Al", "Hallo"), ("dog", "Hund")]),
        ('"two\r\nlines",zwei\r\na,b\r\n', [("two lines", "zwei"), ("a", "b")]),
        ("a\rb,c\nd\u2028e,f\n", [("a b", "c"), ("d\u2028e", "f")]),
        ("German\tDeutsch\ndog\tHund\n", [("German", "Deutsch"), ("dog", "Hund")]),
        ("a,b\nreference,Quelle\n", [("a", "b"), ("reference", "Quelle")]),
        ("reference,Quelle\na,b\n", [("reference", "Quelle"), ("a", "b")]),
        ("a\tb\tnoun\nc\t\tverb\nd\te\tverb\n", [("a", "b"), ("c", ""), ("d", "e")]),
        ("1,a, b\n2,c,d\n", [("a", "b"), ("c", "d")]),
        ("#1 fan\tFan\n1\teins\n", [("#1 fan", "Fan"), ("1", "eins")]),
        ("a\tb\nc\nd\t\n", [("a", "b"), ("c", ""), ("d", "")]),
        ("a\tb\n" * 9 + "reference\tQuelle\n", [("a", "b")] * 9 + [("reference", "Quelle")]),
        (
            "#separator:tab\n#html:true\n<b>Al</b> &amp; Jo<br>run\tlaufen [sound:a.mp3]\n",
            [("Al & Jo run", "laufen")],
        ),
    ],
)
def test_text_that_looks_like_structure(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize("form", FORMS)
def test_every_form_can_be_read_in_the_other_direction(read, form):
    assert read(FORMS[form], ("de", "en")) == SWAPPED


@pytest.mark.parametrize("name", ["eng-deu.txt", "news.en-de.tsv", "English_German 2.txt"])
def test_a_name_with_both_languages_orders_what_the_text_cannot(read, name):
    assert read("a\tb", name=name) == [("a", "b")]
    assert read("a\tb", ("de", "en"), name) == [("b", "a")]
    assert read("de\ten\na\tb", name=name) == [("b", "a")]
    assert read("a\tb", ("de", "en"), "eng.txt") == [("a", "b")]
    assert read(raw(SWAPPED), name=name) == PAIRS


def test_varieties_of_a_language_are_told_apart(read):
    text = "pt_PT,pt_BR,en\nautocarro,ônibus,bus\n"
    assert read(text, ("en", "pt-BR")) == [("bus", "ônibus")]
    assert read(text, ("pt-BR", "pt-PT")) == [("ônibus", "autocarro")]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (raw(SWAPPED), ("2", "1")),
        (raw([("Deutsch", "English"), *SWAPPED]), ("2", "1")),
        (written([["Title"], ("Mine, new", "Theirs"), *SWAPPED], ";"), ("theirs", "Mine, new")),
        (written([("de", "German", "en"), *(("", b, a) for a, b in PAIRS)]), ("3", "2")),
    ],
    ids=range(4),
)
def test_columns_by_number_or_heading(read, text, columns):
    assert read(text, columns=columns) == PAIRS


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("1,3", "has 2 columns"),
        ("en,fr", "no header has en and fr"),
        ("0,1", "number from 1"),
        ("2", "number from 1"),
    ],
)
def test_columns_that_are_not_there(tmp_path, columns, message):
    (tmp_path / "a.csv").write_bytes(b"en,de\ndog,Hund\n")
    with pytest.raises(UserError, match=message):
        list(open_corpus(tmp_path / "a.csv", columns=columns).pairs("all"))


@pytest.mark.parametrize(
    ("rows", "languages"),
    [
        ([("it", "es"), ("you", "du")], ("en", "de")),
        ([("en", "in"), ("con", "with")], ("es", "en")),
        ([("English", "German", c * 8, c * 9) for c in "xz"], ("en", "de")),
        ([("eng", "deu", *PAIRS[0]), ("deu", "eng", *SWAPPED[1])], ("en", "de")),
    ],
)
def test_a_refusal_shows_the_first_row_and_a_flag_that_works(read, rows, languages):
    with pytest.raises(UserError, match=f"1: '{rows[0][0]}', 2: '{rows[0][1]}'") as refusal:
        read(written(rows), languages)
    columns = re.search(r"--columns (\d),(\d)", str(refusal.value)).groups()
    assert read(written(rows), languages, columns=columns) == [row[-2:] for row in rows]


def test_any_language_is_found_by_its_code(read):
    assert read("tlh,en\nnuqneH,Hello\n", ("en", "tlh")) == [("Hello", "nuqneH")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nHi, Tom,Hallo\nc,d\n", "line 2: 3 cells where the table has 2. Put quotes"),
        ("en,de\nHi, Tom,Hallo\n", "line 2: 3 cells where the table has 2"),
        ("Hi, Al,Hallo\nNo, Al,Nein\ndog,Hund\n", "line 1: .* split inside a sentence"),
        ("Hey, Al,Hallo\nBye, Jo,Ade\n", "line 1: .* split inside a sentence"),
        ("Hi,Al,Hallo\nNo,Al,Nein\ndog,Hund\n", "line 3: 2 cells where the table has 3"),
        ('a,b\n"open,c\nd,e\n', "line 2: a cell opens with a quote"),
        ('a,b\n"No" he said,Nein\n', "line 2: a cell opens with a quote"),
        ("a,b\nc," + "x" * 200_000 + "\n", "line 2: a cell is longer than the limit of 131,072"),
        ("English,French\ndog,chien\n", "(?s)line 1: the columns are en, fr.*--langs en-fr"),
        ("en,de,German\na,b,c\n", "'de' and 'German' could both be"),
        ("a,b;c\nd,e;f\n", "either ',' or ';'"),
        (raw(("group", c, c * 4) for c in "abcdefgh"), "unclear which two of 3"),
        ("Just one sentence.\nAnd another.\nWell, a third.\n", "not a table"),
        ("#separator:Tabs\na\tb\n", "line 1: 'Tabs' cannot be a separator"),
        ("en,de\n", "no pairs below its header"),
        ("\n", "is empty"),
        ("id,English\n1,dog\n", "only ids"),
        ("en,de,note\na,b\nNo, thanks.,Nein.\n", "line 3: .* split inside a sentence"),
        ("en,de,note\na,b,\nNo.,Nein, danke.\n", "line 3: .* split inside a sentence"),
        ("pt-BR,en\na,b\n", "(?s)line 1: .*--langs en-pt-BR"),
    ],
    ids=range(20),
)
def test_an_ambiguous_table_is_refused_with_its_cause(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_all_that_is_left_out_is_noted_once(tmp_path, capsys):
    path = tmp_path / "pairs.tsv"
    path.write_bytes(b"Title\nde\ten\nHund\tdog\n\nKatze\tcat\tpet\nMaus\n")
    table = Table(path, ("en", "de"), "utf-8")
    assert list(table.pairs()) == list(table.pairs())
    reading, left_out = capsys.readouterr().err.splitlines()
    assert "en from column 2 ('dog') and de from column 1 ('Hund')" in reading
    for remark in ("1 title row", "1 header row", "1 blank row", "extra cells", "(from line 6)"):
        assert remark in left_out


def test_a_compressed_utf_16_table_is_a_corpus(tmp_path):
    path = tmp_path / "my pairs.tsv.gz"
    path.write_bytes(gzip.compress(raw(numbered_pairs(40)).encode("utf-16")))
    corpus = open_corpus(path, encoding="utf-16")
    splits = [pair for split in ("train", "val", "test") for pair in corpus.pairs(split)]
    assert sorted(splits) == sorted(numbered_pairs(40))
    assert corpus.name == "my-pairs"
