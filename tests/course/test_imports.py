"""An answer may import the learner's other answers."""

import numpy as np
import pytest

from minitransformer.course.catalog import find
from minitransformer.course.checking import answers
from minitransformer.course.own import load_folder, using_files
from minitransformer.course.solutions import solution_source

APPLY = """
def apply_merges(word, merges):
    symbols = tuple(word)
    for pair in merges:
        symbols = {merge}(symbols, pair)
    return list(symbols)
"""
SOFTMAX = """
def softmax(x):
    from probabilities import probabilities

    y = probabilities(x)
    return y, lambda dy: (y * (dy - (dy * y).sum(-1, keepdims=True)),)
"""


def save(folder, exercise, source=None):
    path = folder / find(exercise).file
    path.write_text(source or solution_source(find(exercise).load()), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("line", "merge"),
    [
        ("from learn_bpe import merge_pair", "merge_pair"),
        ("from .learn_bpe import merge_pair", "merge_pair"),
        ("from . import learn_bpe", "learn_bpe.merge_pair"),
        ("import learn_bpe as earlier", "earlier.merge_pair"),
    ],
)
def test_a_bug_in_an_imported_answer_costs_once(copy, checker, line, merge):
    path = save(copy, "5.2", line + APPLY.format(merge=merge))
    earlier = save(copy, "5.1")
    assert checker.check(find("5.2"), path).state == "passed"
    assert answers.imported_files(path) == [earlier]
    save(copy, "5.1", "def merge_pair(symbols, pair):\n    return symbols\n")
    assert checker.check(find("5.1"), earlier).state == "failed"
    assert checker.check(find("5.2"), path).state == "passed"
    save(copy, "5.2", line + APPLY.format(merge=merge).replace("in merges", "in merges[1:]"))
    assert checker.check(find("5.2"), path).state == "failed"


def test_a_helper_in_an_earlier_answer_runs_as_it_is_now_saved(copy, checker):
    path = save(copy, "5.2", "from learn_bpe import *" + APPLY.format(merge="helper"))
    right = solution_source(find("5.1").load())
    save(copy, "5.1", right + "helper = merge_pair")
    assert checker.check(find("5.2"), path).state == "passed"
    save(copy, "5.1", right + "helper = lambda symbols, pair: symbols")
    assert checker.check(find("5.2"), path).state == "failed"


def test_an_answer_may_rely_on_what_only_the_learners_earlier_answer_does(copy, checker):
    right = solution_source(find("5.1").load())
    save(copy, "5.1", right + "plain = merge_pair\nmerge_pair = lambda s, p: plain(s, p[0])")
    source = APPLY.format(merge="merge_pair").replace("symbols, pair", "symbols, [pair]")
    path = save(copy, "5.2", "from learn_bpe import merge_pair" + source)
    assert checker.check(find("5.2"), path).state == "passed"


def test_imports_cross_chapters_and_may_form_a_cycle(copy):
    last = save(copy, "3.2", "import row_shares\nvalue = row_shares.value + 1\n")
    first = save(copy, "0.1", "value = 1\nimport probabilities\nimport most_read\n")
    assert answers.execute(last.read_bytes(), str(last))["value"] == 2
    assert answers.imported_files(last) == [first, copy / find("0.2").file]


def test_an_import_does_not_hide_borrowing(copy, checker):
    borrowed = "from minitransformer import ops\nfrom minitransformer.autograd import Tensor\n"
    borrowed += "def helper(x):\n    return ops.softmax(Tensor(x)).data\n"
    save(copy, "3.2", borrowed)
    path = save(
        copy, "3.3", SOFTMAX.replace("import probabilities", "import helper as probabilities")
    )
    assert checker.check(find("3.3"), path).borrowed == "softmax"


def test_use_runs_the_imported_answer(copy):
    save(copy, "3.2")
    with using_files(save(copy, "3.3", SOFTMAX)) as own:
        assert np.allclose(own["softmax"](np.zeros(4))[0], 0.25)


def test_a_piece_that_imports_a_wrong_answer_is_left_out_of_a_notebooks_model(copy, checker):
    save(copy, "3.2", "def probabilities(scores):\n    return scores\n")
    assert checker.check(find("3.3"), save(copy, "3.3", SOFTMAX)).state == "passed"
    own = load_folder(copy, checker, failing=False)
    assert own.table == {}
    assert "imports your 3.2" in own.warnings[0]
