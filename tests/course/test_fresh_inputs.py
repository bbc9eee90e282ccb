"""A table of the public checks' results earns nothing, and the solution passes with any seed."""

import inspect
import os
import pickle
from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from types import FunctionType, GeneratorType

import numpy as np
import pytest

from minitransformer.course.catalog import entries
from minitransformer.course.checking import answers
from minitransformer.course.checking.trial import attempt, functions_of, is_memorised, parameters
from minitransformer.course.expect import seeded
from minitransformer.course.solutions import solution_source

SEEDS = int(os.environ.get("MINITRANSFORMER_CHECK_SEEDS", 1))


class Fingerprint(pickle.Pickler):
    def persistent_id(self, value):
        if isinstance(value, FunctionType):
            held = [cell.cell_contents for cell in value.__closure__ or ()]
            wanted = np.ndarray | FunctionType
            return fingerprint(value.__qualname__, *(v for v in held if isinstance(v, wanted)))
        return "a generator" if isinstance(value, GeneratorType) else None


def fingerprint(*values):
    with suppress(RecursionError, AttributeError):  # a very deep graph, or a check's own class
        Fingerprint(buffer := BytesIO()).dump(values)
    return sha256(buffer.getvalue()).digest()


def test_every_function_of_every_exercise_meets_random_inputs():
    for entry in entries():
        exercise = entry.load()
        checks = [parameters(check) for check in exercise.checks]
        drawn = {name for names in checks if "rng" in names for name in names}
        assert drawn >= set(exercise.names), entry.id


@pytest.mark.long
@pytest.mark.parametrize("entry", entries(), ids=lambda e: f"ch{e.chapter:02}-{e.id}")
def test_a_table_fails_where_the_solution_passes(entry):
    exercise = entry.load()
    if missing := exercise.missing and exercise.missing():
        pytest.skip(missing.splitlines()[0])
    solution = answers.execute(solution_source(exercise), "solution.py")
    table, learning = set(), True

    def only_on_known_inputs(function):
        def look_up(*args, **kwargs):
            key = fingerprint(function.__name__, args, kwargs)
            if learning:
                table.add(key)
            elif key not in table:
                raise KeyError(key)
            return function(*args, **kwargs)

        return look_up

    def failures(defined, seed, *, random_only=False):
        functions = functions_of(exercise, defined)
        with seeded(seed):
            return {
                index: error
                for index, check in enumerate(exercise.checks)
                if "rng" in parameters(check) or not random_only
                if (error := attempt(check, functions, seed))
            }

    memorised = solution | {
        name: only_on_known_inputs(solution[name])
        for name in exercise.names
        if not inspect.isclass(solution[name])
    }
    assert failures(memorised, 0) == {}
    learning = False
    if memorised != solution and entry.name != "without_scale":  # whose answer is a function
        failed = failures(memorised, 1234567)
        assert is_memorised(exercise.checks, failed, functions_of(exercise, memorised), 1234567)
    for seed in range(SEEDS):
        assert failures(solution, 987654321 + seed, random_only=True) == {}, seed
