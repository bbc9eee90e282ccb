"""The calls that GPU ranks make, against recording stand-ins. No GPU and no NCCL is involved."""

import runpy
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from minitransformer import UserError
from minitransformer.data.batches import Pairs
from minitransformer.kernels import devices
from minitransformer.kernels.cuda import card
from minitransformer.kernels.devices import CPU, NoGpu
from minitransformer.runs.settings import Settings
from minitransformer.training.parallel import nccl
from minitransformer.training.step import Stepper, train_step
from tests.toys import SIZES, sentences, toy_model

STREAM, FLOAT32, SUM = 77, 7, 0


@pytest.fixture
def calls(monkeypatch):
    calls = []

    class Communicator:
        def __init__(self, *arguments):
            calls.append(("communicator", *arguments))

        def allReduce(self, *arguments):
            calls.append(("allReduce", *arguments))

    library = SimpleNamespace(available=True, NcclCommunicator=Communicator)
    library.get_unique_id, library.NCCL_FLOAT32, library.NCCL_SUM = lambda: b"new", FLOAT32, SUM
    runtime = SimpleNamespace(getDeviceCount=lambda: 4, runtimeGetVersion=lambda: 12080)
    runtime.setDevice = lambda number: calls.append(("setDevice", number))
    cuda = SimpleNamespace(runtime=runtime, Device=lambda: SimpleNamespace(pci_bus_id="ours"))
    cupy = SimpleNamespace(cuda=cuda, ndarray=type("ndarray", (), {}))
    for name, module in {"cupy": cupy, "cupy.cuda.nccl": library, "ml_dtypes": cupy}.items():
        monkeypatch.setitem(sys.modules, name, module)
    opened = SimpleNamespace(xp=cupy, capability=90, stream=lambda: STREAM)
    opened.address = lambda array: array.ctypes.data
    monkeypatch.setattr(card, "_card", opened)
    monkeypatch.setattr(nccl, "driver_version", lambda: 12080)
    return calls


def joined(rank=0, other_gpu="theirs", other_precisions=None):
    world = SimpleNamespace(rank=rank, size=16, bcast=lambda value: value or b"from rank 0")
    world.allgather = lambda ours: [ours, other_precisions or ours]
    return nccl.Nccl(world, SimpleNamespace(size=2, allgather=lambda ours: [ours, other_gpu]))


def test_each_local_rank_takes_its_own_gpu(calls):
    for local_rank in range(4):
        nccl.take_gpu(local_rank)
    sys.modules["cupy"].cuda.runtime.getDeviceCount = lambda: 1  # as under --gpus-per-task=1
    nccl.take_gpu(3)
    assert calls == [("setDevice", number) for number in (0, 1, 2, 3, 0)]


def test_without_a_driver_no_gpu_is_taken(calls, monkeypatch):
    def missing():
        raise NoGpu("No NVIDIA driver was found.")

    monkeypatch.setattr(nccl, "driver_version", missing)
    nccl.take_gpu(1)
    assert calls == []


def test_rank_0_names_the_group(calls):
    joined(rank=0), joined(rank=9)
    assert calls == [("communicator", 16, b"new", 0), ("communicator", 16, b"from rank 0", 9)]


def test_a_step_sums_gradients_and_loss_in_place_on_the_stream_and_then_updates(calls, rng):
    stepper = Stepper(toy_model()[0], Settings(**SIZES), 0, CPU, {})
    stepper.update = lambda rate: calls.append(("update", rate))
    ranks = SimpleNamespace(rank=1, size=2, sum=joined(rank=1).sum)
    pairs = Pairs(sentences(rng, 3, 4, 5), sentences(rng, 2, 6, 3))
    loss, gradients = train_step(stepper, pairs, 1, 0.5, ranks), stepper.gradients
    assert calls[1:] == [
        *(
            ("allReduce", array.ctypes.data, array.ctypes.data, array.size, FLOAT32, SUM, STREAM)
            for array in (gradients, loss)
        ),
        ("update", 0.5),
    ]
    assert np.any(gradients)


def test_gpu_ranks_choose_a_card_first_and_send_only_host_arrays_through_mpi(calls, monkeypatch):
    mpi4py = MagicMock()
    for name in ("mpi4py", "mpi4py.util"):
        monkeypatch.setitem(sys.modules, name, mpi4py)
    world, machine = mpi4py.pkl5.Intracomm(), mpi4py.MPI.COMM_WORLD.Split_type()
    world.configure_mock(rank=6, size=8, allgather=lambda ours: [ours], bcast=lambda _: b"id")
    machine.configure_mock(rank=2, size=4, allgather=lambda _: list("abcd"))
    gpu = SimpleNamespace(name="cuda")
    monkeypatch.setattr(devices, "open_gpu", lambda: calls.append(("open",)) or gpu)
    ranks = runpy.run_module("minitransformer.training.parallel.mpi")["MpiRanks"]()
    assert ranks.open_device("cuda") is gpu
    assert calls == [("setDevice", 2), ("open",), ("communicator", 8, b"id", 6)]

    ranks.sum(np.zeros(2))
    assert (len(calls), world.Allreduce.call_count) == (3, 1)
    ranks.sum(MagicMock(dtype="float32"))
    assert (calls[-1][0], world.Allreduce.call_count) == ("allReduce", 1)


def test_what_nccl_cannot_do_is_named_before_it_is_called(calls):
    with pytest.raises(UserError, match="2 ranks on one machine share 1 GPU"):
        joined(other_gpu="ours")
    with pytest.raises(UserError, match="not offer the same precisions"):
        joined(other_precisions=("float16", "float32"))
    sys.modules["cupy.cuda.nccl"].available = False
    with pytest.raises(UserError, match="pip install nvidia-nccl-cu12"):
        joined()
    assert calls == []
