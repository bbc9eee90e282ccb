"""What the course as a whole must cover."""

import re
from importlib import import_module

import pytest

from minitransformer import pieces
from minitransformer.course.catalog import entries
from minitransformer.course.folders import workspace
from minitransformer.course.folders.shipped import CHECKOUT
from minitransformer.pieces import REFERENCES
from tests.course.planted import chapter_answers

CHAPTERS = range(24)
WRONG = [a for chapter in CHAPTERS for a in chapter_answers(chapter) if a.state == "failed"]

MISTAKES = """
    grad-overwritten backward-order stale-grad upstream-ignored unbroadcast reduction-grad
    matmul-grad permute-grad repeated-index graph-cut in-place-alias unstable-softmax
    softmax-axis-or-jacobian layernorm-formula dropout-scale-or-mode attention-scale head-scramble
    mask-application mask-wiring block-wiring position-encoding target-shift loss-accounting
    optimiser-clock beam-bookkeeping silent-float64 numpy-on-gpu shared-layers tied-weights-twice
    bleu-by-sentence bleu-on-subwords
"""
ALWAYS_THE_LIBRARYS = {
    "keep_mask": "which random bits are drawn, so that a seed gives everybody the same dropout",
    "add_dropped": "one sum, which exercise 8.3 writes as part of add_and_norm",
    "build": "one line that makes a Transformer, where --model puts its own",
    "start_decoding": "one line that makes a CachedDecoder, where a device can put its own",
    "build_optimizer": "chooses a class from the settings; exercise 4.6 writes an optimizer",
    "rate_schedule": "the preset's scale and cooldown, on the learning_rate of exercise 10.3",
    "two_pass_loss": "the loss of `consistency`, which no chapter teaches; a piece for its kernel",
}


def test_every_chapter_has_a_notebook_and_exercises():
    notebooks = sorted(path.stem for path in workspace.chapters_folder().glob("*.ipynb"))
    assert notebooks == sorted({entry.folder for entry in entries()})
    assert [int(name[:2]) for name in notebooks] == list(CHAPTERS)


def test_there_are_seventy_exercises_numbered_without_gaps():
    assert len({entry.name for entry in entries()}) == len(entries()) >= 70
    for chapter in CHAPTERS:
        numbers = [entry.number for entry in entries() if entry.chapter == chapter]
        assert numbers == list(range(1, len(numbers) + 1))


def test_a_hundred_wrong_answers_are_planted_and_named():
    """test_exercises.py holds each of them to its name."""
    assert {answer.id for answer in WRONG} == {entry.id for entry in entries()}
    assert len({(answer.id, answer.source()) for answer in WRONG if answer.mistake}) >= 100


@pytest.mark.parametrize("name", MISTAKES.split())
def test_the_mistake_is_planted(name):
    assert name in {answer.mistake for answer in WRONG}


def test_every_piece_has_an_exercise():
    for module in ("training.run", "language.chat.grpo"):  # so that every piece is known
        import_module(f"minitransformer.{module}")
    ours = {n for n, f in REFERENCES.items() if f.__module__.startswith("minitransformer.")}
    supplied = {name for entry in entries() for name in entry.load().pieces}
    assert ours == pieces.MODEL | pieces.SEARCH | pieces.TRAINER
    assert ours - supplied == set(ALWAYS_THE_LIBRARYS)


def test_the_syllabus_has_the_stubs_counts_and_minutes():
    page = (CHECKOUT / "docs" / "teaching.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (\d+) \|[^|]+\|[^|]+\| (\d+) \| (\d+) \|", page, re.MULTILINE)
    want = []
    for chapter in CHAPTERS:
        stubs = [e.stub.read_text(encoding="utf-8") for e in entries() if e.chapter == chapter]
        minutes = sum(int(re.search(r"(\d+)\s+minutes", stub)[1]) for stub in stubs)
        want.append((chapter, len(stubs), minutes))
    assert [tuple(map(int, row)) for row in rows] == want
