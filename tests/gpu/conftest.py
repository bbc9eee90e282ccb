"""Most tests here run twice: in the emulator, and, marked `gpu`, on a real card if there is one."""

import shutil
import sys

import numpy as np
import pytest

from minitransformer.kernels import cuda, devices
from minitransformer.kernels.cuda import card
from minitransformer.messages import UserError
from tests.gpu.trusting import Trusting


@pytest.fixture(scope="session")
def build_folder(pytestconfig, tmp_path_factory):
    """Compiled kernels are named by their source, so they may be kept between runs."""
    pytest.importorskip("ml_dtypes", reason="needs the cuda13 or cuda12 extra")
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("the emulator needs Linux and g++")
    cache = getattr(pytestconfig, "cache", None)
    return cache.mkdir("kernels") if cache else tmp_path_factory.mktemp("kernels")


@pytest.fixture
def emulated(build_folder, monkeypatch):
    """The emulated card, which open_device("cuda") then finds."""
    from tests.gpu.emulator import EmulatedCard

    stand_in = EmulatedCard(build_folder)
    monkeypatch.setattr(card, "_card", stand_in)
    monkeypatch.setattr(devices, "driver_version", lambda: 13000)
    with np.errstate(over="ignore", invalid="ignore"):  # a GPU does not warn either
        yield stand_in


@pytest.fixture
def real():
    try:
        devices.open_device("cuda")
    except UserError as error:
        pytest.skip(f"needs a GPU: {str(error).splitlines()[0]}")
    card.card().checker = Trusting()
    kept = card.card().kept
    for key in [key for key, value in kept.items() if value is True]:
        del kept[key]  # what was said once in another test may be said again
    return card.card()


@pytest.fixture(params=["emulated", pytest.param("real", marks=pytest.mark.gpu)])
def device(request):
    request.getfixturevalue(request.param)
    chosen = devices.open_device("cuda")
    assert chosen.kernels is cuda.KERNELS
    return chosen


@pytest.fixture(params=["float32", "float16", "bfloat16"])
def precision(request, device):
    if request.param not in cuda.precision.precisions_of(card.card().capability):
        pytest.skip(f"this card has no {request.param}")
    return request.param
