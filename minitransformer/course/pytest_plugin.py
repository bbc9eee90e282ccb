"""Under pytest each exercise's file is one test, with the checker's verdict as its result."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from minitransformer.course.catalog import Entry, entries
from minitransformer.course.checking.verdict import PASSED
from minitransformer.course.folders.finding import locate
from minitransformer.course.notebook import checker


def entry_of(path: Path) -> Entry | None:
    return next((e for e in entries() if e.file == f"{path.parent.name}/{path.name}"), None)


@cache
def answers_in(exercises: Path) -> Path:
    """A clone's answers are in its course folder."""
    return locate(exercises)


class ExerciseItem(pytest.Item):
    def runtest(self) -> None:
        entry = entry_of(self.path)
        assert entry is not None
        verdict = checker().check(entry, answers_in(self.path.parents[1]) / entry.file)
        if verdict.state != PASSED:
            pytest.fail(str(verdict), pytrace=False)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, f"exercise {self.name}"


class ExerciseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        if entry := entry_of(self.path):
            yield ExerciseItem.from_parent(self, name=entry.id)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Any:
    if entry_of(file_path) and not parent.session.isinitpath(file_path):
        return ExerciseFile.from_parent(parent, path=file_path)


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> Any:
    """A file named on the command line, which pytest would otherwise import."""
    if entry_of(module_path):
        return ExerciseFile.from_parent(parent, path=module_path)
