"""Run All runs old cells again. What the cells did before tells an old cell from a new answer."""

from dataclasses import dataclass, field
from pathlib import Path

from minitransformer.course.catalog import Entry
from minitransformer.course.folders import workspace
from minitransformer.course.folders.material import as_json, fingerprint


def version_of(source: bytes) -> str:
    """A notebook adds and removes blank lines at the ends of a cell."""
    return fingerprint(source.decode("utf-8-sig", errors="replace").strip().encode())


@dataclass
class History:
    """What cells have done with one exercise's file."""

    format: int = 1
    versions: list[str] = field(default_factory=list)  # all that a cell was given, or ran with
    last: str | None = None  # the file's version when a %%exercise cell last ran
    writer: str | None = None  # the id of the cell that wrote that version, if one did
    resets: list[str] = field(default_factory=list)  # the ids of the cells that have reset it

    @classmethod
    def read(cls, exercises: Path, entry: Entry) -> "History":
        return cls(**workspace.read_json(exercises / ".cells" / f"{entry.id}.json"))

    def write(self, exercises: Path, entry: Entry) -> None:
        workspace.write(exercises / ".cells" / f"{entry.id}.json", as_json(vars(self)))

    def add(self, source: bytes) -> None:
        if version_of(source) not in self.versions:
            self.versions.append(version_of(source))

    def is_stale(self, cell: bytes, cell_id: str | None, file: bytes) -> bool:
        """Whether the cell holds an earlier version, and is not undoing its own last change."""
        undoing = cell_id is not None and cell_id == self.writer and not self.was_edited(file)
        return version_of(cell) in self.versions and not undoing

    def was_edited(self, file: bytes) -> bool:
        """Whether the file has changed since a cell last ran."""
        return version_of(file) != self.last
