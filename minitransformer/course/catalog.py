"""Which exercises there are. The names of the files say so, and nothing is imported to list them.

checks/ch06_attention/ex1_attention.py is exercise 6.1. Its stub is the repository's
exercises/06_attention/attention.py, and the learner edits a copy of that in a course folder.
"""

import re
from dataclasses import dataclass
from importlib import import_module
from numbers import Integral, Number
from pathlib import Path
from typing import TYPE_CHECKING

from minitransformer.course.folders import shipped
from minitransformer.messages import UserError

if TYPE_CHECKING:
    from minitransformer.course.exercise import Exercise

HERE = Path(__file__).parent
CHECKS = HERE / "checks"


@dataclass(frozen=True, order=True)
class Entry:
    chapter: int
    number: int
    folder: str  # 06_attention
    name: str

    @property
    def id(self) -> str:
        return f"{self.chapter}.{self.number}"

    @property
    def file(self) -> str:
        """The learner's file, within an exercises folder."""
        return f"{self.folder}/{self.name}.py"

    @property
    def stub(self) -> Path:
        """The stub as it was shipped, even if someone has answered it in the repository."""
        return shipped.of_this_package().path(f"exercises/{self.file}")

    def load(self) -> "Exercise":
        module = f"minitransformer.course.checks.ch{self.folder}.ex{self.number}_{self.name}"
        return import_module(module).exercise


def entries() -> list[Entry]:
    found = []
    for path in CHECKS.glob("ch[0-9][0-9]_*/ex[0-9]*_*.py"):
        folder = path.parent.name.removeprefix("ch")
        number, _, name = path.stem.removeprefix("ex").partition("_")
        found.append(Entry(int(folder[:2]), int(number), folder, name))
    return sorted(found)


def select(wanted: str | int | None = None) -> list[Entry]:
    """One exercise (6.1, or its name), one chapter (6, or 06_attention), or all."""
    every = entries()
    if wanted is None:
        return every
    if isinstance(wanted, Number) and not isinstance(wanted, Integral):
        raise UserError(
            'Put the ID in quotes, as in "18.10". Without them Python reads 18.10 as 18.1, '
            "which is another exercise."
        )
    key = str(wanted).strip()
    chosen = [
        e for e in every if key in (e.id, e.name, str(e.chapter), f"{e.chapter:02}", e.folder)
    ]
    if not chosen:
        raise UserError(f"There is no exercise {key!r}. `minitransformer course status` lists all.")
    return chosen


def find(wanted: str) -> Entry:
    first, *others = select(wanted)
    if others:
        raise UserError(f"Name one exercise, from {first.id} to {others[-1].id}.")
    return first


def assignment(only: str | None) -> list[Entry]:
    """The exercises of a list such as "1-3,6,7.2", or all."""
    if only is None:
        return entries()
    chosen: set[Entry] = set()
    for word in only.replace(",", " ").split() or [only]:
        start, _, end = word.partition("-")
        first, last = select(start)[0], select(end or start)[-1]
        if first > last:
            raise UserError(f"{word}: put the earlier one first.")
        chosen |= {entry for entry in entries() if first <= entry <= last}
    return sorted(chosen)


def chapter_of(name: str) -> int | None:
    """The chapter that a path in a course folder belongs to, if any."""
    found = re.match(r"(?:chapters|exercises)/([0-9]+)_", name)
    return int(found[1]) if found else None
