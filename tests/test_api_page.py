"""docs/api.md is current, complete and true."""

import re
import runpy
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from minitransformer import ops, pieces
from minitransformer.autograd import Tensor, check_gradients

DOCS = Path(__file__).parent.parent / "docs"
PAGE = (DOCS / "api.md").read_text("utf-8")
REFERENCE, _, PIECES = PAGE.partition("\n## Pieces\n")


def listed(text):
    return set(re.findall(r"^(?:class )?(\w+)(?:\(|$)", text, re.MULTILINE))


def test_the_page_is_current():
    made = runpy.run_path(str(DOCS / "make_api.py"))["page"]()
    assert made == PAGE, "Run: python docs/make_api.py"


@pytest.mark.parametrize("module", ["", ".autograd", ".ops", ".nn", ".search"])
def test_every_exported_name_is_listed(module):
    exported = set(import_module(f"minitransformer{module}").__all__)
    assert exported - listed(REFERENCE) - {"Backward", "backpropagate"} == set()  # under Pieces


def test_every_piece_is_listed():
    assert listed(PIECES) == pieces.MODEL | pieces.SEARCH | pieces.TRAINER


def test_an_op_is_shown_as_it_is_called_and_its_piece_as_it_is_replaced():
    assert "\nsoftmax(x: Tensor, axis: int = -1) -> Tensor\n" in REFERENCE
    assert "\nrelu(x: Tensor) -> Tensor\n" in REFERENCE
    assert "\nsoftmax(x: Array)\n" in PIECES


def test_the_example_of_a_rule_works():
    defined = {}
    exec(re.search(r"```python\n(def relu.*?)```", PIECES, re.DOTALL)[1], defined)
    x = np.array([-2.0, 3.0])
    with pieces.using({"relu": defined["relu"]}):
        assert np.allclose(ops.relu(Tensor(x)).data, [-0.02, 3])
        check_gradients(ops.relu, x)
