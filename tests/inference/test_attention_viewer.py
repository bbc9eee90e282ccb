import re
from html import escape
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minitransformer import UserError
from minitransformer.inference.attention.maps import KINDS, AttentionMaps

MARKUP = ["<script>alert(1)</script>", "</td></table>", "<img src=x onerror=alert(1)>", "&amp;"]
MARKUP += ['" onclick="x', "</style>", "<!--", "$", "x^2", "$", "{0}", "猫", "</s>"]
TAGS = {"div", "style", "b", "details", "summary", "table", "thead", "tbody", "tr", "th", "td"}


def maps_of(source=("▁a", "▁dog", "</s>"), target=("▁Hund", "</s>"), layers=2, heads=3):
    rng, s, t = np.random.default_rng(0), len(source), len(target)
    arrays = (rng.dirichlet([0.3] * k, (layers, heads, q)) for q, k in [(s, s), (t, t), (t, s)])
    return AttentionMaps(list(source), list(target), "", *arrays)


def parsed(viewer):
    """By an XML parser, which forgives no stray bracket."""
    return ElementTree.fromstring(viewer._repr_html_())


def read(table):
    rows = table.findall("tbody/tr")
    percent = [[int(cell.text or 0) for cell in row.findall("td")] for row in rows]
    keys = [span.text for span in table.iter("span")]
    return [row.find("th").text for row in rows], keys, np.array(percent)


def test_every_head_of_every_kind_has_its_own_weights_and_tokens():
    maps = maps_of()
    sides = [(maps.source, maps.source), (maps.target, maps.prefix), (maps.target, maps.source)]
    folds = iter(parsed(maps.view()).findall("details"))
    for kind, (queries, keys) in zip(KINDS, sides, strict=True):
        for layer, heads in enumerate(getattr(maps, kind)):
            fold = next(folds)
            assert fold.find("summary").text == f"layer {layer}"
            assert ("open" in fold.attrib) == ((kind, layer) == ("cross", 1))
            for head, (panel, weights) in enumerate(zip(fold.find("div"), heads, strict=True)):
                assert panel.find("summary").text == f"head {head}"
                rows, columns, percent = read(panel.find("table"))
                assert (rows, columns) == (queries, keys)
                np.testing.assert_allclose(percent, 100 * weights, atol=0.5)


def test_a_choice_of_one_head_is_shown_open_and_shaded_by_weight():
    maps = maps_of()
    page = parsed(maps.view("encoder", layers=-1, heads=1))
    [table] = page.iter("table")
    assert all("open" in fold.attrib for fold in page.iter("details"))
    shades = [re.search(r"([\d.]+)\)", cell.get("style", "0)"))[1] for cell in table.iter("td")]
    np.testing.assert_allclose(np.array(shades, float), maps.encoder[1, 1].ravel(), atol=0.005)


def test_markup_stays_text_and_nothing_can_run_load_or_be_shared_between_viewers():
    viewer = maps_of(MARKUP, MARKUP).view()
    page = parsed(viewer)
    assert read(page.find(".//table"))[:2] == (MARKUP, MARKUP)
    assert {element.tag for element in page.iter()} == TAGS | {"span"}
    assert {name for element in page.iter() for name in element.attrib} == {
        "class",
        "style",
        "open",
    }
    assert "mathjax_ignore" in page.get("class")
    sheet = page.find("style").text
    assert not re.search(r"url\(|@import", sheet)
    assert all(rule.strip().startswith(".mt-view") for rule in sheet.split("}")[:-1])


@given(st.text(min_size=1).filter(str.isprintable))
def test_any_printable_token_reads_back_as_itself(token):
    viewer = maps_of([f"▁{token}", "</s>"], layers=1, heads=1).view("encoder")
    assert read(parsed(viewer).find(".//table"))[0] == [f"▁{token}", "</s>"]


def test_bytes_and_invisible_characters_are_spelled_out():
    tokens = ["<0xE2>", "<0x82>", "<0xAC>", "<0x3C>", "<0x00>", "<0xFF>", "a\u202eb"]
    labels = ["€ 1/3", "€ 2/3", "€ 3/3", "<", "<U+0000>", "<0xFF>", "a<U+202E>b"]
    assert read(parsed(maps_of(tokens).view("encoder")).find(".//table"))[0] == labels


def test_a_long_sentence_is_cut_and_says_so():
    viewer = maps_of(["▁a"] * 45, layers=1, heads=1).view("cross")
    assert read(parsed(viewer).find(".//table"))[2].shape == (2, 40)
    assert "first 40 tokens are shown, of 2 rows and 45 columns" in viewer.html
    assert "Only the first" not in maps_of().view().html


@pytest.mark.parametrize(
    "choice", [{"kinds": "self"}, {"layers": 2}, {"heads": []}, {"max_tokens": 0}], ids=str
)
def test_a_bad_choice_is_named(choice):
    with pytest.raises(UserError, match=next(iter(choice))):
        maps_of().view(**choice)


def test_it_is_saved_as_a_page(tmp_path):
    viewer = maps_of(MARKUP).view()
    viewer.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert viewer.html in page
    assert 'charset="utf-8"' in page
    assert escape(MARKUP[0]) in page
    with pytest.raises(UserError, match="Cannot write"):
        viewer.save(tmp_path / "missing" / "page.html")
