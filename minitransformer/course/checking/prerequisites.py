"""One bug costs once: an answer that imports an earlier one is checked with that one solved."""

from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from minitransformer.course.catalog import Entry, entries
from minitransformer.course.checking import answers
from minitransformer.course.exercise import Exercise
from minitransformer.course.solutions import solution_source


def prerequisites(exercise: Exercise, path: Path) -> dict[Entry, Path]:
    """The earlier exercises that an answer imports, with their files."""
    if exercise.off_limits:  # chapter 18's exercises all test one file, the learner's own
        return {}
    imported = answers.imported_files(path)
    by_name = {entry.name: entry for entry in entries()} if imported else {}
    if (this := by_name.get(path.stem)) is None:
        return {}
    earlier = {file: by_name.get(file.stem, this) for file in imported}
    return {entry: file for file, entry in earlier.items() if entry < this}


def solved_prerequisites(exercise: Exercise, path: Path) -> dict[Path, ModuleType]:
    """For each of those files, the module to import in its place."""
    return {file: solved(entry, file) for entry, file in prerequisites(exercise, path).items()}


def solved(entry: Entry, path: Path) -> ModuleType:
    """The solution's functions. Any other name, such as a helper, comes from the learner's file."""
    exercise, module = entry.load(), ModuleType(entry.name)
    solution = answers.execute(solution_source(exercise), f"<solution of {entry.id}>")
    own = cache(lambda: answers.execute(path.read_bytes(), str(path)))

    def from_own_file(name: str) -> Any:
        if name == "__all__":
            return [*exercise.names, *(name for name in own() if not name.startswith("_"))]
        if name.startswith("__") or name not in own():
            raise AttributeError(f"{path.name} does not define {name}")
        return own()[name]

    helpers = [helper.__name__ for helper in exercise.helpers]
    vars(module).update({name: solution[name] for name in [*exercise.names, *helpers]})
    vars(module)["__getattr__"] = from_own_file
    return module
