"""What an exercise is made of: a solution, hints, checks and known mistakes."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from minitransformer.course.checking.comparison import Comparison
from minitransformer.pieces import REFERENCES, F, Function

# A change to the solution's file: {old text: new text}, or source that redefines a function.
Change: TypeAlias = Mapping[str, str] | str

_BARE: list[Function] = []


class Failure(AssertionError):
    """A check's complaint. Two answers with the same claim and `got` make the same mistake."""

    line: int | None = None  # of the learner's file, where no traceback shows it
    fatal = False  # this process cannot check anything else, as after a crash on a GPU

    def __init__(
        self,
        claim: str,
        *,
        got: Any = None,
        case: str = "",
        mistake: str | None = None,
        comparison: Comparison | None = None,
    ) -> None:
        super().__init__(claim)
        self.claim, self.got, self.case, self.mistake = claim, got, case, mistake
        self.comparison = comparison


@dataclass(frozen=True)
class Mistake:
    name: str
    message: str
    change: Change


@dataclass
class Exercise:
    supplies: Sequence[Any]  # the solution's functions or classes: the library's, or the course's
    hints: Sequence[str]  # a nudge, the idea, nearly the answer
    helpers: Sequence[Any] = ()  # library functions that are part of the solution
    forbids: Sequence[Any] = ()  # other functions that would do the work
    seconds: float = 10  # of processor time, for all the checks together
    checks: list[Callable[..., None]] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    optional: Sequence[str] = ()  # parameters that a right answer can do without
    off_limits: Sequence[str] = ()  # files and folders whose code an answer may not run
    missing: Callable[[], str | None] | None = None  # what to install, if the checks cannot run

    @property
    def names(self) -> list[str]:
        return [function.__name__ for function in self.supplies]

    @property
    def pieces(self) -> list[str]:
        """The names that stand in for the library's in training."""
        return [function.__name__ for function in self.supplies if is_piece(function)]

    def check(self, function: F) -> F:
        """Add a check. It is given the learner's functions, and `rng`, by its parameters' names."""
        self.checks.append(function)
        return function

    def mistake(self, name: str, message: str, *changes: Change) -> None:
        """Name a mistake. Each change is one way of making it, for answers to be matched with."""
        self.mistakes += [Mistake(name, message, change) for change in changes]


def is_piece(function: Function) -> bool:
    return function in _BARE or REFERENCES.get(function.__name__) is inspect.unwrap(function)


def bare_piece(solution: F) -> F:
    """Mark the solution for a piece of bare weights, which in the library is a layer's method."""
    _BARE.append(solution)
    return solution
