"""Run an exercise's checks on an answer, and recognise its mistake. The worker calls this."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from minitransformer.course import answers
from minitransformer.course.borrowing import Watch, isolate
from minitransformer.course.exercise import Exercise, Failure, Mistake
from minitransformer.course.solutions import changed, solution_source
from minitransformer.course.verdict import FAILED, NOT_STARTED, PASSED


def judge(exercise: Exercise, path: Path, ran: Callable[[], None], seed: int = 0) -> dict[str, Any]:
    """The fields of a Verdict. `ran` is called once the learner's code is done with."""
    filename, source = str(path), path.read_bytes()
    failures: dict[int, Failure] = {}
    lines: dict[int, int | None] = {}
    with Watch(exercise, filename) as watch:
        try:
            functions = functions_of(exercise, answers.execute(source, filename))
        except BaseException as error:
            message = f"The file cannot be loaded. {as_failure(error).claim}"
            if b"\0" in source:
                message += "\nIs it saved as UTF-16? Python cannot read that. Save it as UTF-8."
            return {
                "state": FAILED,
                "message": message,
                "line": answers.last_line_in(error, filename),
            }
        for name, function in functions.items():
            if inspect.isclass(function) and function.__module__.startswith("minitransformer."):
                watch.borrowed = name
        for index, check in enumerate(exercise.checks):
            if raised := attempt(check, functions, seed):
                failures[index] = as_failure(raised)
                lines[index] = answers.last_line_in(raised, filename) or watch.line
    ran()

    if watch.borrowed:
        message = f"This runs the library's own {watch.borrowed}. The exercise is to write it."
        return {"state": FAILED, "message": message, "line": watch.line, "borrowed": watch.borrowed}
    count = len(exercise.checks)
    result: dict[str, Any] = {"checks": count, "checks_passed": count - len(failures)}
    result["usable"] = True
    if not failures:
        return result | {"state": PASSED}
    first = min(failures)
    failure = failures[first]
    if failure.claim == UNWRITTEN and answers.unwritten(source) >= set(exercise.names):
        return {"state": NOT_STARTED}
    result |= {"state": FAILED, "line": lines[first], "failed_checks": sorted(failures)}
    if known := recognise(exercise, failures, seed):
        return result | {"mistake": known.name, "message": f"{failure.claim}\n{known.message}"}
    title = exercise.checks[first].__name__.replace("_", " ")
    message = f"Failed check: {title}.\n{failure.claim}\n{failure.case}".rstrip()
    return result | {"mistake": failure.mistake, "message": message}


def functions_of(exercise: Exercise, defined: dict[str, Any]) -> dict[str, Any]:
    for name in exercise.names:
        if not callable(defined.get(name)):
            raise Failure(f"It must define {name}.")
    functions = {name: defined[name] for name in exercise.names}
    functions |= {name: answers.as_piece(defined[name]) for name in exercise.pieces}
    return isolate(functions, exercise.pieces)


def attempt(
    check: Callable[..., None], functions: dict[str, Any], seed: int
) -> BaseException | None:
    available = functions | {"rng": np.random.default_rng(seed)}
    arguments = {name: available[name] for name in inspect.signature(check).parameters}
    try:
        with np.errstate(all="ignore"):
            check(**arguments)
    except BaseException as error:
        return error
    return None


UNWRITTEN = "A part is not written yet: it raises NotImplementedError."


def as_failure(error: BaseException) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, NotImplementedError):
        return Failure(UNWRITTEN)
    if isinstance(error, SystemExit):
        return Failure("Your code tries to end the program. Return a value instead.")
    if isinstance(error, EOFError):
        return Failure("Your code waits for input(), but nobody types during a check.")
    if isinstance(error, RecursionError):
        return Failure("RecursionError: the calls nest deeper than Python allows.", got="deep")
    if isinstance(error, ValueError) and "read-only" in str(error):
        claim = "Your code writes into an array that it was given, which others still need."
        return Failure(claim, case="Make a new array: x = x + y, not x += y.", mistake=IN_PLACE)
    text = f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"
    return Failure(text.strip()[:600], got=text)


IN_PLACE = "in-place-alias"


def recognise(exercise: Exercise, failures: dict[int, Failure], seed: int) -> Mistake | None:
    """The known mistake that fails the first failed check with the very same wrong result.

    Of several, the one that behaves like the answer in the most checks.
    """
    first = min(failures)
    if failures[first].got is None or failures[first].mistake:
        return None
    solution = solution_source(exercise)

    def agrees(functions: dict[str, Any], index: int) -> bool:
        raised, theirs = attempt(exercise.checks[index], functions, seed), failures.get(index)
        if raised is None or theirs is None:
            return raised is None and theirs is None
        ours = as_failure(raised)
        return ours.claim == theirs.claim and alike(ours.got, theirs.got)

    matches = []
    for mistake in exercise.mistakes:
        variant = answers.execute(changed(solution, mistake.change), "<mistake>")
        functions = functions_of(exercise, variant)
        if agrees(functions, first):
            matches.append((mistake, functions))
    if len(matches) > 1:
        indices = range(len(exercise.checks))
        matches.sort(key=lambda match: -sum(agrees(match[1], index) for index in indices))
    return matches[0][0] if matches else None


def alike(a: Any, b: Any) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(alike(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(alike, a, b))
    try:
        return np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-4, 1e-8, equal_nan=True)
    except (TypeError, ValueError):
        return (a == b) is True
