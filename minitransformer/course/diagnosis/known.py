"""Recognising a mistake that the exercise lists, or that a check names outright."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from minitransformer.course.checking import answers
from minitransformer.course.checking.comparison import Comparison
from minitransformer.course.checking.trial import (
    FailedAnswer,
    Functions,
    as_failure,
    attempt,
    functions_of,
    observe,
)
from minitransformer.course.expect import writable_inputs
from minitransformer.course.solutions import changed, solution_source

IN_PLACE = (
    "Your code writes into an array that it was given, which the caller still needs. "
    "Make a new array: x = x + y, not x += y."
)


@dataclass(frozen=True)
class Match:
    name: str
    text: str


def recognise(answer: FailedAnswer) -> Match | None:
    failure = answer.failure
    if writes_into_input(answer):
        return Match("in-place-alias", IN_PLACE)
    if failure.mistake:
        for seed in answer.fresh_seeds(answer.check)[:1]:
            again = attempt(answer.check, answer.functions, seed)
            if again and as_failure(again).mistake != failure.mistake:
                return None
        case = failure.comparison.case(250) if failure.comparison else failure.case
        return Match(failure.mistake, f"{failure.claim}\n{case}".rstrip())
    if failure.got is None:
        return None
    solution = solution_source(answer.exercise)
    for mistake in answer.exercise.mistakes:
        defined = answers.execute(changed(solution, mistake.change), "<mistake>")
        variant = functions_of(answer.exercise, defined)
        if same_in_every_check(answer, variant) and same_in_every_case(answer, variant):
            return Match(mistake.name, f"{failure.claim}\n{mistake.message}")
    return None


def writes_into_input(answer: FailedAnswer) -> bool:
    """NumPy makes read-only arrays of its own, so see if the error goes with writable inputs."""

    def read_only(error: BaseException | None) -> bool:
        return isinstance(error, ValueError) and "read-only" in str(error)

    if not read_only(answer.error):
        return False
    with writable_inputs():
        return not read_only(attempt(answer.check, answer.functions, answer.seed))


def same_in_every_check(answer: FailedAnswer, variant: Functions) -> bool:
    """Whether a changed solution passes and fails as the answer does, on fresh inputs too.

    Nothing less will do: different mistakes often agree on one small case.
    """
    checks = answer.exercise.checks
    return all(
        fail_alike(attempt(checks[index], variant, answer.seed), answer.errors.get(index))
        for index in answer.related
    ) and all(
        fail_alike(*(attempt(answer.check, f, seed) for f in (variant, answer.functions)))
        for seed in answer.fresh_seeds(answer.check)[:1]
    )


def same_in_every_case(answer: FailedAnswer, variant: Functions) -> bool:
    """A check stops at its first wrong result, whose sizes may hide a difference. Try the rest."""
    runs = answer.runs[:1] if distinctive(answer.failure.got) else answer.runs
    return all(
        all(
            map(
                same_comparison,
                observe(check, variant, seed),
                observe(check, answer.functions, seed),
            )
        )
        for check, seed in runs
    )


def fail_alike(a: BaseException | None, b: BaseException | None) -> bool:
    if a is None or b is None:
        return a is b
    one, other = as_failure(a), as_failure(b)
    return one.claim == other.claim and alike(one.got, other.got)


def same_comparison(a: Comparison, b: Comparison) -> bool:
    return a.what == b.what and alike(a.got, b.got)


def alike(a: Any, b: Any) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(alike(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(alike, a, b))
    try:
        return np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-4, 1e-8, equal_nan=True)
    except (TypeError, ValueError):
        return isinstance(a, str | bytes | set | None) and type(a) is type(b) and a == b


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray | np.generic):
        yield from value.ravel()[:200].tolist()
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def distinctive(got: Any) -> bool:
    """Whether two different mistakes would hardly give this result, as they might 0 or NaN."""
    values = [each for each in leaves(got) if isinstance(each, int | float | str)]
    numbers = [each for each in values if isinstance(each, float) and np.isfinite(each)]
    fractions = any(each != round(each, 3) for each in numbers)
    return fractions or (len(values) >= 12 and len(set(map(str, values))) > 2)
