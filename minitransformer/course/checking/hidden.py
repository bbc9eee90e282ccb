"""An instructor's own checks: a file of `test_` functions for an exercise."""

import inspect
from dataclasses import replace
from pathlib import Path

import numpy.testing  # noqa: F401  # checks use it, so it is loaded before an answer can change it

from minitransformer.course.checking import answers
from minitransformer.course.exercise import Exercise
from minitransformer.messages import UserError


def with_hidden_checks(exercise: Exercise, path: Path) -> Exercise:
    """The exercise with this file's checks in place of its own.

    They run apart from the public ones, so that no verdict that a student sees can quote them.
    """
    defined = answers.execute(path.read_bytes(), str(path))
    checks = [f for name, f in defined.items() if name.startswith("test_") and callable(f)]
    if not checks:
        raise UserError(f"{path} has no function whose name starts with test_.")
    offered = [*exercise.names, "rng"]
    for check in checks:
        if unknown := set(inspect.signature(check).parameters) - set(offered):
            raise UserError(
                f"{path}: {check.__name__} asks for {', '.join(sorted(unknown))}. "
                f"A check of this exercise can take {', '.join(offered)}."
            )
    return replace(exercise, checks=checks, mistakes=[])
