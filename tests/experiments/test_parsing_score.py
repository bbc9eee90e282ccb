"""The scorer, against EVALB's own sample and against brackets counted on paper."""

import re
from dataclasses import replace

import pytest

from minitransformer.experiments.parsing import Tree, read_trees, score
from minitransformer.experiments.parsing.params import COLLINS, Params, read_params
from minitransformer.experiments.parsing.score_files import compare_files
from minitransformer.messages import UserError
from tests.cli.conftest import cli  # noqa: F401

GOLD = "(TOP (S (NP-SBJ (D the) (N dog)) (VP (V gave) (PRT (R up)) (NP (-NONE- *))) (. .)))"
WRONG = "(TOP (S (D the) (VP (N dog) (V gave)) (ADVP (R up) (. .))))"


def test_evalbs_sample_line_by_line(real_data):
    folder = real_data("evalb")
    params = read_params(folder / "sample.prm")
    results = compare_files(folder / "sample.gld", folder / "sample.tst", params)
    published = (folder / "sample.rsl").read_text(encoding="utf-8").splitlines()[3:27]
    for result, line in zip(results, published, strict=True):
        _, length, status, _, _, *counts, _ = map(float, line.split())
        ours = result.counts
        assert (result.length, ours.errors + 2 * ours.skipped) == (length, status), line
        if ours.valid:
            found = ours.matched, ours.gold, ours.test, ours.crossing, ours.words, ours.right_tags
            assert list(found) == counts, line
    assert read_params(folder / "COLLINS.prm") == COLLINS


def test_the_command_prints_evalbs_summary(real_data, cli):  # noqa: F811
    gold, test, params, published = (
        real_data("evalb") / f"sample.{end}" for end in ("gld", "tst", "prm", "rsl")
    )
    code, out, _ = cli("experiment", "score-trees", gold, test, "--params", params)
    rows = [line.split("|")[1:4] for line in out.splitlines()[2:]]
    ours = [row[column].strip() for column in (1, 2) for row in rows if "F1" not in row[0]]
    assert code == 0
    assert ours == re.findall(r"= +([\d.]+)$", published.read_text(encoding="utf-8"), re.M)
    assert ours[4:6] == ["87.76", "90.53"]


def counts(gold, test, params=COLLINS):
    return score([Tree.of(gold)], [Tree.of(test)], params)


def test_deleted_and_equal_labels():
    found = counts(GOLD, WRONG)  # S, and PRT as ADVP once the full stop is gone
    assert (found.matched, found.gold, found.test, found.crossing, found.words) == (2, 4, 3, 1, 4)
    assert (found.recall, found.precision, found.f1) == pytest.approx((50, 200 / 3, 400 / 7))
    assert counts(GOLD, WRONG, replace(COLLINS, equal_labels=frozenset())).matched == 1
    assert counts(GOLD, WRONG, Params()).errors == 1  # the empty element is then a word


def test_a_bracket_matches_once_and_by_label_unless_unlabelled():
    once, twice, other = "(A (X a))", "(A (A (X a)))", "(B (X a))"
    pairs = (once, twice), (twice, once), (twice, twice), (once, other)
    assert [counts(*pair).matched for pair in pairs] == [1, 1, 2, 0]
    assert counts(once, other, Params(labelled=False)).exact == 1


def test_a_quote_that_one_side_deletes_is_kept_with_quote_label():
    gold, test = "(S (NP (N dogs) (POS ')) (N tails))", "(S (NP (N dogs) ('' ')) (N tails))"
    assert counts(gold, test).errors == 1
    found = counts(gold, test, replace(COLLINS, quotes=frozenset({"POS", "''"})))
    assert (found.f1, found.words, found.right_tags) == (100, 3, 2)


@pytest.fixture
def states(tmp_path):
    def compare(gold, test, params=COLLINS):
        (tmp_path / "gold").write_bytes(gold.encode())
        (tmp_path / "test").write_bytes(test.encode())
        found = [r.counts for r in compare_files(tmp_path / "gold", tmp_path / "test", params)]
        return ["error" if c.errors else "skip" if c.skipped else c.matched for c in found]

    return compare


@pytest.mark.parametrize("layout", ["{}\n", "\n{}\r\n\r\n", "spread"])
def test_layout_changes_no_score(states, layout):
    def lay(*trees):
        spread = "".join(f"{tree}\n".replace(" (", "\n  (") for tree in trees)
        return spread if layout == "spread" else "".join(map(layout.format, trees))

    assert states(lay(GOLD, GOLD), f"{WRONG}\n{GOLD}") == [2, 4]
    assert states(f"{GOLD}\n{GOLD}", lay(WRONG, GOLD)) == [2, 4]
    assert states(lay(GOLD, GOLD, GOLD), f"{WRONG}\n\n{GOLD}\n") == [2, "skip", 4]


