"""The predecessors between the GPU's kernels: in the emulator, and on a card if there is one."""

import numpy as np
import pytest

from minitransformer.backend import to_host
from minitransformer.experiments.baselines.recipe import CONTENDERS
from minitransformer.inference.translator import Translator
from minitransformer.kernels.cuda.checking.cases import host_keep_mask
from minitransformer.kernels.devices import CPU
from minitransformer.runs.settings import Settings
from minitransformer.training.steppers import choose_stepper
from tests.gpu.cases import PAIRS, SMALL
from tests.gpu.conftest import build_folder, device, emulated, real  # noqa: F401
from tests.toys import IDS_ONLY


@pytest.mark.parametrize("contender", CONTENDERS[1:], ids=lambda each: each.name)
def test_a_gpu_finds_the_cpus_gradient_and_translation(contender, device):  # noqa: F811
    changes = {"precision": "float32", "max_length": 18}
    settings = Settings(**SMALL | contender.shapes["quick"] | changes)
    architecture, gradients, outputs = contender.architecture, [], []
    for where, own in (CPU, {"keep_mask": host_keep_mask}), (device, {}):
        model, table = architecture.build(settings.model, 0), where.table(architecture.pieces | own)
        stepper = choose_stepper(model, settings, 0, where, table)
        stepper(PAIRS, 1, 0.0)
        gradients.append(to_host(stepper.optimizer.mean))  # a tenth of the gradient
        outputs.append(
            Translator(model, IDS_ONLY, settings, where, table).search([[5, 9, 1]], beam=2)
        )
    assert np.linalg.norm(gradients[1] - gradients[0]) < 1e-4 * np.linalg.norm(gradients[0])
    assert outputs[0] == outputs[1]
