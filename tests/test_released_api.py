"""A program written against a release still imports its names and passes its arguments."""

import functools
import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from minitransformer import aliases

LINES = Path(__file__).with_name("released_api.txt").read_text("utf-8").splitlines()
NEED_AN_EXTRA = {"training.mpi", "training.nccl"}


def check(line):
    module, name, members, arguments = re.fullmatch(r"(.*):(\w+)([\w.]*)(\(.*\))?", line).groups()
    imported = {}
    exec(f"from {f'minitransformer.{module}'.rstrip('.')} import {name}", imported)
    found = functools.reduce(getattr, members.split(".")[1:], imported[name])
    if arguments:
        signature, sides = inspect.signature(found), arguments.partition("*")[::2]
        for pattern in (r"\w+", r"(\w+)[,)]"):  # every argument, then only those with no default
            positional, keywords = (re.findall(pattern, side) for side in sides)
            assert list(signature.parameters)[: len(positional)] == positional
            signature.bind(*positional, **dict.fromkeys(keywords))


def test_released_names_take_their_released_arguments():
    broken = {}
    for line in LINES:
        try:
            line.startswith("#") or check(line)
        except (ImportError, AttributeError, TypeError, AssertionError) as error:
            broken[line] = error
    assert len(LINES) > 200
    assert broken == {}


@pytest.mark.parametrize(
    "line",
    ["nn:Gone", "nn:Linear.gone", "nn:Linear(d_out, d_in, rng)", "nn:Linear(d_in, d_out, rng=)"],
)
def test_a_break_is_noticed(line):
    with pytest.raises((ImportError, AttributeError, TypeError, AssertionError)):
        check(line)


@pytest.mark.parametrize("old", sorted(aliases.MOVED_MODULES.keys() - NEED_AN_EXTRA))
def test_a_moved_module_is_the_same_module(old):
    new = aliases.MOVED_MODULES[old]
    assert import_module(f"minitransformer.{old}") is import_module(f"minitransformer.{new}")


def test_an_alias_imports_nothing_until_it_is_used():
    script = (
        "import sys, minitransformer.training.gpu as gpu\n"
        "assert 'numpy' not in sys.modules and not hasattr(gpu, 'misspelt')\n"
        "assert gpu.GpuStepper is sys.modules['minitransformer.training.gpu.stepper'].GpuStepper"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