def test_a_failed_parse_spoils_no_other_and_is_reported(states, capsys):
    lines = ["", "(())", GOLD[:-1], GOLD + ")", GOLD.replace("dog", "cat"), "(N dog)", WRONG, ""]
    found = states(f"{GOLD}\n" * 8, "".join(f"{line}\n" for line in lines))
    assert found == ["skip", "skip", "error", "error", "error", "error", 2, "skip"]
    notes = capsys.readouterr().err
    assert re.findall(r"Sentence (\d) is left out", notes) == list("3456")
    assert "line 3: the tree that begins here lacks 1" in notes
    assert "'dog' where the test has 'cat'" in notes


def test_files_that_do_not_belong_together_are_refused(states):
    with pytest.raises(UserError, match=r"has 3 trees but .* has 2"):
        states(f"{GOLD}\n" * 3, f"{GOLD}\n" * 2)
    with pytest.raises(UserError, match="holds no trees"):
        states("\n", "\n")
    assert states(f"{GOLD}\n" * 11, "(N dog)\n" * 11) == ["error"] * 11
    with pytest.raises(UserError, match="raise MAX_ERROR"):
        states(f"{GOLD}\n" * 12, "(N dog)\n" * 12)


def test_an_outer_bracket_on_one_side_only_gets_a_warning(states, capsys):
    states(GOLD.replace("TOP", ""), GOLD)
    assert "outermost brackets" in capsys.readouterr().err
    states(GOLD[5:-1], GOLD)
    assert not capsys.readouterr().err


def test_the_cutoff_counts_punctuation_but_no_empty_element(tmp_path, cli):  # noqa: F811
    (tmp_path / "trees").write_text(f"{GOLD}\n(S (N a))\n", encoding="utf-16")
    for cutoff, short in ((4, 1), (5, 2)):
        rules = f"CUTOFF_LEN {cutoff}\nDELETE_LABEL .\nDELETE_LABEL_FOR_LENGTH -NONE-\n"
        (tmp_path / "prm").write_text(rules, encoding="utf-16")
        command = "experiment score-trees trees trees --params prm --encoding utf-16"
        assert re.search(rf"Sentences +\| 2 +\| {short} ", cli(*command.split()).out)


def test_with_no_valid_sentence_there_is_no_score(tmp_path, cli):  # noqa: F811
    (tmp_path / "gold").write_text(f"{GOLD}\n{GOLD}\n", encoding="utf-8")
    (tmp_path / "test").write_text("(N cat)\n(())\n", encoding="utf-8")
    code, out, err = cli("experiment", "score-trees", "gold", "test")
    assert (code, out) == (1, "")
    assert "Error: None of the 2 sentence(s) can be scored" in err


def test_a_column_without_a_valid_sentence_has_no_score(tmp_path, cli):  # noqa: F811
    (tmp_path / "long").write_text("(S" + " (N cat)" * 41 + ")", encoding="utf-8")
    rows = cli("experiment", "score-trees", "long", "long").out.replace(" ", "").splitlines()
    assert "|F1|100.00|-|" in rows


def test_an_empty_file_is_refused(tmp_path):
    (tmp_path / "empty").write_bytes(b"\r\n")
    for read in (read_params, read_trees):
        with pytest.raises(UserError, match=r"is empty|holds no trees"):
            read(tmp_path / "empty")


def test_params_as_people_type_them(tmp_path):
    text = "\ufeff## notes\r\n\r\n  labeled\t0  # no labels\r\nDELETE_LABEL #\r\nEQ_WORD a b"
    (tmp_path / "prm").write_bytes(text.encode())
    params = read_params(tmp_path / "prm")
    assert (params.labelled, params.deleted, params.same_word("b", "a")) == (False, {"#"}, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("LABELLED 1", "Did you mean LABELED"),
        ("CUTOFF_LEN forty", "takes a whole number"),
        ("DELETE_LABEL , :", "takes one value, not 2"),
        ("EQ_LABEL ADVP", "takes two values, not 1"),
    ],
)
def test_a_wrong_parameter_is_named_by_its_line(tmp_path, line, message):
    (tmp_path / "prm").write_text(f"DEBUG 0\n{line}\n", encoding="utf-8")
    with pytest.raises(UserError, match=f"line 2: .*{message}"):
        read_params(tmp_path / "prm")
