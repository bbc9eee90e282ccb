"""JSON Lines, TMX, Excel, WMT's XML and IWSLT's tags, as their programs write them."""

import gzip
import json
import zipfile
from xml.sax.saxutils import escape

import openpyxl
import pytest

from minitransformer.data.corpora import open_corpus
from minitransformer.data.readers.test_sets import read_hypotheses, read_references, read_sources
from minitransformer.data.text import read_lines
from minitransformer.messages import UserError

PAIRS = [("Salt & pepper, please.", "Salz & Pfeffer, bitte."), ('"Why?"', "„Wieso?“")]
ENGLISH, GERMAN = map(list, zip(*PAIRS, strict=True))
ENTITY_BOMB = '<!DOCTYPE x [<!ENTITY e0 "ha">{}]>'.format(
    "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
)


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        content = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return tmp_path / name

    return write


def read(path, langs="en-de", **options):
    return list(open_corpus(path, langs, **options).pairs("all"))


@pytest.mark.parametrize(
    ("record", "columns"),
    [
        (lambda en, de: {"id": 1, "translation": {"de": de, "en": en}}, None),
        (lambda en, de: {"deu_Latn": de, "eng_Latn": en}, None),
        (lambda en, de: {"tgt": de, "src": en, "score": 0.5}, None),
        (lambda en, de: {"b": de, "a": {"text": en}}, "a.text,b"),
    ],
    ids=["Hugging Face", "codes", "roles", "--columns"],
)
@pytest.mark.parametrize("name", ["a.jsonl", "a.json.gz"])
def test_json_lines(write, name, record, columns):
    text = "\r\n\r\n".join(json.dumps(record(*pair)) for pair in PAIRS)
    assert read(write(name, text, "utf-8-sig"), columns=columns) == PAIRS


def test_a_missing_json_field_is_an_empty_side(write):
    path = write("a.jsonl", '{"de": "c"}\n{"en": "a\\nb", "de": null}\n')
    assert read(path) == [("", "c"), ("a b", "")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"en": "a", "de": "b"}\n{"en": "cut', "line 2 is not a JSON object"),
        ('[\n{"en": "a", "de": "b"}\n]', "line 1 is not a JSON object"),
        ("[" * 100_000, "line 1 is not a JSON object"),
        ('{"q": "a", "r": "b"}', "has the columns q, r.*--columns"),
        ('{"fr": "a", "en": "b"}', "--langs en-fr"),
        ('{"en": "a", "de": ["b"]}', "line 1: de holds list"),
        ('{"en": "a", "de": "\\ud83d"}', "half of a character"),
    ],
    ids=range(7),
)
def test_bad_json_lines_are_refused(write, text, message):
    with pytest.raises(UserError, match=message):
        read(write("a.jsonl", text))


def tmx(units, declaration='<?xml version="1.0"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">'):
    def variant(code, text):
        return f'<tuv xml:lang="{code}"><note>Checked</note>\r\n<seg>{text}</seg></tuv>'

    body = "".join(f"<tu>{''.join(variant(*v) for v in unit.items())}</tu>\r\n" for unit in units)
    return f'{declaration}<tmx version="1.4"><header srclang="*all*"/><body>{body}</body></tmx>'


@pytest.mark.parametrize(("name", "encoding"), [("a.tmx", "utf-16"), ("a.tmx.gz", "utf-8-sig")])
def test_tmx_gives_the_units_that_have_both_languages(write, name, encoding, capsys):
    units = [{"DE-DE": escape(de), "fr": "Non.", "en-GB": escape(en)} for en, de in PAIRS]
    path = write(name, tmx([{"en-GB": "Alone."}, *units]), encoding)
    assert read(path) == PAIRS
    assert "skipped 1 unit(s)" in capsys.readouterr().err
    with pytest.raises(UserError, match="Its languages are DE-DE, en-GB, fr"):
        read(path, "en-it")


def test_tmx_leaves_formatting_codes_out(write):
    bold = '\n  A <bpt i="1">&lt;b></bpt>big<ept i="1">&lt;/b></ept>\n  <hi>dog</hi><ph>{1}</ph>.\n'
    assert read(write("a.tmx", tmx([{"en": bold, "de": "Hund"}]))) == [("A big dog.", "Hund")]


def test_tmx_with_two_varieties_needs_one_named(write):
    path = write("a.tmx", tmx([{"en": "bus", "pt-PT": "autocarro", "pt-BR": "ônibus"}]))
    assert read(path, "en-pt-BR") == [("bus", "ônibus")]
    with pytest.raises(UserError, match="Name the variety"):
        read(path, "en-pt")


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()  # after an empty one
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_is_read_like_any_table(tmp_path, capsys):
    rows = [["Week 3"], [], [None, "No.", "Deutsch", "English"]]
    rows += [[None, i, de, en] for i, (en, de) in enumerate([*PAIRS, (12, "zwölf\nStück")])]
    path = workbook(tmp_path / "a.XLSX", [["A cover"]], rows, [["other", "andere"]])
    assert read(path) == [*PAIRS, ("12", "zwölf Stück"), ("other", "andere")]
    assert "sheet 'Sheet1' has one column" in capsys.readouterr().err
    assert read(workbook(tmp_path / "b.xlsx", PAIRS), columns="2,1") == [p[::-1] for p in PAIRS]


