import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minitransformer.messages import note, print_result, visible


@given(st.text(st.characters(categories=["Cc", "Cf", "Zl", "Ll"])))
def test_visible_text_holds_nothing_that_a_terminal_obeys(text):
    for character in visible(text).replace("\r\n", "\n"):
        assert character in "\t\n" or unicodedata.category(character) != "Cc"
        assert unicodedata.bidirectional(character) not in {"RLO", "LRO", "RLE", "LRE", "RLI"}


def test_ordinary_text_in_any_script_is_left_alone():
    text = "می\u200cروم\u200f\tक्\u200dष 10³\u00a0€ 👩\u200d🔬\r\n猫\n"
    assert visible(text) == text
    assert visible("a\x1b[2J\x9b\u202eb\rc") == "a<U+001B>[2J<U+009B><U+202E>b<U+000D>c"


@pytest.mark.parametrize(("terminal", "shown"), [(True, "a<U+202E>b\n"), (False, "a\u202eb\n")])
def test_results_are_changed_only_for_a_terminal(terminal, shown, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: terminal)
    print_result("a\u202eb")
    note("a\u202eb")
    assert capsys.readouterr() == (shown, "a<U+202E>b\n")


def test_without_stderr_a_note_is_not_mixed_into_the_results(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr", None)
    note("Using the CPU.")
    assert capsys.readouterr().out == ""
