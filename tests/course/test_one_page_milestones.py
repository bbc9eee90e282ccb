"""Chapter 18 as it is meant to be done: one file that grows, and short answers that import it."""

import shutil

import pytest

from minitransformer.course.catalog import find
from minitransformer.course.folders.shipped import source_folder
from minitransformer.course.solutions import solution_source

EXAMPLE = source_folder("examples") / "transformer.py"
ENCODER = """
import one_page

def memory_of(weights, heads, source):
    return one_page.Transformer(weights, heads).encode(source).data
"""


@pytest.fixture
def with_page(hand_in, tmp_path):
    def verdict(page, answer=ENCODER):
        (tmp_path / "one_page.py").write_text(page, encoding="utf-8")
        return hand_in("18.4", answer)

    return verdict


def test_a_milestone_checks_the_page_as_it_is_now(with_page):
    page = solution_source(find("18.4").load())
    assert with_page(page).state == "passed"
    assert with_page(page, "from one_page import memory_of").state == "passed"
    unscaled = page.replace(" * math.sqrt(width)", "")
    assert with_page(unscaled).mistake == "embedding-scale"


def test_a_crash_is_traced_into_the_page(with_page):
    page = solution_source(find("18.4").load()).replace("rows @ self", "rwos @ self")
    line = page.partition("rwos")[0].count("\n") + 1
    message = with_page(page).message
    assert "In one_page.py, encode (line" in message
    assert f"linear (line {line})" in message
    assert "rwos" in message


@pytest.mark.parametrize("place", ["original", "roundabout", "copy"])
def test_the_example_cannot_be_borrowed(with_page, tmp_path, place):
    roundabout = EXAMPLE.parent / "../examples" / EXAMPLE.name
    path = {"original": EXAMPLE, "roundabout": roundabout, "copy": shutil.copy(EXAMPLE, tmp_path)}
    verdict = with_page(f"import runpy\nglobals().update(runpy.run_path({str(path[place])!r}))")
    assert (verdict.state, verdict.borrowed) == ("failed", "Transformer")


def test_no_part_of_the_library_can_be_borrowed(with_page):
    page = solution_source(find("18.4").load())
    verdict = with_page(f"{page}\nfrom minitransformer.nn.embedding import sinusoids\n")
    assert (verdict.state, verdict.borrowed) == ("failed", "sinusoids")
