import math

import pytest

from minitransformer.messages import UserError
from minitransformer.search.scoring import bleu, paper_tokens, score, with_paper_bleu

LINES = ["a b c d e", "f g h i j", "k l m n o"]


def test_bleu_as_worked_out_by_hand():
    precisions, brevity = 5 / 6 * 4 / 5 * 3 / 4 * 2 / 3, math.exp(1 - 7 / 6)
    given = ["a b c d e x"], ["a b c d e f g"]
    assert score(*given).bleu == bleu(*given) == pytest.approx(100 * brevity * precisions**0.25)


def test_every_line_counts_and_not_only_the_first():
    scores = score([LINES[0], "p q r s t", "u v w x y"], LINES)
    assert scores.bleu == pytest.approx(100 / 3)
    assert scores.chrf == pytest.approx(100 / 3)


def test_perfect_is_exactly_100_and_blank_is_0():
    assert score(LINES, LINES).bleu == bleu(LINES, LINES) == 100
    assert score(["", "", ""], LINES).bleu == 0


def test_it_is_cased_corpus_bleu_on_raw_text_and_says_so():
    assert score(["a b c"], ["a b c"]).bleu == 0  # sentence BLEU would give 100
    assert score([line.upper() for line in LINES], LINES).bleu == 0
    assert score(["ein Science - Fiction Film"], ["ein Science-Fiction Film"]).bleu < 50
    shown = str(score(LINES, LINES, "letters"))
    assert shown.startswith("letters, 3 sentences\nBLEU 100.00  nrefs:1|case:mixed|eff:no|tok:13a")


def test_the_papers_tokens():
    lines = ["Ein Science-Fiction-Film, z. B. “Dune”.", ""]
    expected = "Ein Science ##AT##-##AT## Fiction ##AT##-##AT## Film , z. B. &quot; Dune &quot; ."
    assert paper_tokens(lines, "de") == [expected, ""]
    assert paper_tokens(["l'eau"], "fr") == ["l&apos; eau"]


def test_the_papers_bleu_credits_half_a_compound_and_is_labelled_apart():
    given = ["das ist ein Science-Buch"], ["das ist ein Science-Film"]
    scores = with_paper_bleu(score(*given), *given, "de")
    assert scores.paper_bleu == pytest.approx(100 * (5 / 6 * 4 / 5 * 3 / 4 * 2 / 3) ** 0.25)
    assert scores.bleu == bleu(*given) < scores.paper_bleu
    *ours, papers = str(scores).splitlines()
    assert ours == str(score(*given)).splitlines()
    assert papers.startswith("Paper-style BLEU 75.98  case:mixed|tok:moses-de|compounds:split")


def test_the_papers_bleu_is_not_smoothed():
    given = ["a b c x e"], ["a b c d e"]
    scores = with_paper_bleu(score(*given), *given, "de")
    assert scores.paper_bleu == 0 < scores.bleu


def test_separate_accents_match_composed_ones_and_nothing_else_is_changed():
    assert score(["zwölf", "elf"], ["zwo\u0308lf", "elf"]).chrf == 100
    assert score(["zwo\u0308lf"], ["zwölf"]).chrf == 100
    assert score(["zwo\u0308lf m2"], ["zwölf m²"]).chrf < 100


@pytest.mark.parametrize("function", [score, bleu])
def test_unequal_or_empty_sides_are_refused(function):
    with pytest.raises(UserError, match="1 translations, but 3 references"):
        function(LINES[:1], LINES)
    for nothing in ([], [" "]):
        with pytest.raises(UserError, match="nothing to score"):
            function(nothing, nothing)