def repacked(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["xl/worksheets/sheet2.xml"] = change(members["xl/worksheets/sheet2.xml"])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xml: xml + b" " * 20_000_000, "expands past the limit of 100 times"),
        (lambda xml: ENTITY_BOMB.encode() + xml, "entities"),
        (lambda xml: xml[:-40], "not a whole Excel workbook"),
    ],
    ids=["zip bomb", "entities", "cut"],
)
def test_a_bad_workbook_is_refused(tmp_path, change, message):
    with pytest.raises(UserError, match=message):
        read(repacked(workbook(tmp_path / "a.xlsx", PAIRS), change))


def part(tag, attributes, lines):
    segments = "".join(f'<seg id="{i}">{escape(text)}</seg>' for i, text in enumerate(lines, 1))
    return f"<{tag} {attributes}><p>{segments}</p></{tag}>\n"


WMT_XML = (
    "<?xml version='1.0'?>\n<dataset id='mine'><collection id='general'>"
    "<doc id='a' origlang='en'>"
    + part("src", "lang='en'", [*ENGLISH, "Nobody translated this."])
    + part("ref", "lang='de' translator='A'", GERMAN)
    + part("ref", "lang='de' translator='B'", ["Bitte würzen."])
    + part("hyp", "lang='de' system='mine'", ["Salz.", "Warum?", "Nichts."])
    + "</doc><doc id='b' testsuite='probe'>"
    + part("src", "lang='en'", ["A probe."])
    + "</doc></collection></dataset>"
)


@pytest.mark.parametrize(("name", "encoding"), [("a.xml", "utf-16"), ("a.xml.gz", "utf-8-sig")])
def test_wmt_xml_is_read_by_side(write, name, encoding, capsys):
    path = write(name, WMT_XML, encoding)
    assert read_sources(path) == ENGLISH
    assert "skipped 2 test-suite or untranslated" in capsys.readouterr().err
    assert read_references(path, language="deu") == [GERMAN, ["Bitte würzen.", ""]]
    assert read_hypotheses(path) == ["Salz.", "Warum?"]
    assert read(path) == PAIRS
    with pytest.raises(UserError, match="its reference is in de, not en"):
        read_references(path, language="en")


def test_wmt_xml_agrees_with_sacrebleus_reading(write):
    from sacrebleu.dataset.wmt_xml import WMTXMLDataset

    path = write("a.xml", WMT_XML)
    theirs = WMTXMLDataset._unwrap_wmt21_or_later(str(path))
    assert read_sources(path) == theirs["src"]
    assert read_references(path) == [theirs["ref:A"], theirs["ref:B"]]


def test_sources_alone_are_no_references(write):
    path = write("a.xml", f"<dataset><doc>{part('src', '', ENGLISH)}</doc></dataset>")
    assert read_sources(path) == ENGLISH
    with pytest.raises(UserError, match="no <ref> segments"):
        read_references(path)


def test_the_sides_of_wmt_xml_are_never_read_as_one_text(write):
    with pytest.raises(UserError, match="holds both sources and references"):
        list(read_lines(write("test.en", WMT_XML)))


def test_plain_and_sgml_files_have_one_side(write):
    assert read_references(write("a.de.gz", "\n".join(GERMAN))) == [GERMAN]
    assert read_sources(write("a.sgm", "<srcset>\n<seg>A & B</seg>\n</srcset>")) == ["A & B"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tmx", tmx([{"en": "&e9;", "de": "b"}], ENTITY_BOMB), "declares XML entities"),
        ("a.xml", f"{ENTITY_BOMB}<dataset>&e9;</dataset>", "declares XML entities"),
        ("a.tmx", "<tmx>" * 1000, "nest past the limit"),
        ("a.tmx", tmx([{"en": "a & b", "de": "c"}]), "cannot be read as XML.*line 2"),
        ("a.xml", "<html></html>", "not WMT's XML"),
        ("a.xlsx", "dog,Hund", "not a whole Excel workbook"),
        ("a.tsv.gz", "\n" * 17_000_000, "expands past the limit of 100 times"),
        ("a.tmx.gz", "<tmx>" + " " * 17_000_000, "expands past the limit of 100 times"),
    ],
    ids=range(8),
)
def test_damaged_and_exploding_files_are_refused(write, name, text, message):
    with pytest.raises(UserError, match=message):
        read(write(name, text))


@pytest.mark.parametrize("opening", ["", '<doc docid="1" genre="lectures">\n'])
def test_iwslts_tags_are_skipped_and_counted(write, tmp_path, opening, capsys):
    tags = "<url>http://example.org/1</url>\n<title>On salt</title>\n"
    credit = '<reviewer href="x">N. N.</reviewer>\n</doc>\n'
    write("train.tags.de-en.en", f"{opening}{tags}{ENGLISH[0]}\n{tags}{ENGLISH[1]}\n")
    write("train.tags.de-en.de", f"{opening}{tags}{GERMAN[0]}\n{credit}{tags}{GERMAN[1]}\n")
    for code, line in (("en", "Thanks."), ("de", "Danke.")):
        head = '<?xml version="1.0"?>\n<mteval>\n<doc docid="2">\n<url>x</url>\n'
        write(f"IWSLT17.TED.tst2010.de-en.{code}.xml", f'{head}<seg id="1"> {line} </seg>\n')
    corpus = open_corpus(tmp_path)
    assert list(corpus.splits["train"].read()) == PAIRS
    assert f"de-en.de: skipped {6 + bool(opening)} lines" in capsys.readouterr().err
    assert list(corpus.pairs("test")) == [("Thanks.", "Danke.")]


def test_a_title_tag_in_an_ordinary_corpus_is_text(write):
    lines = ["<title>Home</title>", "Welcome."]
    assert list(read_lines(write("a.en", "\n".join(lines)))) == lines
