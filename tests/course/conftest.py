import pytest

from minitransformer.course.catalog import find
from minitransformer.course.checker import Checker
from minitransformer.course.folders import workspace


@pytest.fixture(scope="session")
def checker():
    with Checker() as shared:
        yield shared


@pytest.fixture
def hand_in(checker, tmp_path):
    """The verdict on some source, saved as a learner's file."""

    def verdict(exercise, source):
        entry = find(exercise)
        path = tmp_path / f"{entry.name}.py"
        path.write_bytes(source if isinstance(source, bytes) else source.encode())
        return checker.check(entry, path)

    return verdict


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """The exercises of a fresh working copy, which is also the current folder."""
    workspace.init(tmp_path / "my course")
    monkeypatch.chdir(tmp_path / "my course")
    return tmp_path / "my course" / "exercises"
