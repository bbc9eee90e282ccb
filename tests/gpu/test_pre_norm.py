"""A pre-norm model runs on the fused kernels, in 16 bits from end to end."""

from functools import partial

import numpy as np

from minitransformer import pieces
from minitransformer.kernels.cuda import KERNELS
from minitransformer.kernels.cuda.checking.bench import Bench
from minitransformer.kernels.cuda.checking.cases import TOLERANCES, check_add_dropped
from minitransformer.kernels.cuda.first_use import Check, Verdict
from minitransformer.kernels.devices import open_device
from tests.gpu.cases import cpu_stepper, distance, new_stepper, trajectory

PRE = {"norm": "pre", "layers": 1}


def test_no_activation_is_widened(emulated):
    trajectory(new_stepper(open_device("cuda"), **PRE), steps=1)
    assert "widen" not in emulated.launched
    assert emulated.launched.count("add_dropped") == 2 * 5  # each sub-layer, each way
    assert emulated.launched.count("normalize") == 5 + 2


def test_the_references_can_take_over_between_16_bit_kernels(emulated, capsys):
    for check in Check("layer_norm", "bfloat16", (40,)), Check("add_dropped", "bfloat16"):
        emulated.checker.record(check, Verdict("crashed"))
    found = trajectory(new_stepper(open_device("cuda"), **PRE))
    assert distance(found, trajectory(cpu_stepper(**PRE))) < TOLERANCES["bfloat16"]
    assert not {"normalize", "add_dropped"} & set(emulated.launched)
    assert capsys.readouterr().err.count("its kernel crashed") == 2


def test_the_kernel_covers_every_piece_that_it_bypasses():
    called = set()

    def traced(name, *arguments, **constants):
        called.add(name)
        return pieces.REFERENCES[name](*arguments, **constants)

    with pieces.only({name: partial(traced, name) for name in pieces.REFERENCES}):
        check_add_dropped(Bench(np))
    (kernel,) = (each for each in KERNELS if each.replaces == "add_dropped")
    assert called - {"add_dropped", "backpropagate", "topological_order"} == kernel.covers
