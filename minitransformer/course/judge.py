"""Run an exercise's checks on an answer, and explain a failure. The worker calls this."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from minitransformer.course import answers
from minitransformer.course.borrowing import Watch
from minitransformer.course.diagnosis import SEARCH_SECONDS, explain, one_sentence, unexplained
from minitransformer.course.diagnosis.crashes import explain_crash
from minitransformer.course.exercise import Exercise, Failure
from minitransformer.course.trial import UNWRITTEN, FailedAnswer, as_failure, attempt, functions_of
from minitransformer.course.verdict import FAILED, NOT_CHECKED, NOT_STARTED, PASSED

Fields = dict[str, Any]


def judge(
    exercise: Exercise,
    path: Path,
    checked: Callable[[Fields], None] = lambda fields: None,
    seed: int = 0,
    search_seconds: float = SEARCH_SECONDS,
) -> Fields:
    """The fields of a Verdict.

    Explaining a failure runs the answer again, which may never end. So first `checked` is given
    the verdict without an explanation, to fall back on.
    """
    filename, source = str(path), path.read_bytes()
    missing = exercise.missing and exercise.missing()
    errors: dict[int, BaseException] = {}
    lines: dict[int, int | None] = {}
    with Watch(exercise, filename) as watch:
        try:
            functions = functions_of(exercise, answers.execute(source, filename))
        except BaseException as error:
            return not_loaded(error, source, filename)
        if missing:
            started = not answers.unwritten(source) >= set(exercise.names)
            return {"state": NOT_CHECKED if started else NOT_STARTED, "message": missing}
        for name, function in functions.items():
            if inspect.isclass(function) and function.__module__.startswith("minitransformer."):
                watch.borrowed = name
        for index, check in enumerate(exercise.checks):
            if raised := attempt(check, functions, seed):
                errors[index] = raised
                line = raised.line if isinstance(raised, Failure) else None
                lines[index] = line or answers.last_line_in(raised, filename) or watch.line

    if watch.borrowed:
        message = f"This runs the library's own {watch.borrowed}. The exercise is to write it."
        return failed(message, watch.line) | {"borrowed": watch.borrowed}
    count = len(exercise.checks)
    result: Fields = {"checks": count, "checks_passed": count - len(errors), "usable": True}
    if not errors:
        return result | {"state": PASSED}
    answer = FailedAnswer(exercise, source, filename, functions, seed, errors)
    if answer.failure.claim == UNWRITTEN and answers.unwritten(source) >= set(exercise.names):
        return {"state": NOT_STARTED}
    result |= {"state": FAILED, "line": lines[answer.first], "failed_checks": sorted(errors)}
    if any(isinstance(error, Failure) and error.fatal for error in errors.values()):
        result["last"] = True  # the checker then starts another worker
    checked(result | unexplained(answer))
    return result | explain(answer, search_seconds)


def failed(message: str, line: int | None) -> Fields:
    """An answer that gets no credit, for a reason that needs no further diagnosis."""
    return {"state": FAILED, "message": message, "line": line, "diagnosis": one_sentence(message)}


def not_loaded(error: BaseException, source: bytes, filename: str) -> Fields:
    reason = explain_crash(error, source, filename) or as_failure(error).claim
    message = f"The file cannot be loaded. {reason.rstrip('.')}."
    if b"\0" in source:
        message += " Python cannot read UTF-16, which this seems to be. Save it as UTF-8."
    return failed(message, answers.last_line_in(error, filename))
