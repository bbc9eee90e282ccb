"""Every chapter's checks, checked. One chapter: pytest tests/course -k ch06"""

import inspect

import pytest

from minitransformer.course.catalog import entries
from minitransformer.course.checker import Checker
from minitransformer.course.checking import answers
from minitransformer.course.exercise import is_piece
from minitransformer.course.folders.shipped import source_folder
from minitransformer.course.solutions import changed, solution_source
from tests.course.planted import chapter_answers

ENTRIES = entries()
each = pytest.mark.parametrize("entry", ENTRIES, ids=lambda e: f"ch{e.chapter:02}-{e.id}-{e.name}")


@pytest.fixture(scope="module")
def checker():
    """Without the search for a cause, which is slow, and which test_diagnosis.py tests."""
    with Checker(diagnosis_seconds=0) as quick:
        yield quick


@pytest.fixture
def hand_in(hand_in):
    def verdict(exercise, source):
        found = hand_in(exercise, source)
        if found.state == "not checked":
            pytest.skip(found.message.splitlines()[0])
        return found

    return verdict


def planted(entry, state):
    return [a for a in chapter_answers(entry.chapter) if (a.id, a.state) == (entry.id, state)]


@each
def test_the_solution_passes(entry, hand_in):
    verdict = hand_in(entry.id, solution_source(entry.load()))
    assert verdict.state == "passed", str(verdict)
    assert verdict.checks > 0


@each
def test_the_stub_is_not_started_and_cannot_pass(entry, hand_in):
    stub = entry.stub.read_text(encoding="utf-8")
    assert hand_in(entry.id, stub + "# a note to self\n").state == "not started"
    touched = hand_in(entry.id, stub + "\nimport math\n")
    assert touched.state == "not started" or (touched.state == "failed" and touched.usable), touched


@each
def test_the_stub_has_the_solutions_signatures(entry):
    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    stub = answers.execute(entry.stub.read_bytes(), str(entry.stub))
    solution = answers.execute(solution_source(entry.load()), "solution.py")
    for name in entry.load().names:
        assert parameters(stub[name]) == parameters(solution[name])
    assert f"Exercise {entry.id}:" in stub["__doc__"]
    assert "minutes" in stub["__doc__"]


@each
def test_there_are_three_hints(entry):
    hints = entry.load().hints
    assert len(hints) == len(set(hints)) == 3
    assert all(hints)


@each
@pytest.mark.long
def test_each_known_mistake_fails_with_its_own_message(entry, hand_in):
    exercise = entry.load()
    for mistake in exercise.mistakes:
        verdict = hand_in(entry.id, changed(solution_source(exercise), mistake.change))
        report = f"{mistake.change}\n{verdict}"
        assert (verdict.state, verdict.mistake) == ("failed", mistake.name), report
        assert mistake.message in verdict.message, report


@each
@pytest.mark.parametrize("state", ["failed", "passed"])
@pytest.mark.long
def test_planted_answers(entry, state, hand_in):
    assert planted(entry, state), f"plant an answer to {entry.id} that has {state}"
    for answer in planted(entry, state):
        verdict = hand_in(entry.id, answer.source())
        report = f"{answer.change}\n{verdict}"
        assert (verdict.state, verdict.mistake) == (state, answer.mistake), report
        assert verdict.usable, report  # it fails by being wrong, not by a typo in the planting
        assert bool(verdict.diagnosis) == (state == "failed" and not verdict.mistake), report
        assert len(verdict.message) < 600, report
        assert "the diagnosis stopped" not in verdict.message, report


@each
@pytest.mark.long
def test_calling_the_solution_does_not_pass(entry, hand_in):
    exercise = entry.load()
    for function in exercise.supplies:
        name = function.__name__
        if is_piece(function):
            fetch = f"from minitransformer.pieces import REFERENCES\n_ours = REFERENCES[{name!r}]"
        else:
            fetch = f"from {function.__module__} import {name} as _ours"
        for use in (f"{name} = _ours", f"def {name}(*a, **k):\n    return _ours(*a, **k)"):
            verdict = hand_in(entry.id, f"{solution_source(exercise)}\n{fetch}\n{use}\n")
            assert verdict.state == "failed", f"{use}\n{verdict}"
            assert "library's own" in verdict.message, f"{use}\n{verdict}"


def test_ids_and_pieces_belong_to_one_exercise_each():
    names = [name for entry in ENTRIES for name in entry.load().pieces]
    assert len(names) == len(set(names))
    assert len({entry.id for entry in ENTRIES}) == len(ENTRIES)
    assert {entry.stub for entry in ENTRIES} == set(source_folder("exercises").glob("*/*.py"))
