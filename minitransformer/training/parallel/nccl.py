"""Summing over GPUs, with NCCL. Tested against a recording mock, never on real hardware."""

import warnings
from contextlib import suppress
from importlib import import_module
from typing import Any

from minitransformer.backend import Array
from minitransformer.kernels.cuda.card import card
from minitransformer.kernels.cuda.precision import precisions_of
from minitransformer.kernels.devices import driver_version
from minitransformer.messages import UserError


def take_gpu(local_rank: int) -> None:
    """Make one GPU current, before it is opened. Opening it explains any failure."""
    with suppress(UserError, ImportError, RuntimeError):
        driver_version()
        import_module("ml_dtypes")  # before CuPy, or it will not know bfloat16
        runtime = import_module("cupy").cuda.runtime
        # A scheduler may show each rank only its own.
        runtime.setDevice(local_rank % runtime.getDeviceCount())


class Nccl:
    def __init__(self, world: Any, machine: Any) -> None:
        """MPI's communicators, of all ranks and of this machine's, are used to set NCCL up."""
        cuda = card().xp.cuda
        gpus = len(set(machine.allgather(cuda.Device().pci_bus_id)))
        if gpus < machine.size:
            raise UserError(
                f"{machine.size} ranks on one machine share {gpus} GPU(s). "
                "Launch one rank for each GPU, or use --device cpu."
            )
        # Gradients in float16 are scaled and the others are not, so they cannot be added.
        if len(set(world.allgather(tuple(precisions_of(card().capability))))) > 1:
            raise UserError(
                "These GPUs do not offer the same precisions. "
                "Choose GPUs of one model with CUDA_VISIBLE_DEVICES."
            )
        with warnings.catch_warnings(action="ignore"):  # CuPy says the same as below, at length
            self.library = import_module("cupy.cuda.nccl")
        if not self.library.available:
            version = cuda.runtime.runtimeGetVersion() // 1000
            raise UserError(f"Several GPUs need NCCL: pip install nvidia-nccl-cu{version}")
        name = world.bcast(self.library.get_unique_id() if world.rank == 0 else None)
        self.communicator = self.library.NcclCommunicator(world.size, name, world.rank)

    def sum(self, array: Array) -> None:
        """In place, and queued behind the step's kernels, so the host does not wait."""
        assert array.dtype == "float32" and array.flags.c_contiguous
        address, nccl = card().address(array), self.library
        self.communicator.allReduce(
            address, address, array.size, nccl.NCCL_FLOAT32, nccl.NCCL_SUM, card().stream()
        )
